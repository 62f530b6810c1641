"""Recalls and writes a second with one web process and with two, on PostgreSQL and Redis, and what each costs.

    python -m benchmarks.throughput

It prints the three tables of docs/measurements/throughput.md. It starts its own servers on loopback, and needs Linux.
"""

import argparse
import asyncio
import json
import os
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psycopg
import uvloop

from benchmarks.fault_cluster import cluster
from benchmarks.service import COMMAND, Service, environment_for, serving, wait_for
from benchmarks.sizing import RECORDS_EACH, Cost, needs
from benchmarks.speed_texts import Texts

MODEL = "Xenova/all-MiniLM-L6-v2"
PEOPLE = [f"person{number}" for number in range(8)]
PURPOSE = "home"
SMALL_CACHE_MB = 1
TABLE_BYTES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
OPEN_JOBS = "SELECT 1 FROM memoryapp_job WHERE status IN ('queued', 'running')"


class Request(NamedTuple):
    path: str
    body: Callable[[], object]


@dataclass
class Tally:
    """Some requests, and what was spent on them."""

    latencies: list[float] = field(default_factory=list)
    spent: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.spent["seconds"]

    @property
    def cores(self) -> float:
        return sum(self.spent[part] for part in ("web", "database", "worker", "clients")) / self.spent["seconds"]

    @property
    def cost(self) -> Cost:
        return Cost(*(self.spent[part] / len(self.latencies) for part in ("web", "database", "stored")))


@dataclass(frozen=True)
class Load:
    key: str
    webs: dict[int, int]  # Each port's process id.
    worker: int
    database: psycopg.Connection[Any]

    def together(self, request: Request, ports: Sequence[int], seconds: float, tally: Tally) -> None:
        """Each person keeps one request under way, always to the same process."""

        async def everyone() -> None:
            client = partial(self._client, request, time.perf_counter() + seconds, tally)
            await asyncio.gather(*map(client, PEOPLE, cycle(ports)))

        with self._metered(tally, ports):
            uvloop.run(everyone())

    def in_turn(self, request: Request, port: int, count: int) -> Tally:
        """One request at a time, round and round the people."""
        tally = Tally()
        with _service(port, self.key) as service, self._metered(tally, [port]):
            for person in islice(cycle(PEOPLE), count):
                service.client.headers["X-On-Behalf-Of"] = person
                started = time.perf_counter()
                service.call("POST", request.path, request.body())
                tally.latencies.append(time.perf_counter() - started)
        return tally

    async def _client(self, request: Request, until: float, tally: Tally, person: str, port: int) -> None:
        """HTTP by hand: a full client would take much of the processor time that the servers need."""
        head = (
            f"POST /api/v1{request.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {self.key}\r\nX-On-Behalf-Of: {person}\r\nContent-Length: "
        ).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while (started := time.perf_counter()) < until:
                content = json.dumps(request.body()).encode()
                writer.write(b"%s%d\r\n\r\n%s" % (head, len(content), content))
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                answer = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
                if not headers.startswith(b"http/1.1 2"):
                    raise RuntimeError(f"POST {request.path} answered {headers[9:12].decode()}: {answer.decode()}")
                tally.latencies.append(time.perf_counter() - started)

    @contextmanager
    def _metered(self, tally: Tally, ports: Sequence[int]) -> Iterator[None]:
        before = self._meters(ports)
        yield
        for what, reading in self._meters(ports).items():
            tally.spent[what] = tally.spent.get(what, 0) + reading - before[what]

    def _meters(self, ports: Sequence[int]) -> dict[str, float]:
        [(stored,)] = self.database.execute(TABLE_BYTES)
        postmaster = int(_status(self.database.info.backend_pid)[1])
        backends = [pid for (pid,) in self.database.execute("SELECT pid FROM pg_stat_activity")]
        return {
            "web": _processor_seconds(self.webs[port] for port in ports),
            "database": _processor_seconds([*backends, postmaster]),
            "worker": _processor_seconds([self.worker]),
            "clients": time.process_time(),
            "stored": float(stored),
            "seconds": time.perf_counter(),
        }


def _status(pid: int) -> list[str]:
    """The fields of proc_pid_stat(5) after the name, or none if the process has just ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def _processor_seconds(pids: Iterable[int]) -> float:
    """Their own, and that of their children that have ended."""
    return sum(int(ticks) for pid in pids for ticks in _status(pid)[11:15]) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _service(port: int, key: str) -> Iterator[Service]:
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client:
        yield Service(client)


def _gauge(port: int, token: str, name: str) -> float:
    with _service(port, token) as prometheus:
        text = prometheus.client.get("/metrics?only=process").raise_for_status().text
    return float(re.findall(rf"^{name} (\S+)", text, re.MULTILINE)[0])


@contextmanager
def _installation(folder: Path, token: str, texts: Texts) -> Iterator[Load]:
    """Everyone's records, a worker and three web processes, of which the last has too small a cache for them."""
    with cluster("postgresql", folder, MODEL) as servers, ExitStack() as stack:
        admin_key = servers.admin_key("benchmark")
        environment = partial(environment_for, **servers.settings, LOG_FORMAT="json", METRICS_TOKEN=token)
        log = stack.enter_context((folder / "worker.log").open("w"))
        worker = stack.enter_context(subprocess.Popen([*COMMAND, "worker"], env=environment(folder / "w"), stderr=log))
        stack.callback(worker.terminate)
        each = environment(folder / "a"), environment(folder / "b")
        small = environment(folder / "c", SEARCH_CACHE_MB=str(SMALL_CACHE_MB))
        webs = dict(stack.enter_context(serving(own, "--no-worker")) for own in (*each, small))
        for port in webs:
            if not _gauge(port, token, "wellkept_embedder_up"):
                raise SystemExit(f"The embedding model {MODEL} could not be loaded.")
        with _service(min(webs), admin_key) as admin:
            key = admin.call("POST", "/keys", {"kind": "app", "name": "Load"})["key"]
        with _service(min(webs), key) as app:
            for person in PEOPLE:
                app.client.headers["X-On-Behalf-Of"] = person
                app.store([{"purpose": PURPOSE, "text": text} for text in texts.memories(RECORDS_EACH)])
        load = Load(key, webs, worker.pid, stack.enter_context(psycopg.connect(servers.database, autocommit=True)))
        wait_for(lambda: not load.database.execute(OPEN_JOBS).rowcount, "Embedding", 900)
        # With no free space left in the tables, all that a request stores makes them grow.
        load.database.execute("VACUUM FULL ANALYZE")
        yield load


def measure(folder: Path, seconds: float, count: int) -> None:
    texts, token = Texts(seed=1), secrets.token_hex(16)
    recall = Request("/contexts", lambda: {"purpose": PURPOSE, "query": texts.question()})
    write = Request("/records", lambda: {"purpose": PURPOSE, "text": texts.memory()})
    with _installation(folder, token, texts) as load:
        *ports, forgetful = load.webs
        for port in load.webs:
            load.in_turn(recall, port, len(PEOPLE))
        cached = _gauge(ports[0], token, "wellkept_search_cache_bytes")
        if cached < 1.5e6 * SMALL_CACHE_MB:
            raise RuntimeError("The small cache could hold everyone, so its recalls would not be first ones.")
        first_recalls = load.in_turn(recall, forgetful, count)
        tallies = {(kind, processes): Tally() for kind in ("Recall", "Write") for processes in (1, 2)}
        for kind, request in (("Recall", recall), ("Write", write)):
            load.together(request, ports, seconds / 4, Tally())
            # One, two, two, one: whatever drifts during the run weighs on both alike.
            for processes in (1, 2, 2, 1):
                load.together(request, ports[:processes], seconds, tallies[kind, processes])
    costs = tallies["Recall", 1].cost, first_recalls.cost, tallies["Write", 1].cost
    _table(["Request", "Web processes", "A second", "Against one", "p50", "p99", "Cores busy"], _rates(tallies))
    _table(["Cost of one", "Web process", "Database", "Stored"], _costs(*costs))
    _table(["For a million people", "Sum", "Result"], needs(*costs, cached / (len(PEOPLE) * RECORDS_EACH)))


def _rates(tallies: dict[tuple[str, int], Tally]) -> Iterator[list[str]]:
    for (kind, processes), tally in tallies.items():
        percentiles = statistics.quantiles(tally.latencies, n=100)
        rates = f"{tally.rate:.0f}", f"{tally.rate / tallies[kind, 1].rate:.2f}×"
        times = (f"{percentiles[rank - 1] * 1000:.0f} ms" for rank in (50, 99))
        yield [kind, str(processes), *rates, *times, f"{tally.cores:.1f} of {os.cpu_count()}"]


def _costs(*costs: Cost) -> Iterator[list[str]]:
    for name, cost in zip(("Later recall", "First recall", "Write"), costs, strict=True):
        times = (f"{seconds * 1000:.1f} ms" for seconds in (cost.web, cost.database))
        yield [name, *times, f"{cost.stored:,.0f} bytes"]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    head, *body = (f"| {' | '.join(row)} |" for row in (headings, *rows))
    print(head, "|---" * len(headings) + "|", *body, "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=7, help="of each stretch of load (default: %(default)s)")
    parser.add_argument("--count", type=int, default=200, help="of first recalls (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wellkept-throughput-") as folder:
        measure(Path(folder), options.seconds, options.count)


if __name__ == "__main__":
    main()

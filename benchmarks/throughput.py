"""Recalls, writes, start-up and the periodic passes among 10,000 people and a million records, on PostgreSQL.

    python -m benchmarks.throughput

It prints the tables of docs/measurements/throughput.md. It starts its own servers on loopback, and needs Linux and
5 GB of disk.
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psycopg
import uvloop

from benchmarks import population
from benchmarks.fault_cluster import cluster
from benchmarks.service import COMMAND, Service, environment_for, serving, wait_for
from benchmarks.sizing import RECORDS_EACH, Cost, needs
from benchmarks.speed_texts import Texts

MODEL = "Xenova/all-MiniLM-L6-v2"
PEOPLE = [f"person{number}" for number in range(8)]
PURPOSE = "home"
RECALLS_EACH = 50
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

    def cost(self, stored: float) -> Cost:
        return Cost(self.spent["web"] / len(self.latencies), self.spent["database"] / len(self.latencies), stored)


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

    def in_turn(self, request: Request, port: int, people: Iterable[str]) -> Tally:
        """One request at a time, for each of the people."""
        tally = Tally()
        with _service(port, self.key) as service, self._metered(tally, [port]):
            for person in people:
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
        postmaster = int(_status(self.database.info.backend_pid)[1])
        backends = [pid for (pid,) in self.database.execute("SELECT pid FROM pg_stat_activity")]
        return {
            "web": _processor_seconds(self.webs[port] for port in ports),
            "database": _processor_seconds([*backends, postmaster]),
            "worker": _processor_seconds([self.worker]),
            "clients": time.process_time(),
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


@dataclass(frozen=True)
class Installation:
    folder: Path
    environment: Callable[[Path], dict[str, str]]
    key: str
    token: str
    database: psycopg.Connection[Any]
    people: int

    @contextmanager
    def worker(self) -> Iterator[int]:
        command, environment = [*COMMAND, "worker"], self.environment(self.folder / "data")
        with (
            (self.folder / "worker.log").open("w") as log,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as worker,
        ):
            try:
                wait_for(lambda: bool(population.count(self.database, "memoryapp_worker")), "The worker", 120)
                yield worker.pid
            finally:
                worker.terminate()

    def web(self) -> AbstractContextManager[tuple[int, int]]:
        return serving(self.environment(self.folder / "data"), "--no-worker")

    def start_seconds(self) -> float:
        started = time.perf_counter()
        with self.web():
            return time.perf_counter() - started


@contextmanager
def populated(folder: Path, people: int, texts: Texts) -> Iterator[Installation]:
    """PostgreSQL and Redis, with everyone's records and a year's history. No process of Wellkept's is left running."""
    with (
        cluster("postgresql", folder, MODEL) as servers,
        psycopg.connect(servers.database, autocommit=True) as database,
    ):
        admin_key, token = servers.admin_key("benchmark"), secrets.token_hex(16)
        settings = servers.settings | {"LOG_FORMAT": "json", "METRICS_TOKEN": token}
        made = Installation(folder, partial(environment_for, **settings), admin_key, token, database, people)
        with made.web() as (port, _), made.worker():
            if not _gauge(port, token, "wellkept_embedder_up"):
                raise SystemExit(f"The embedding model {MODEL} could not be loaded.")
            with _service(port, admin_key) as admin:
                made = replace(made, key=admin.call("POST", "/keys", {"kind": "app", "name": "Load"})["key"])
            with _service(port, made.key) as app:
                for person in (*PEOPLE, population.TEMPLATE):
                    app.client.headers["X-On-Behalf-Of"] = person
                    app.store([{"purpose": PURPOSE, "text": text} for text in texts.memories(RECORDS_EACH)])
                wait_for(lambda: not database.execute(OPEN_JOBS).rowcount, "Embedding", 900)
                for _ in range(RECALLS_EACH):
                    app.call("POST", "/contexts", {"purpose": PURPOSE, "query": texts.question()})
        population.copy_template(database, people - len(PEOPLE) - 1)
        yield made


def measure(installation: Installation, texts: Texts, seconds: float, count: int) -> None:
    database = installation.database
    tables = {"Records": "record", "Contexts": "context", "Activity": "event", "Ledger entries": "ledgerentry"}
    rows = [f"{population.count(database, f'memoryapp_{table}'):,}" for table in tables.values()]
    _table(["People", *tables], [[f"{installation.people:,}", *rows]])
    event = population.bytes_each(database, "memoryapp_event")
    recalled = event + population.bytes_each(database, "memoryapp_context", "memoryapp_holding")
    written = event + population.bytes_each(database, "memoryapp_record", "memoryapp_revision", "memoryapp_embedding")
    _table(["Pass", "The first time", "Later"], _passes(installation))

    recall = Request("/contexts", lambda: {"purpose": PURPOSE, "query": texts.question()})
    write = Request("/records", lambda: {"purpose": PURPOSE, "text": texts.memory()})
    with installation.worker() as worker, installation.web() as one, installation.web() as other:
        load = Load(installation.key, dict([one, other]), worker, database)
        ports = list(load.webs)
        for port in ports:
            load.in_turn(recall, port, PEOPLE)
        cached = _gauge(ports[0], installation.token, "wellkept_search_cache_bytes") / (len(PEOPLE) * RECORDS_EACH)
        some = [f"copy{n}" for n in random.Random(1).sample(range(1, installation.people - len(PEOPLE)), count)]
        first, later = (load.in_turn(recall, ports[0], some) for _ in range(2))
        writes = load.in_turn(write, ports[0], some)
        tallies = {(kind, processes): Tally() for kind in ("Recall", "Write") for processes in (1, 2)}
        for kind, request in (("Recall", recall), ("Write", write)):
            load.together(request, ports, seconds / 4, Tally())
            # One, two, two, one: whatever drifts during the run weighs on both alike.
            for processes in (1, 2, 2, 1):
                load.together(request, ports[:processes], seconds, tallies[kind, processes])
    costs = tallies["Recall", 1].cost(recalled), first.cost(recalled), tallies["Write", 1].cost(written)
    _table(["Request", "Web processes", "A second", "Against one", "p50", "p99", "Cores busy"], _rates(tallies))
    _table(["Cost of one", "Alone, p50", "Web process", "Database", "Stored"], _costs([later, first, writes], costs))
    _table(["For a million people", "Sum", "Result"], needs(*costs, cached))


def _passes(installation: Installation) -> Iterator[list[str]]:
    command = [*COMMAND, "shell", "-v0", "-c", "from benchmarks.passes import main; main()"]
    printed = subprocess.check_output(command, env=installation.environment(installation.folder / "data"))
    for name, times in json.loads(printed).items():
        yield [name, *(f"{seconds * 1000:,.0f} ms" for seconds in times)]
    yield ["A web process's start, until it answers", "", f"{installation.start_seconds():.1f} s"]


def _rates(tallies: dict[tuple[str, int], Tally]) -> Iterator[list[str]]:
    for (kind, processes), tally in tallies.items():
        percentiles = statistics.quantiles(tally.latencies, n=100)
        rates = f"{tally.rate:.0f}", f"{tally.rate / tallies[kind, 1].rate:.2f}×"
        times = (f"{percentiles[rank - 1] * 1000:.0f} ms" for rank in (50, 99))
        yield [kind, str(processes), *rates, *times, f"{tally.cores:.1f} of {os.cpu_count()}"]


def _costs(alone: Sequence[Tally], costs: Sequence[Cost]) -> Iterator[list[str]]:
    for name, tally, cost in zip(("Later recall", "First recall", "Write"), alone, costs, strict=True):
        times = (f"{each * 1000:.1f} ms" for each in (statistics.median(tally.latencies), cost.web, cost.database))
        yield [name, *times, f"{cost.stored:,.0f} bytes"]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    head, *body = (f"| {' | '.join(row)} |" for row in (headings, *rows))
    print(head, "|---" * len(headings) + "|", *body, "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=4, help="of each stretch of load (default: %(default)s)")
    parser.add_argument("--count", type=int, default=200, help="of first recalls (default: %(default)s)")
    parser.add_argument("--people", type=int, default=10_000, help="in the database (default: %(default)s)")
    options, texts = parser.parse_args(), Texts(seed=1)
    with (
        tempfile.TemporaryDirectory(prefix="wellkept-throughput-") as folder,
        populated(Path(folder), options.people, texts) as installation,
    ):
        measure(installation, texts, options.seconds, options.count)


if __name__ == "__main__":
    main()

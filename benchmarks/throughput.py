"""Recalls and writes a second with one web process and with two, on PostgreSQL and Redis, and what each costs.

    python -m benchmarks.throughput

It starts its own servers on loopback and takes under two minutes. Linux only.
"""

import argparse
import asyncio
import json
import os
import re
import secrets
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psycopg
import uvloop

from benchmarks.fault_cluster import cluster
from benchmarks.service import Service, environment_for, serving
from benchmarks.speed_texts import Texts

MODEL = "Xenova/all-MiniLM-L6-v2"
PEOPLE = [f"person{number}" for number in range(8)]
RECORDS_EACH = 200
PURPOSE = "home"
TABLE_BYTES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
LOG_BYTES = "SELECT pg_current_wal_lsn() - '0/0'"


@dataclass
class Tally:
    """One kind of request on one number of processes, summed over the rounds."""

    latencies: list[float] = field(default_factory=list)
    spent: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.spent["seconds"]

    def each(self, what: str) -> float:
        return self.spent[what] / len(self.latencies)


@dataclass(frozen=True)
class Load:
    ports: list[int]
    pids: list[int]
    key: str
    database: psycopg.Connection[Any]

    def run(self, path: str, body: Callable[[], object], processes: int, seconds: float, tally: Tally) -> None:
        """Each person keeps one request under way, always to the same process."""

        async def everyone() -> None:
            until = time.perf_counter() + seconds
            ports = (self.ports[number % processes] for number in range(len(PEOPLE)))
            await asyncio.gather(*map(partial(self._client, path, body, until, tally), PEOPLE, ports))

        before = self._meters()
        uvloop.run(everyone())
        for what, reading in self._meters().items():
            tally.spent[what] = tally.spent.get(what, 0) + reading - before[what]

    async def _client(
        self, path: str, body: Callable[[], object], until: float, tally: Tally, person: str, port: int
    ) -> None:
        """HTTP by hand: a full client would take much of the processor time that the servers need."""
        head = (
            f"POST /api/v1{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {self.key}\r\nX-On-Behalf-Of: {person}\r\nContent-Length: "
        ).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while (started := time.perf_counter()) < until:
                content = json.dumps(body()).encode()
                writer.write(b"%s%d\r\n\r\n%s" % (head, len(content), content))
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                answer = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
                if not headers.startswith(b"http/1.1 2"):
                    raise RuntimeError(f"POST {path} answered {headers[9:12].decode()}: {answer.decode()}")
                tally.latencies.append(time.perf_counter() - started)

    def _meters(self) -> dict[str, float]:
        backends = [pid for (pid,) in self.database.execute("SELECT pid FROM pg_stat_activity")]
        [(tables, log)] = self.database.execute(f"SELECT ({TABLE_BYTES}), ({LOG_BYTES})")
        readings = {"web": _processor_seconds(self.pids), "database": _processor_seconds(backends)}
        readings |= {"generator": time.process_time(), "tables": float(tables), "log": float(log)}
        return readings | {"seconds": time.perf_counter()}


def _processor_seconds(pids: Iterable[int]) -> float:
    ticks = 0
    for pid in pids:
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except (FileNotFoundError, ProcessLookupError):  # A vacuum that has just ended.
            continue
        ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def _service(port: int, key: str, person: str | None = None) -> Iterator[Service]:
    headers = {"Authorization": f"Bearer {key}"} | ({"X-On-Behalf-Of": person} if person else {})
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client:
        yield Service(client)


def _fill(port: int, key: str, texts: Texts) -> None:
    with ExitStack() as stack:
        services = [stack.enter_context(_service(port, key, person)) for person in PEOPLE]
        for service in services:
            service.store([{"purpose": PURPOSE, "text": text} for text in texts.memories(RECORDS_EACH)])
        for service in services:
            service.wait_until_indexed(PURPOSE)


def _gauge(port: int, token: str, name: str) -> float:
    with _service(port, token) as prometheus:
        text = prometheus.client.get("/metrics?only=process").raise_for_status().text
    return float(re.findall(rf"^{name} (\S+)", text, re.MULTILINE)[0])


def measure(folder: Path, seconds: float, rounds: int) -> None:
    texts, token = Texts(seed=1), secrets.token_hex(16)
    kinds: dict[str, tuple[str, Callable[[], object]]] = {
        "Recall": ("/contexts", lambda: {"purpose": PURPOSE, "query": texts.question()}),
        "Write": ("/records", lambda: {"purpose": PURPOSE, "text": texts.memory()}),
    }
    with cluster("postgresql", folder, MODEL) as servers, ExitStack() as stack:
        admin_key = servers.admin_key("benchmark")
        settings = servers.settings | {"LOG_FORMAT": "json", "METRICS_TOKEN": token}
        webs = [
            stack.enter_context(serving(environment_for(folder / name, **settings), "--no-worker")) for name in "ab"
        ]
        ports, pids = map(list, zip(*webs, strict=True))
        servers.start(servers.workers[:1])
        with _service(ports[0], admin_key) as admin:
            key = admin.call("POST", "/keys", {"kind": "app", "name": "Load"})["key"]
        _fill(ports[0], key, texts)
        load = Load(ports, pids, key, stack.enter_context(psycopg.connect(servers.database, autocommit=True)))
        load.database.execute("VACUUM ANALYZE")
        for processes in (1, 2):
            load.run(*kinds["Recall"], processes, 2, Tally())
        cached = _gauge(ports[0], token, "wellkept_search_cache_bytes") / (len(PEOPLE) * RECORDS_EACH)
        tallies = {(kind, processes): Tally() for kind in kinds for processes in (1, 2)}
        for kind, request in kinds.items():
            # One, two, two, one: whatever drifts during the run weighs on both alike.
            for processes in (1, 2, 2, 1) * rounds:
                load.run(*request, processes, seconds, tallies[kind, processes])
        _report(tallies)
        resident = _gauge(ports[0], token, "process_resident_memory_bytes")
        print(f"\nSearch cache: {cached:,.0f} bytes a record. One web process: {resident / 1e6:.0f} MB resident.")


def _report(tallies: dict[tuple[str, int], Tally]) -> None:
    print("| Request | Web processes | A second | Ratio | p50 | p99 | Web CPU | Database CPU | Generator CPU |")
    print("|---" * 9 + "|")
    for (kind, processes), tally in tallies.items():
        percentiles = statistics.quantiles(tally.latencies, n=100)
        times = [percentiles[49], percentiles[98], *map(tally.each, ("web", "database", "generator"))]
        cells = [kind, str(processes), f"{tally.rate:.0f}", f"{tally.rate / tallies[kind, 1].rate:.2f}×"]
        print(f"| {' | '.join(cells + [f'{each * 1000:.1f} ms' for each in times])} |")
    print("\n| Request | Tables and indexes | Write-ahead log |\n|---|---|---|")
    for kind in dict.fromkeys(kind for kind, _ in tallies):
        both = [tallies[kind, processes] for processes in (1, 2)]
        count = sum(len(tally.latencies) for tally in both)
        tables, log = (sum(tally.spent[what] for tally in both) / count for what in ("tables", "log"))
        print(f"| {kind} | {tables:,.0f} bytes | {log:,.0f} bytes |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=7, help="of each stretch of load (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=1, help="of four stretches for each kind (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wellkept-throughput-") as folder:
        measure(Path(folder), options.seconds, options.rounds)


if __name__ == "__main__":
    main()

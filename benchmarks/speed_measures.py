"""The measures of the speed benchmark. Needs Django set up."""

import http.client
import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

from benchmarks import speed_peers as peers
from benchmarks.service import BATCH, environment_for, serving
from benchmarks.speed_store import PURPOSE, Store, embedded
from benchmarks.speed_texts import Texts

SCOPE, LARGE_SCOPE = 10_000, 100_000
OTHERS, EACH_OTHER = 2_000, 50
EACH_FOR_MEMORY = 250
ROUNDS, QUERIES_A_ROUND = 15, 20
CHECKED = 50

Row = tuple[str, str, str]


class Server:
    """One web process, called with an app key. The standard library's client adds the least time of its own."""

    def __init__(self, port: int, pid: int, key: str) -> None:
        self._connection, self._pid, self._key = http.client.HTTPConnection("127.0.0.1", port), pid, key
        self._used = 0.0

    def post(self, handle: str, path: str, **body: object) -> Any:
        if perf_counter() - self._used > 2:
            self._connection.close()  # The server drops an idle one.
        headers = {"Authorization": f"Bearer {self._key}", "X-On-Behalf-Of": handle}
        self._connection.request("POST", f"/api/v1{path}", json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        answer = json.loads(response.read())
        self._used = perf_counter()
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}: {answer}")
        return answer

    def recall(self, handle: str, query: str) -> list[Any]:
        return list(self.post(handle, "/contexts", purpose=PURPOSE, query=query)["records"])

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())[0]) * 1024 / 1e6


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return (perf_counter() - start) * 1000


class Bench:
    def __init__(self, root: Path, pgvector: str) -> None:
        self.root, self.pgvector, self.texts = root, pgvector, Texts(seed=1)
        known = embedded(self.texts.memories(SCOPE))
        self.store, self.vectors = Store(known), peers.Vectors(known)
        self.store.fill("reader", SCOPE)

    @contextmanager
    def server(self, folder: str = "data") -> Iterator[Server]:
        with serving(environment_for(self.root / folder), "--no-worker") as (port, pid):
            yield Server(port, pid, self.store.key)

    def medians(self, **searches: Callable[[str], object]) -> dict[str, float]:
        """They take turns on the same queries, so that a slow minute slows them all. The first round warms up."""
        times: dict[str, list[float]] = {name: [] for name in searches}
        for _ in range(ROUNDS + 1):
            queries = [self.texts.question() for _ in range(QUERIES_A_ROUND)]
            for name, search in searches.items():
                times[name] += [milliseconds(search, query) for query in queries]
        return {name: median(taken[QUERIES_A_ROUND:]) for name, taken in times.items()}

    def langgraph(self) -> Iterator[Row]:
        """Time the first two rows of `recall` alone, which takes a minute and needs no PostgreSQL."""
        with peers.langgraph(self.root, self.vectors) as graph, self.server() as server:
            graph.add(self.vectors.texts)
            cold = milliseconds(server.recall, "reader", "first")
            took = self.medians(ours=partial(server.recall, "reader"), graph=graph.search)
        yield f"Recall, {SCOPE:,} in the scope", f"{took['ours']:.1f} ms, the first {cold:,.0f} ms", ""
        yield "LangGraph's SQLite store", f"{took['graph']:.1f} ms", f"ours is {took['ours'] / took['graph']:.2f}×"

    def recall(self) -> Iterator[Row]:
        self.store.copy_to(self.root / "alone")
        for number in range(OTHERS):
            self.store.fill(f"other-{number}", EACH_OTHER)
        self.store.copy_to(self.root / "crowded")
        self.store.fill("hoarder", LARGE_SCOPE)
        with ExitStack() as stack:
            graph = stack.enter_context(peers.langgraph(self.root, self.vectors))
            table = peers.new_table()
            mem0, scanning = (
                stack.enter_context(peers.mem0(self.root, self.vectors, url, table))
                for url in (self.pgvector, peers.exactly(self.pgvector))
            )
            graph.add(self.vectors.texts)
            mem0.add(self.vectors.texts)
            alone, crowded, large = (stack.enter_context(self.server(each)) for each in ("alone", "crowded", "data"))
            cold = milliseconds(alone.recall, "reader", "first"), milliseconds(large.recall, "hoarder", "first")
            took = self.medians(
                ours=partial(alone.recall, "reader"),
                graph=graph.search,
                mem0=mem0.search,
                scanning=scanning.search,
                crowded=partial(crowded.recall, "reader"),
                large=partial(large.recall, "hoarder"),
            )
            queries = [self.texts.question() for _ in range(CHECKED)]
            exact = [self._exact_share(alone, query) for query in queries]
            shares = [
                mean(len(self.vectors.nearest(query) & set(search(query))) / peers.LIMIT for query in queries)
                for search in (graph.search, mem0.nearest, scanning.nearest)
            ]
        ours = took["ours"]
        yield f"Recall, {SCOPE:,} in the scope", f"{ours:.1f} ms, {mean(exact):.1%} complete", ""
        names = {"graph": "LangGraph's SQLite store", "mem0": "mem0 on pgvector", "scanning": "mem0 made exact"}
        for (peer, name), share in zip(names.items(), shares, strict=True):
            yield name, f"{took[peer]:.1f} ms, {share:.1%} complete", f"ours is {ours / took[peer]:.2f}×"
        yield f"With {OTHERS * EACH_OTHER:,} of other people", *_against(took["crowded"], ours)
        yield f"With {LARGE_SCOPE:,} in the scope", *_against(took["large"], ours)
        yield "A process's first recall in those two scopes", f"{cold[0]:,.0f} ms, {cold[1]:,.0f} ms", ""

    def _exact_share(self, server: Server, query: str) -> float:
        found = {record["id"] for record in server.recall("reader", query)}
        return len(found & set(self.store.whole_order("reader", query)[: peers.LIMIT])) / peers.LIMIT

    def writes(self) -> Iterator[Row]:
        times: dict[str, list[float]] = {"warm": [], "the same": [], "another": []}
        with self.server() as reading, self.server() as other:
            reading.recall("reader", "first")
            for _ in range(ROUNDS * 5):
                for who, writing in (("the same", reading), ("another", other)):
                    writing.post("reader", "/records", purpose=PURPOSE, text=self.texts.memory())
                    times[who].append(milliseconds(reading.recall, "reader", self.texts.question()))
                    times["warm"].append(milliseconds(reading.recall, "reader", self.texts.question()))
        for who in ("the same", "another"):
            yield f"First recall after a write by {who} process", *_against(median(times[who]), median(times["warm"]))

    def batch(self) -> Iterator[Row]:
        texts = self.vectors.texts

        def load(server: Server) -> None:
            for at in range(0, len(texts), BATCH):
                records = [{"purpose": PURPOSE, "text": text} for text in texts[at : at + BATCH]]
                server.post("loader", "/records/batch", records=records)
            if texts[-1] not in [record["text"] for record in server.recall("loader", texts[-1])]:
                raise RuntimeError("The last record that was loaded is not found.")

        with self.server() as server:
            server.recall("nobody", "first")
            ours = 1000 * len(texts) / milliseconds(load, server)
        yield f"Loading {len(texts):,} until searchable by keyword", f"{ours:,.0f} a second", ""

    def correction(self) -> Iterator[Row]:
        with self.server() as server:
            for shape in ("wide", "deep"):
                times: dict[int, list[float]] = {1_000: [], 10_000: []}
                for turn in range(3):
                    for size, taken in times.items():
                        taken.append(self._correct(server, f"{shape}-{size}-{turn}", size, deep=shape == "deep"))
                few, many = map(median, times.values())
                small, large = (
                    self.store.queries_to_correct(shape, self.store.family(shape, size, deep=shape == "deep"))
                    for size in times
                )
                result = f"{few:,.0f} and {many:,.0f} ms, in {small} and {large} queries"
                yield f"A correction with 1,000 and 10,000 descendants, {shape}", result, f"{many / few:.1f}×"

    def _correct(self, server: Server, handle: str, size: int, *, deep: bool) -> float:
        root = self.store.family(handle, size, deep=deep)
        start = perf_counter()
        answer = server.post(handle, f"/records/{root.id}/corrections", expected_version=1, text="Another step.")
        if answer["invalidated"] != size:
            raise RuntimeError(f"The correction reached {answer['invalidated']} of {size} descendants.")
        return (perf_counter() - start) * 1000

    def memory(self) -> Iterator[Row]:
        handles = [f"person-{number}" for number in range(OTHERS)]
        for handle in handles:
            self.store.fill(handle, EACH_FOR_MEMORY)
        with self.server() as server:
            for handle in handles:
                server.recall(handle, self.texts.question())
            peak = server.peak_megabytes()
        yield f"Peak memory over {OTHERS:,} scopes of {EACH_FOR_MEMORY} records", f"{peak:.0f} MB", ""


def _against(taken: float, base: float) -> tuple[str, str]:
    return f"{taken:.1f} ms", f"{taken / base:.2f}×"

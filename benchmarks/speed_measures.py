"""The measures of the speed benchmark. Needs Django set up."""

import http.client
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from operator import truediv
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

from benchmarks import speed_peers as peers
from benchmarks.service import BATCH, environment_for, serving
from benchmarks.speed_rates import loaded
from benchmarks.speed_store import PURPOSE, Store, embedded
from benchmarks.speed_texts import Texts

SCOPE, LARGE_SCOPE = 10_000, 100_000
OTHERS, EACH_OTHER = 2_000, 50
EACH_FOR_MEMORY = 250
RUNS, ROUNDS, QUERIES_A_ROUND = 3, 10, 20
CHECKED, MEMORIES_GIVEN = 30, 10
RATE_SECONDS = 3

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
    def __init__(self, root: Path, pgvector: str, baseline: Path | None) -> None:
        self.root, self.pgvector, self.baseline, self.texts = root, pgvector, baseline, Texts(seed=1)

    @cached_property
    def store(self) -> Store:
        store = Store(embedded(self.texts.memories(SCOPE)))
        store.fill("reader", SCOPE)
        return store

    @cached_property
    def vectors(self) -> peers.Vectors:
        return peers.Vectors(self.store.vectors)

    @contextmanager
    def server(self, folder: str = "data") -> Iterator[Server]:
        key = self.store.key
        with serving(environment_for(self.root / folder), "--no-worker") as (port, pid):
            yield Server(port, pid, key)

    def medians(self, **searches: Callable[[str], object]) -> dict[str, float]:
        """They take turns on the same queries, so that a slow minute slows them all. The first round warms up."""
        times: dict[str, list[float]] = {name: [] for name in searches}
        for _ in range(ROUNDS + 1):
            queries = [self.texts.question() for _ in range(QUERIES_A_ROUND)]
            for name, search in searches.items():
                times[name] += [milliseconds(search, query) for query in queries]
        return {name: median(taken[QUERIES_A_ROUND:]) for name, taken in times.items()}

    def recall(self) -> Iterator[Row]:
        """Load each store once. Each run has a new web process."""
        with peers.langgraph(self.root, self.vectors) as graph, peers.mem0(self.vectors, self.pgvector) as mem0:
            graph.add(self.vectors.texts)
            mem0.add(self.vectors.texts)
            runs, queries = [], [self.texts.question() for _ in range(CHECKED)]
            for run in range(1, RUNS + 1):
                with self.server() as server:
                    first = milliseconds(server.recall, "reader", self.texts.question())
                    took = self.medians(ours=partial(server.recall, "reader"), graph=graph.search, mem0=mem0.search)
                    runs.append(took | {"first": first})
                    given = [server.recall("reader", query) for query in queries if run == RUNS]
            complete = {
                name: mean(len(self.vectors.nearest(query) & set(search(query))) / peers.LIMIT for query in queries)
                for name, search in (("graph", graph.search), ("mem0", mem0.nearest))
            }
        ours = f"{mean(map(self._exact_share, queries, given)):.1%} complete, {mean(map(len, given)):.0f} records"
        yield f"Recall, {SCOPE:,} in the scope", f"{_range((run['ours'] for run in runs), '.1f')} ms, {ours}", ""
        for peer, name in (("graph", "LangGraph's SQLite store"), ("mem0", "mem0 on pgvector")):
            result = f"{_range((run[peer] for run in runs), '.1f')} ms, {complete[peer]:.1%} complete"
            yield name, result, f"ours is {_range((run['ours'] / run[peer] for run in runs), '.2f')}×"
        first = _range((run["first"] for run in runs), ",.0f")
        yield (
            "A process's first recall",
            f"{first} ms",
            f"{_range((run['first'] / run['ours'] for run in runs), '.0f')}×",
        )

    def _exact_share(self, query: str, given: list[Any]) -> float:
        best = self.store.whole_order("reader", query)[:MEMORIES_GIVEN]
        return len({record["id"] for record in given}.intersection(best)) / len(best)

    def rate(self) -> Iterator[Row]:
        checkouts = {"This checkout": Path(__file__).parent.parent} | (
            {"The baseline": self.baseline} if self.baseline else {}
        )
        rates: dict[str, list[float]] = {name: [] for name in checkouts}
        with ExitStack() as stack:
            processes = {
                name: stack.enter_context(loaded(checkout, self.root / name, self.pgvector))
                for name, checkout in checkouts.items()
            }
            for _ in range(RUNS + 1):
                for name, process in processes.items():
                    rates[name].append(process.recalls_a_second(self.texts, RATE_SECONDS))
        # The first run warms up.
        ours = rates["This checkout"][1:]
        for name, (_, *theirs) in rates.items():
            ratio = "" if theirs == ours else f"ours is {_range(map(truediv, ours, theirs), '.2f')}×"
            yield f"{name}: one process on PostgreSQL", f"{_range(theirs, '.0f')} recalls a second", ratio

    def growth(self) -> Iterator[Row]:
        self.store.copy_to(self.root / "alone")
        for number in range(OTHERS):
            self.store.fill(f"other-{number}", EACH_OTHER)
        self.store.copy_to(self.root / "crowded")
        self.store.fill("hoarder", LARGE_SCOPE)
        with ExitStack() as stack:
            alone, crowded, large = (stack.enter_context(self.server(each)) for each in ("alone", "crowded", "data"))
            cold = milliseconds(large.recall, "hoarder", "first")
            took = self.medians(
                ours=partial(alone.recall, "reader"),
                crowded=partial(crowded.recall, "reader"),
                large=partial(large.recall, "hoarder"),
            )
        yield f"With {OTHERS * EACH_OTHER:,} of other people", *_against(took["crowded"], took["ours"])
        yield f"With {LARGE_SCOPE:,} in the scope", *_against(took["large"], took["ours"])
        yield "A process's first recall in that scope", f"{cold:,.0f} ms", ""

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


def _range(values: Iterable[float], form: str) -> str:
    low, *_, high = sorted(values)
    return f"{low:{form}} to {high:{form}}"


def _against(taken: float, base: float) -> tuple[str, str]:
    return f"{taken:.1f} ms", f"{taken / base:.2f}×"

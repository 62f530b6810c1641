"""Run concurrent clients against real processes, deal faults meanwhile, and check what the clients were told.

python -m benchmarks.faults postgresql --operations 2000 --faults 6

SIGTERM ends a run after its current fault. What was done by then is checked and reported.
"""

import argparse
import pickle
import queue
import random
import resource
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks import fault_database as database
from benchmarks.fault_checker import KINDS, OUTAGES, Violation, check
from benchmarks.fault_clients import TENANTS, Client, World
from benchmarks.fault_cluster import WORKERS, Cluster, cluster
from benchmarks.fault_history import Operation, Place, State

CLIENTS = 6
DRAIN_SECONDS = 600
MODEL = "Xenova/all-MiniLM-L6-v2"

Seen = TypeVar("Seen")


@dataclass(frozen=True)
class Plan:
    setup: str
    operations: int
    faults: int
    seed: int = 1
    model: str = MODEL
    recalls: float = 0.4
    workers: int | None = None
    # At the end, do not wait out the lease of a job whose worker was killed.
    hurry: bool = False
    ended_early: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Run:
    history: list[Operation]
    state: State
    faults: Counter[str]
    violations: list[Violation]


class Crowd:
    """The clients. Each takes the next piece of work as soon as it is free."""

    def __init__(self, world: World, seed: int, stack: ExitStack) -> None:
        self._free: queue.SimpleQueue[Client] = queue.SimpleQueue()
        for _ in range(CLIENTS):
            self._free.put(stack.enter_context(closing(Client(world, str(seed)))))
        self._threads = ThreadPoolExecutor(CLIENTS)
        stack.callback(self._threads.shutdown, cancel_futures=True)

    def begin(self, pieces: Iterable[Callable[[Client], Operation]]) -> list[Future[Operation]]:
        return [self._threads.submit(self._do, piece) for piece in pieces]

    def _do(self, piece: Callable[[Client], Operation]) -> Operation:
        client = self._free.get()
        try:
            return piece(client)
        finally:
            self._free.put(client)


def run(plan: Plan, folder: Path, tell: Callable[[str], object] = str) -> Run:
    with ExitStack() as stack:
        service = stack.enter_context(cluster(plan.setup, folder, plan.model, plan.workers))
        world = World(service.ports, service.admin_keys(TENANTS), plan.recalls)
        service.start([*service.webs, *service.workers])
        with closing(Client(world, "")) as client:
            client.enrol()
        crowd = Crowd(world, plan.seed, stack)
        history, faults = _work(plan, service, crowd, tell)
        with database.connected(service.database) as connection:
            if plan.hurry:
                database.end_waits(connection)
            deadline = time.monotonic() + DRAIN_SECONDS
            _once_idle(connection, deadline, service.wait_until_healthy)
            places = sorted({each.place for each in history if each.place.owner})
            last = (partial(_recall_all, number, place) for number, place in enumerate(places, len(history)))
            history += [each.result() for each in crowd.begin(last)]
            # A request whose client gave up may have been carried out meanwhile.
            state = _once_idle(
                connection, deadline, lambda: database.read_state(connection, embeds=plan.model != "none")
            )
    (folder / "history.pickle").write_bytes(pickle.dumps((history, state, faults)))
    return Run(history, state, faults, check(history, state))


def _work(
    plan: Plan, service: Cluster, crowd: Crowd, tell: Callable[[str], object]
) -> tuple[list[Operation], Counter[str]]:
    """Each fault has an equal share of the operations, and strikes while all the clients are at work on it."""
    chance = random.Random(plan.seed)
    faults, dealt = service.faults(chance), Counter[str]()
    history: list[Operation] = []
    for stage, name in zip(range(1, plan.faults + 1), _rounds(list(faults), chance), strict=False):
        numbers = range(len(history), plan.operations * stage // plan.faults)
        begun = crowd.begin(partial(Client.perform, number=number) for number in numbers)
        begun[int(len(begun) * chance.uniform(0.1, 0.6))].result()
        faults[name]()
        dealt[name] += 1
        service.wait_until_healthy()
        history += [each.result() for each in begun]
        tell(f"{time.strftime('%X')}  {len(history):,} operations, fault {stage}: {name}")
        if plan.ended_early.is_set():
            break
    return history, dealt


def _rounds(names: list[str], chance: random.Random) -> Iterator[str]:
    """The first is in the given order, with the kills first, so that no restart hides a failure to recover."""
    yield from names
    while True:
        yield from chance.sample(names, len(names))


def _once_idle(connection: object, deadline: float, look: Callable[[], Seen]) -> Seen:
    """Look at a snapshot that has no open job. Past the deadline, the checker reports those that it has."""
    while True:
        with database.snapshot(connection):
            if not database.open_jobs(connection) or time.monotonic() > deadline:
                return look()
        time.sleep(0.25)


def _recall_all(number: int, place: Place, client: Client) -> Operation:
    operation = Operation(number, "recall_all", place)
    client.recall(operation)
    return operation


def report(plan: Plan, result: Run) -> str:
    history, jobs = result.history, result.state.jobs.values()
    found = Counter(violation.kind for violation in result.violations)
    tables = {
        "Operations": Counter(each.kind for each in history),
        "Outcomes": Counter(each.outcome for each in history),
        "Attempts": Counter(answer for each in history for answer in each.answers),
        "Faults": result.faults,
        "Jobs": Counter(f"{job.kind} {job.status}" for job in jobs),
    }
    lines = [f"{plan.setup}, seed {plan.seed}, embedding model {plan.model}"]
    for title, counts in tables.items():
        lines += [f"{title}: {counts.total():,}", *(f"  {count:>8,}  {name}" for name, count in sorted(counts.items()))]
    hit = sum(any(answer in OUTAGES for answer in each.answers) for each in history)
    lines += [
        f"Operations that lost an answer or met an outage: {hit:,}",
        f"Jobs started more than once: {sum(job.attempts > 1 for job in jobs):,}",
        f"Longest time from queueing a job to its end: {max((job.seconds for job in jobs), default=0):,.0f} s",
        f"Records in contexts: {sum(len(each.entries) for each in history):,}",
        "Violations: " + ", ".join(f"{found[kind]} {kind}" for kind in KINDS),
    ]
    return "\n".join([*lines, *(f"  {kind}: {detail}" for kind, detail in result.violations)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("setup", choices=WORKERS)
    parser.add_argument("--operations", type=int, default=50_000, help="default: %(default)s")
    parser.add_argument("--faults", type=int, default=50, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--model", default=MODEL, help="the embedding model, or none (default: %(default)s)")
    parser.add_argument("--recalls", type=float, default=Plan.recalls, help="their share (default: %(default)s)")
    parser.add_argument("--hurry", action="store_true", help="at the end, do not wait for jobs' leases to run out")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the logs, the history and the state")
    options = vars(parser.parse_args())
    kept, plan = options.pop("keep"), Plan(**options)
    if not 0 < plan.faults <= plan.operations:
        parser.error("give at least one fault, and at least one operation for each")
    if not 0 <= plan.recalls < 1:
        parser.error("the share of recalls is at least 0, and less than 1")
    if kept and kept.exists():
        parser.error(f"{kept} exists already")
    signal.signal(signal.SIGTERM, lambda *_: plan.ended_early.set())
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="wellkept-faults-") as temporary:
        folder = (kept or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        result = run(plan, folder, partial(print, file=sys.stderr, flush=True))
    used = [resource.getrusage(whose) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    print(report(plan, result))
    print(f"{time.monotonic() - began:,.0f} s, and {sum(each.ru_utime + each.ru_stime for each in used):,.0f} s of CPU")
    sys.exit(bool(result.violations))


if __name__ == "__main__":
    main()

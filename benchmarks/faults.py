"""Run concurrent clients against real processes, deal faults meanwhile, and check what the clients were told.

python -m benchmarks.faults postgresql --operations 2000 --faults 6

SIGTERM ends a run after one more fault. What was done by then is checked and reported.
"""

import argparse
import itertools
import pickle
import random
import resource
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks import fault_database as database
from benchmarks import fault_gate as gate
from benchmarks import fault_notes as notes
from benchmarks.fault_calls import Caller, World
from benchmarks.fault_checker import KINDS, OUTAGES, check
from benchmarks.fault_clients import HOARDER, PEOPLE, TENANTS, Act, Crowd, carry_out, enrol, perform
from benchmarks.fault_cluster import WORKERS, Cluster, cluster
from benchmarks.fault_history import Operation, Place, Restore, State
from benchmarks.fault_past import Violation
from benchmarks.fault_peers import Peers

# A turn whose reply the proxy never lived to see is read ten minutes later.
DRAIN_SECONDS = 720
MODEL = "Xenova/all-MiniLM-L6-v2"
# However short time is, each fault has so many operations.
FEWEST = 100
# The backup is taken so many faults before the end.
BACKUP_AGE = 3
# A large scope is written in so many batches of so many notes. Its removal takes three slices.
BATCHES, BATCH = 2, 550
LARGE = ("erase_scope", "clear_scope")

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
    # The time for the faults. Operations that do not fit in it are left undone.
    minutes: float | None = None
    # At the end, do not wait out the lease of a job whose worker was killed.
    hurry: bool = False
    ended_early: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Run:
    history: list[Operation]
    state: State
    restore: Restore
    faults: Counter[str]
    interrupted: int
    violations: list[Violation]


def run(plan: Plan, folder: Path, tell: Callable[[str], object] = str) -> Run:
    with ExitStack() as stack:
        peers = stack.enter_context(closing(Peers()))
        service = stack.enter_context(cluster(plan.setup, folder, plan.model, plan.workers))
        service.settings |= {"PROXY_URL": f"{peers.url}/v1", "WEBHOOK_NETWORKS": "127.0.0.1"}
        if plan.model == "none":
            service.settings["JUDGE_MODEL"] = "none"
        world = World(service.ports, service.admin_keys(TENANTS), plan.recalls)
        if service.several:
            service.relay_connections()
        service.start_wellkept()
        with closing(Caller(world, "")) as client:
            enrol(client, peers)
        trial = Trial(plan, service, peers, world, stack)
        backup_began = trial.work(tell)
        state, restore = trial.settle(), trial.restore(backup_began)
    (folder / "history.pickle").write_bytes(pickle.dumps((trial.history, state, restore, trial.dealt)))
    return Run(trial.history, state, restore, trial.dealt, trial.interrupted, check(trial.history, state, restore))


class Trial:
    """The course of one run: work under faults, a look at what is left, a restore, and another look."""

    def __init__(self, plan: Plan, service: Cluster, peers: Peers, world: World, stack: ExitStack) -> None:
        self.plan, self.service, self.peers, self.world = plan, service, peers, world
        self.crowd = Crowd(world, plan.seed, stack)
        # The clients of large removals, which do not wait behind the others' work.
        self.aside = Crowd(world, plan.seed, stack, 2)
        self.chance = random.Random(plan.seed)
        self.history: list[Operation] = []
        self.dealt = Counter[str]()
        # How many faults struck while a large removal was part written.
        self.interrupted = 0
        self._numbers = itertools.count(plan.operations)

    def work(self, tell: Callable[[str], object]) -> float:
        """Each fault has an equal share of the operations, and strikes while all the clients are at work on it.

        Returns when the backup began, which is also taken while they work.
        """
        plan, backup_began, last = self.plan, None, self.plan.faults
        faults: dict[str, Callable[[], None]] = {
            "kill the web processes amid a large removal": partial(self._amid, self.service.kill_webs),
            "stop writes amid a large removal": partial(self._amid, self.service.stop_writes),
        }
        faults |= self.service.faults(self.chance) | self.peers.faults()
        began, made = time.monotonic(), 0
        for stage, name in enumerate(_rounds(list(faults), self.chance), 1):
            numbers = range(made, made + (plan.operations - made) // (plan.faults - stage + 1))
            begun = self.crowd.begin(partial(perform, number) for number in numbers)
            ends = began + plan.minutes * 60 * stage / plan.faults if plan.minutes else None
            if plan.ended_early.is_set():
                last = min(last, stage)
            if backup_began is None and stage > last - BACKUP_AGE:
                begun[0].result()
                backup_began = time.monotonic()
                self.service.back_up()
            _wait_for_share(begun, self.chance.uniform(0.1, 0.6), ends)
            faults[name]()
            self.dealt[name] += 1
            self.service.wait_until_healthy()
            _wait_for_share(begun, 1, ends)
            done = [each for each in reversed(begun) if not each.cancel()]
            self.history += [each.result() for each in reversed(done)]
            made += len(done)
            tell(f"{time.strftime('%X')}  {len(self.history):,} operations, fault {stage}: {name}")
            if stage == last:
                break
        return backup_began or 0

    def settle(self) -> State:
        self._drain(hurry=self.plan.hurry)
        self.history += self._recall_everything(self.history)
        for exchange in (each for each in self.history if each.kind == "proxy"):
            exchange.block = self.peers.sent[exchange.number]
        return self._state()

    def restore(self, backup_began: float) -> Restore:
        self.service.restore()
        self.dealt["restore a backup"] += 1
        self._drain(hurry=True)
        since = [each for each in self.history if each.ended > backup_began and not each.kind.startswith("recall")]
        later = self._recall_everything(since)
        builds = {(each.place._replace(owner=PEOPLE[0]), each.subject) for each in since if each.kind == "report"}
        asked = [self._piece(gate.assess, "assess", place, build) for place, build in builds]
        acted_on = {each.follows for each in since if each.kind == "act"}
        for earlier in (each for each in self.history if each.number in acted_on):
            asked.append(self._piece(partial(gate.act_on, earlier), "act", earlier.place))
        return Restore(backup_began, later + self.crowd.do(asked), self._state())

    def _amid(self, fault: Callable[[], None]) -> None:
        """Fill a scope, begin to erase or clear it while another client reads it, and strike between its slices."""
        place = Place(TENANTS[0], HOARDER, f"large{next(self._numbers)}")
        fill = partial(notes.write, count=BATCH)
        self.history += self.aside.do(self._piece(fill, "batch", place) for _ in range(BATCHES))
        [removal] = self.aside.begin([self._piece(notes.remove_scope, self.chance.choice(LARGE), place)])
        looks = [(notes.read, "read"), (notes.recall, "recall")] * 10
        reading = self.aside.begin(self._piece(act, name, place) for act, name in looks)
        with database.connected(self.service.database) as connection:
            while not (database.large_changes(connection) or removal.done()):
                time.sleep(0.005)
            time.sleep(self.chance.uniform(0, 0.2))
            self.interrupted += database.large_changes(connection)
        fault()
        self.history += [each.result() for each in (removal, *reading)]

    def _piece(self, act: Act, kind: str, place: Place, subject: str | None = None) -> Callable[[Caller], Operation]:
        return partial(carry_out, act, Operation(next(self._numbers), kind, place, subject=subject))

    def _recall_everything(self, touched: Sequence[Operation]) -> list[Operation]:
        """Every scope and every chat that these operations were in."""
        places = {each.place._replace(owner=each.place.owner or PEOPLE[0]) for each in touched}
        pieces = []
        for place in sorted(each for each in places if each.purpose != gate.PURPOSE):
            # No context holds all of a large scope.
            pieces.append(self._piece(notes.recall, "recall" if place.owner == HOARDER else "recall_all", place))
            pieces += [self._piece(notes.recall, "recall_chat", place, name) for name in self.world.chat_names[place]]
        return self.crowd.do(pieces)

    def _drain(self, *, hurry: bool) -> None:
        with database.connected(self.service.database) as connection:
            if hurry:
                database.end_waits(connection)
            _once_idle(connection, self.service.wait_until_healthy)

    def _state(self) -> State:
        """A request whose client gave up may have been carried out since the last look."""
        with database.connected(self.service.database) as connection:
            state = _once_idle(connection, partial(database.read_state, connection, embeds=self.plan.model != "none"))
        state.messages = list(self.peers.messages)
        return state


def _wait_for_share(begun: Sequence[Future[Operation]], share: float, ends: float | None) -> None:
    """Until that share of the operations is done, or of the time that is left. A few are always waited for."""
    last = int((len(begun) - 1) * share)
    wait([begun[last]], ends and max(0, ends - time.monotonic()) * share)
    begun[min(last, int(FEWEST * share))].result()


def _rounds(names: list[str], chance: random.Random) -> Iterator[str]:
    """The first is in the given order, with the kills first, so that no restart hides a failure to recover."""
    yield from names
    while True:
        yield from chance.sample(names, len(names))


def _once_idle(connection: object, look: Callable[[], Seen]) -> Seen:
    """Look at a snapshot that has no open job. Past the deadline, the checker reports those that it has."""
    deadline = time.monotonic() + DRAIN_SECONDS
    while True:
        with database.snapshot(connection):
            if not database.open_jobs(connection) or time.monotonic() > deadline:
                return look()
        time.sleep(0.25)


def report(plan: Plan, result: Run) -> str:
    history, jobs = [*result.history, *result.restore.history], result.state.jobs.values()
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
        f"Large removals that a fault struck part way: {result.interrupted:,}",
        f"Turns that said a note again: {sum(bool(each.restates) for each in history):,}",
        f"Webhook messages taken: {len(result.state.messages):,}",
        "Violations: " + ", ".join(f"{found[kind]} {kind}" for kind in KINDS),
    ]
    return "\n".join([*lines, *(f"  {kind}: {detail}" for kind, detail in result.violations)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("setup", choices=WORKERS)
    parser.add_argument("--operations", type=int, default=50_000, help="default: %(default)s")
    parser.add_argument("--faults", type=int, default=50, help="default: %(default)s")
    parser.add_argument("--minutes", type=float, help="deal all the faults in this time, with the operations that fit")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument(
        "--model", default=MODEL, help="the embedding model, or none for no model at all (default: %(default)s)"
    )
    parser.add_argument("--recalls", type=float, default=Plan.recalls, help="the share of reads (default: %(default)s)")
    parser.add_argument("--hurry", action="store_true", help="at the end, do not wait for jobs' leases to run out")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the logs, the history and the state")
    options = vars(parser.parse_args())
    kept, plan = options.pop("keep"), Plan(**options)
    if not 0 < plan.faults <= plan.operations:
        parser.error("give at least one fault, and at least one operation for each")
    if plan.minutes is not None and not plan.minutes > 0:
        parser.error("give more than 0 minutes")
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

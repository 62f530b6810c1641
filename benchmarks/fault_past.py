"""A fault run's history and final state, indexed for the checks. It imports nothing from the service."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.fault_history import Operation, Place, Revision, State, Version

# The statuses that each kind of removal leaves, now or after a later one.
LEAVES = {"clear": ("cleared", "erased"), "erase": ("erased",)}
# The writes whose answers name no record.
UNNAMED = ("accept", "proxy")


class Violation(NamedTuple):
    kind: str
    detail: str


def marks_given(operation: Operation) -> set[str]:
    return {*operation.block, *(mark for entry in operation.entries for mark in entry.marks)}


def own_marks(state: State) -> Iterator[tuple[str, Version]]:
    """Each stored text's own mark. A summary has none, nor has a memory that was drawn from a turn."""
    for record_id, record in state.records.items():
        for number, revision in record.revisions.items():
            if revision.marks and not record.summary and not quotes_a_turn(state, revision):
                yield revision.marks[0], Version(record_id, number)


def quotes_a_turn(state: State, revision: Revision) -> bool:
    """Whether it was drawn from what a turn said again of a note."""
    parents = ((state.records[each.id], each.number) for each in revision.parents)
    turns = (record.revisions[number] for record, number in parents if record.turn and number in record.revisions)
    return any(revision.marks == turn.marks[1:] for turn in turns)


class Past:
    def __init__(self, history: Sequence[Operation], state: State) -> None:
        self.history, self.state = history, state
        self.done = [each for each in history if each.outcome == "done"]
        self.numbered = {each.number: each for each in history}
        self.writer = {mark: each for each in history for mark in each.marks}
        self.restater = {each.restates: each for each in history if each.restates and each.outcome != "refused"}
        self.holder: dict[str, Version] = {}
        self.parents: dict[Version, set[Version]] = defaultdict(set)
        # When a client first knew of each record, and when the write that made it began.
        self.known_at: dict[str, float] = defaultdict(lambda: math.inf)
        self.begun_at: dict[str, float] = defaultdict(lambda: -math.inf)
        self.in_place: dict[Place, list[str]] = defaultdict(list)
        self.changes_in: dict[Place, list[Operation]] = defaultdict(list)
        self._changes: dict[str | Place, list[Operation]] = defaultdict(list)
        self._ever_on: dict[str, set[str]] = defaultdict(set)
        self._retired: dict[Version, float] = {}
        self._standing: dict[int, list[str]] = {}
        # When each change is first known to have taken effect, by its number.
        self._in_effect = {each.number: each.ended for each in history}
        for operation in history:
            self._learn(operation)
        for mark, version in own_marks(state):
            if (write := self.writer.get(mark)) and write.kind in UNNAMED:
                self._meet(version, mark, (), write.ended)
        for record_id, record in state.records.items():
            self.in_place[record.place].append(record_id)
            for number, revision in record.revisions.items():
                self.parents[Version(record_id, number)].update(revision.parents)
        for version, parents in self.parents.items():
            self._ever_on[version.id].update(parent.id for parent in parents)
        for job in state.jobs.values():
            if job.record:
                self._ever_on[job.record].update(job.inputs)
        self._link_unseen()
        self._note_glimpses()

    def _link_unseen(self) -> None:
        """A record erased before any client saw it has lost its links. An unanswered write there may have made it."""
        records = self.state.records
        found = {*self.holder, *(mark for mark, _ in own_marks(self.state))}
        for write in self.history:
            if write.kind == "derive" and write.outcome == "unknown" and write.marks[0] not in found:
                for each in self.in_place[write.place]:
                    if records[each].status == "erased" and self.known_at[each] == math.inf:
                        self._ever_on[each].update(parent.id for parent in write.parents)

    def _note_glimpses(self) -> None:
        """A removal takes effect at once. So from when one of its records is seen to be gone, all of them are."""
        for read in self.history:
            if is_gone(read) and len(causes := self.causes(read.targets[0], read.ended)) == 1:
                self._in_effect[causes[0].number] = min(self._in_effect[causes[0].number], read.ended)

    def _learn(self, operation: Operation) -> None:
        if operation.outcome == "refused":
            return
        if operation.kind.startswith(("correct", *LEAVES)):
            self.changes_in[operation.place].append(operation)
            if operation.kind.endswith("_scope"):
                self._changes[operation.place].append(operation)
            for target in operation.targets:
                self._changes[target].append(operation)
                self._ever_on[target].update(parent.id for parent in operation.parents)
        for mark, version in zip(operation.marks, operation.made, strict=False):
            self._meet(version, mark, operation.parents, operation.ended)
        for entry in operation.entries:
            own = entry.marks[0] if entry.marks and not entry.summary else None
            self._meet(entry.version, own, entry.parents, operation.ended)

    def _meet(self, version: Version, mark: str | None, parents: Sequence[Version], when: float) -> None:
        self.known_at[version.id] = min(self.known_at[version.id], when)
        self.parents[version].update(parents)
        if mark in self.writer:
            self.holder.setdefault(mark, version)
            self.parents[version].update(self.writer[mark].parents)
            if version.number == 1:
                self.begun_at[version.id] = self.writer[mark].began

    def changes(self, record_id: str) -> list[Operation]:
        """The corrections and removals that reached the record itself, or may have."""
        record = self.state.records.get(record_id)
        sweeping = self.scope_changes(record.place, self.begun_at[record_id]) if record else []
        return self._changes[record_id] + sweeping

    def causes(self, record_id: str, before: float = math.inf) -> list[Operation]:
        """The changes to the record, or to what it may have rested on, that began before then."""
        reach = (record_id, *self.ancestors(record_id))
        return [change for each in reach for change in self.changes(each) if change.began < before]

    def scope_changes(self, place: Place, since: float) -> list[Operation]:
        return [each for each in self._changes[place] if each.ended > since]

    def certain_targets(self, operation: Operation) -> list[str]:
        if not operation.kind.endswith("_scope"):
            return operation.targets
        return [each for each in self.in_place[operation.place] if self.known_at[each] < operation.began]

    def ancestors(self, record_id: str) -> set[str]:
        """All that any version of it may have rested on."""
        found, waiting = set(), [record_id]
        while waiting:
            new = self._ever_on[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    def retired_at(self, version: Version) -> float:
        """When the first change was in effect that ended this version, or one that it rests on."""
        if version not in self._retired:
            times = [self._in_effect[each.number] for each in self.changes(version.id) if self._ends(each, version)]
            self._retired[version] = min([math.inf, *times, *map(self.retired_at, self.parents[version])])
        return self._retired[version]

    def words_retired_at(self, mark: str) -> float:
        """When these words had to be gone, also from a turn that said them again before anyone took them back."""
        if (version := self.holder.get(mark)) is None:
            write = self.writer.get(mark)
            if write is None or is_proxied_reply(write, mark):
                return math.inf
            sweeps = self.scope_changes(write.place, write.began)
            return min((each.ended for each in sweeps if each.began > write.ended), default=math.inf)
        if (turn := self.restater.get(mark)) and any(each.began < turn.ended for each in self.changes(version.id)):
            # Words that are said anew count, until they go with their own turn.
            return max(self.retired_at(version), self.words_retired_at(turn.marks[0]))
        return self.retired_at(version)

    def _ends(self, change: Operation, version: Version) -> bool:
        if change.kind == "correct":
            return any(made.number > version.number for made in change.made)
        return not change.kind.endswith("_scope") or self.known_at[version.id] < change.began

    def left_standing(self, removal: Operation) -> list[str]:
        """The records that a clear or an erasure should have removed, and that are still there."""
        if removal.number not in self._standing:
            records, statuses = self.state.records, LEAVES[removal.kind.partition("_")[0]]
            stored = (each for each in self.certain_targets(removal) if each in records)
            self._standing[removal.number] = [each for each in stored if records[each].status not in statuses]
        return self._standing[removal.number]


def is_gone(read: Operation) -> bool:
    """Whether a client asked for a record by its id, and found it cleared or erased."""
    return read.kind == "read" and (read.verdict == "cleared" or read.answers[-1:] == ["404 not_found"])


def is_proxied_reply(write: Operation, mark: str) -> bool:
    return write.kind == "proxy" and mark != write.marks[0]

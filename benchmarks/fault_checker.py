"""Judging a fault run from its history and final state. It imports nothing from the service."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.fault_history import DISK_FULL, NO_ANSWER, Operation, Place, Record, State, Version

KINDS = ("lost write", "stale", "foreign", "lost job", "half-made", "bad answer")
# The statuses that each kind of removal leaves, now or after a later one.
LEAVES = {"clear": ("cleared", "erased"), "erase": ("erased",)}
# Clients act on old knowledge, and a correction can name a parent that would make a cycle.
REFUSALS = ("400 invalid", "404 not_found", "409")
OUTAGES = (NO_ANSWER, DISK_FULL, "503 database_unavailable", "503 ledger_unavailable")


class Violation(NamedTuple):
    kind: str
    detail: str


def check(history: Sequence[Operation], state: State) -> list[Violation]:
    past = Past(history, state)
    checks = (_lost_writes, _removals, _stale, _foreign, _lost_jobs, _partial_writes, _invariants, _bad_answers)
    return [violation for each in checks for violation in each(past)]


class Past:
    """The history and the state, indexed by record."""

    def __init__(self, history: Sequence[Operation], state: State) -> None:
        self.history, self.state = history, state
        self.done = [each for each in history if each.outcome == "done"]
        self.writer = {mark: each for each in history for mark in each.marks}
        self.holder: dict[str, Version] = {}
        self.parents: dict[Version, set[Version]] = defaultdict(set)
        # When a client first knew of each record, and when the write that made it began.
        self.known_at: dict[str, float] = defaultdict(lambda: math.inf)
        self.begun_at: dict[str, float] = defaultdict(lambda: -math.inf)
        self.in_place: dict[Place, list[str]] = defaultdict(list)
        self._changes: dict[str | Place, list[Operation]] = defaultdict(list)
        self._ever_on: dict[str, set[str]] = defaultdict(set)
        self._retired: dict[Version, float] = {}
        for operation in history:
            self._learn(operation)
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

    def _link_unseen(self) -> None:
        """A record erased before any client saw it has lost its links. An unanswered write there may have made it."""
        records = self.state.records
        found = {mark for record in records.values() for each in record.revisions.values() for mark in each.marks[:1]}
        found.update(self.holder)
        for write in self.history:
            if write.kind == "derive" and write.outcome == "unknown" and write.marks[0] not in found:
                for each in self.in_place[write.place]:
                    if records[each].status == "erased" and self.known_at[each] == math.inf:
                        self._ever_on[each].update(parent.id for parent in write.parents)

    def _learn(self, operation: Operation) -> None:
        if operation.outcome == "refused":
            return
        if operation.kind.endswith("_scope"):
            self._changes[operation.place].append(operation)
        elif operation.kind in ("correct", *LEAVES):
            for target in operation.targets:
                self._changes[target].append(operation)
                self._ever_on[target].update(parent.id for parent in operation.parents)
        for mark, version in zip(operation.marks, operation.made, strict=False):
            self._meet(version, mark, operation.parents, operation.ended)
        for entry in operation.entries:
            mark = entry.marks[0] if entry.marks and not entry.summary else None
            self._meet(entry.version, mark, entry.parents, operation.ended)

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

    def echoes(self, record_id: str) -> list[Operation]:
        """The changes to personal texts that quoted its mark, or one that it quotes. They may withhold it."""
        if (record := self.state.records.get(record_id)) is None or record.place == record.place.shared:
            return []
        quoted = {record_id, *self.ancestors(record_id)}
        quoting = [each for each in self.in_place[record.place] if quoted & self._ever_on[each]]
        return [change for each in quoting for change in self._changes[each]]

    def retired_at(self, version: Version) -> float:
        """When the first change returned that ended this version, or one that it rests on."""
        if version not in self._retired:
            times = [each.ended for each in self.changes(version.id) if self._ends(each, version)]
            self._retired[version] = min([math.inf, *times, *map(self.retired_at, self.parents[version])])
        return self._retired[version]

    def _ends(self, change: Operation, version: Version) -> bool:
        if change.kind == "correct":
            return any(made.number > version.number for made in change.made)
        return not change.kind.endswith("_scope") or self.known_at[version.id] < change.began

    def left_standing(self, removal: Operation) -> list[str]:
        """The records that a clear or an erasure should have removed, and that are still there."""
        records, statuses = self.state.records, LEAVES[removal.kind.partition("_")[0]]
        return [
            each for each in self.certain_targets(removal) if each in records and records[each].status not in statuses
        ]


def _lost_writes(past: Past) -> Iterator[Violation]:
    """Each acknowledged text is in the database, and in every full recall until something changes it."""
    acknowledged: dict[Place, list[tuple[Operation, Version]]] = defaultdict(list)
    for write in past.done:
        for mark, version in zip(write.marks, write.made, strict=True):
            acknowledged[write.place].append((write, version))
            record = past.state.records.get(version.id)
            revision = record.revisions.get(version.number) if record else None
            if not (record and record.status == "erased") and not (revision and revision.marks[:1] == (mark,)):
                yield Violation("lost write", f"{version} of {write} is not in the database")
    for recall in (each for each in past.done if each.kind == "recall_all"):
        given = {entry.version for entry in recall.entries}
        for write, version in acknowledged[recall.place] + acknowledged[recall.place.shared]:
            if write.ended > recall.began or version in given:
                continue
            own = [each for each in past.changes(version.id) if each is not write and each.ended > write.began]
            inherited = [each for ancestor in past.ancestors(version.id) for each in past.changes(ancestor)]
            echoes = past.echoes(version.id) if version.id in recall.omitted else []
            if not any(change.began < recall.ended for change in own + inherited + echoes):
                yield Violation("lost write", f"{version} of {write} is missing from {recall}")


def _removals(past: Past) -> Iterator[Violation]:
    """Each acknowledged removal holds, and nothing is removed but by one that was made in full."""
    for removal in past.done:
        if removal.kind.startswith(tuple(LEAVES)):
            for record_id in past.left_standing(removal):
                yield Violation("lost write", f"{record_id} outlived {removal}")
    for record_id, record in past.state.records.items():
        if record.status not in ("cleared", "erased"):
            continue
        kind, reach = ("erase", past.ancestors(record_id)) if record.status == "erased" else ("clear", set())
        causes = [each for root in (record_id, *reach) for each in past.changes(root) if each.kind.startswith(kind)]
        if not causes:
            yield Violation("lost write", f"{record_id} is {record.status}, and nobody asked for that")
        elif all(each.outcome == "unknown" and past.left_standing(each) for each in causes):
            yield Violation("half-made", f"{causes[0]} removed {record_id}, but not all that it named")


def _stale(past: Past) -> Iterator[Violation]:
    for recall in past.done:
        marks = {*recall.block, *(mark for entry in recall.entries for mark in entry.marks)}
        quoted = {past.holder[mark] for mark in marks if mark in past.holder}
        for version in quoted | {entry.version for entry in recall.entries}:
            if past.retired_at(version) < recall.began:
                yield Violation("stale", f"{recall} holds {version}, or its words")


def _foreign(past: Past) -> Iterator[Violation]:
    for recall in past.done:
        allowed = (recall.place, recall.place.shared)
        for mark in {*recall.block, *(mark for entry in recall.entries for mark in entry.marks)}:
            if mark not in past.writer or past.writer[mark].place not in allowed:
                yield Violation("foreign", f"{recall} holds the words {mark}")
        for record_id in (*recall.omitted, *(entry.version.id for entry in recall.entries)):
            if (record := past.state.records.get(record_id)) is None:
                yield Violation("half-made", f"{recall} names {record_id}, which was never committed")
            elif record.place not in allowed:
                yield Violation("foreign", f"{recall} names {record_id} of {record.place}")


def _lost_jobs(past: Past) -> Iterator[Violation]:
    records, jobs = past.state.records, past.state.jobs
    for job_id, job in jobs.items():
        if job.status not in ("done", "cancelled"):
            yield Violation("lost job", f"{job.kind} job {job_id} is {job.status}")
    for asked in (each for each in past.done if each.job):
        if (job := jobs.get(asked.job or "")) is None or (job.status == "done" and job.record not in records):
            yield Violation("lost job", f"{asked} left no summary")
        elif job.status == "cancelled" and not past.scope_changes(asked.place, asked.began):
            read = {each for source in asked.targets for each in (source, *past.ancestors(source))}
            if not any(past.changes(each) or past.echoes(each) for each in read):
                yield Violation("lost job", f"{asked} was cancelled, though nothing that it read changed")
    for record_id, record in records.items():
        if past.state.embeds and record.status != "erased" and not record.embedded:
            yield Violation("lost job", f"{record_id} was never embedded")
        if record.status in ("active", "stale"):
            usable = {each for each in record.sources if records[each].status == "active"}
            usable -= {each for each in usable if records[each].withheld}
            wanted = {each for each in usable if not _rests_on(records, each, record_id)}
            if wanted and (record.status == "stale" or wanted != {parent.id for parent in _head_parents(record)}):
                yield Violation("lost job", f"summary {record_id} was never rebuilt")


def _head_parents(record: Record) -> list[Version]:
    return record.revisions[record.version].parents if record.version in record.revisions else []


def _rests_on(records: dict[str, Record], record_id: str, ancestor: str) -> bool:
    seen, waiting = set(), [record_id]
    while waiting:
        new = {parent.id for parent in _head_parents(records[waiting.pop()])} - seen
        seen |= new
        waiting += new
    return ancestor in seen


def _partial_writes(past: Past) -> Iterator[Violation]:
    """Whatever its client heard, a write was made once and whole, or not at all."""
    records = past.state.records.values()
    made_together = Counter((record.place, record.created_at) for record in records)
    holders: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        for revision in record.revisions.values():
            if revision.marks and not record.summary:
                holders[revision.marks[0]].append(record)
    for write in past.history:
        found = [record for mark in write.marks for record in holders[mark]]
        if write.outcome == "refused" and (found or any(mark in past.holder for mark in write.marks)):
            yield Violation("half-made", f"{write} was refused, and yet made")
        if any(len(holders[mark]) > 1 for mark in write.marks):
            yield Violation("half-made", f"{write} was made twice")
        if write.kind == "batch" and found and made_together[write.place, found[0].created_at] < len(write.marks):
            yield Violation("half-made", f"only part of {write} was stored")


def _invariants(past: Past) -> Iterator[Violation]:
    state = past.state
    for report in state.damage:
        yield Violation("half-made", f"the database is damaged: {report}")
    for place, counts in state.counts.items():
        statuses = [state.records[each].status for each in past.in_place[place]]
        if counts != (len(statuses), len(statuses) - statuses.count("erased")):
            yield Violation("half-made", f"{place} has miscounted its records")
    erased = {each for each, record in state.records.items() if record.status == "erased"}
    erased_marks = {mark for mark, version in past.holder.items() if version.id in erased}
    for record_id, record in state.records.items():
        revisions = record.revisions.values()
        if record_id in erased:
            broken = {
                "is erased, but keeps a revision or a vector": revisions or record.embedded,
                "is erased without a receipt": not record.receipt,
            }
        else:
            parents = [(state.records[each.id], each.number) for each in _head_parents(record)]
            current = all(parent.status == "active" and parent.version == pinned for parent, pinned in parents)
            current = current and not any(parent.withheld for parent, _ in parents)
            broken = {
                "lacks a version": set(record.revisions) != set(range(1, record.version + 1)),
                "has the wrong head": record.head_version != record.version,
                "has lost a link to a parent": any(len(each.parents) != each.parent_count for each in revisions),
                "is active, though a parent has changed": record.status == "active" and not current,
                "is stale, though no parent has changed": record.status == "stale" and current,
                "holds erased words": any(erased_marks.intersection(each.marks) for each in revisions),
                "disagrees with the audit log": not record.summary and record.audited_corrections != record.version - 1,
            }
        yield from (Violation("half-made", f"{record_id} {fault}") for fault, applies in broken.items() if applies)


def _bad_answers(past: Past) -> Iterator[Violation]:
    for operation in past.history:
        for answer in set(operation.answers):
            if not answer.startswith(("2", *REFUSALS, *OUTAGES)):
                yield Violation("bad answer", f"{operation} was answered {answer}")

"""Judging a fault run from its history and final state. It imports nothing from the service."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from benchmarks import fault_promises as promises
from benchmarks.fault_history import DISK_FULL, NO_ANSWER, Operation, Place, Record, Restore, State, Version
from benchmarks.fault_past import (
    LEAVES,
    Past,
    Violation,
    is_gone,
    is_proxied_reply,
    marks_given,
    own_marks,
    quotes_a_turn,
)

KINDS = ("lost write", "stale", "foreign", "lost job", "half-made", "bad answer")
# Clients act on old knowledge, and a correction can name a parent that would make a cycle.
REFUSALS = ("400 invalid", "404 not_found", "409")
OUTAGES = (
    NO_ANSWER,
    DISK_FULL,
    "503 database_unavailable",
    "503 ledger_unavailable",
    "503 change_under_way",
    "502 upstream_failed",
)


def check(history: Sequence[Operation], state: State, restore: Restore | None = None) -> list[Violation]:
    past = Past(history, state)
    checks = [
        _lost_writes(past, past.done, state),
        _missing(past, past.done, history),
        _lost_reads(past),
        _removals(past),
        _stale(past, history),
        _foreign(past, history, state.records),
        _lost_jobs(past),
        _partial_writes(past),
        _invariants(past),
        _bad_answers(history),
        *(each(past) for each in (promises.imports, promises.webhooks, promises.gate)),
    ]
    if restore:
        checks.append(Violation(kind, f"after the restore, {detail}") for kind, detail in _restored(past, restore))
    return [violation for each in checks for violation in each]


def _lost_writes(past: Past, writes: Sequence[Operation], state: State) -> Iterator[Violation]:
    """Each acknowledged text is in the database, unless it was erased."""
    for write in writes:
        for mark in write.marks:
            if version := past.holder.get(mark):
                record = state.records.get(version.id)
                revision = record.revisions.get(version.number) if record else None
                kept = (record and record.status == "erased") or (revision and revision.marks[:1] == (mark,))
            else:
                kept = any(each.kind == "erase_scope" for each in past.scope_changes(write.place, write.began))
                kept = kept or (is_proxied_reply(write, mark) and _met_a_change(past, write))
            if not kept:
                yield Violation("lost write", f"{mark} of {write} is not in the database")


def _met_a_change(past: Past, exchange: Operation) -> bool:
    """A reply is not stored if its context was outdated while the model wrote it."""
    return any(each.began < exchange.ended and each.ended > exchange.began for each in past.changes_in[exchange.place])


def _missing(past: Past, writes: Sequence[Operation], recalls: Sequence[Operation]) -> Iterator[Violation]:
    """Until something changes it, a note is in every full recall, and a person's turn in every one of its chat."""
    acknowledged: dict[tuple[Place, str | None], list[tuple[Operation, Version]]] = defaultdict(list)
    for write in writes:
        for mark in write.marks:
            # A reply is withheld in doubt, when something that it was given changes.
            if mark in past.holder and not (write.subject and mark != write.marks[0]):
                acknowledged[write.place, write.subject].append((write, past.holder[mark]))
    for recall in recalls:
        if recall.kind not in ("recall_all", "recall_chat") or recall.outcome != "done":
            continue
        given = {entry.version for entry in recall.entries}
        due = acknowledged[recall.place, recall.subject] + acknowledged[recall.place.shared, recall.subject]
        for write, version in due:
            if write.ended > recall.began or version in given:
                continue
            own = [each for each in past.changes(version.id) if each is not write and each.ended > write.began]
            inherited = [each for ancestor in past.ancestors(version.id) for each in past.changes(ancestor)]
            if not any(change.began < recall.ended for change in own + inherited):
                yield Violation("lost write", f"{version} of {write} is missing from {recall}")


def _lost_reads(past: Past) -> Iterator[Violation]:
    for read in filter(is_gone, past.history):
        if all(each.kind == "correct" for each in past.causes(read.targets[0], read.ended)):
            yield Violation("lost write", f"{read} found {read.targets[0]} gone, and nobody had asked for that")


def _removals(past: Past) -> Iterator[Violation]:
    """Each acknowledged removal holds, and nothing is removed but by one that was made in full."""
    records = past.state.records
    for removal in past.done:
        if removal.kind.startswith(tuple(LEAVES)):
            for record_id in past.left_standing(removal):
                yield Violation("lost write", f"{record_id} outlived {removal}")
    for version, parents in list(past.parents.items()):
        if version.id in records and records[version.id].status != "erased":
            for parent in (each for each in parents if each.id in records and records[each.id].status == "erased"):
                yield Violation("half-made", f"{version.id} outlived the erasure of {parent.id}, which it rested on")
    for record_id, record in records.items():
        if record.status not in ("cleared", "erased"):
            continue
        kind = "erase" if record.status == "erased" else "clear"
        reach = past.causes(record_id) if kind == "erase" else past.changes(record_id)
        causes = [each for each in reach if each.kind.startswith(kind)]
        if not causes:
            yield Violation("lost write", f"{record_id} is {record.status}, and nobody asked for that")
        elif all(each.outcome == "unknown" and past.left_standing(each) for each in causes):
            yield Violation("half-made", f"{causes[0]} removed {record_id}, but not all that it named")


def _stale(past: Past, recalls: Sequence[Operation], *, summaries: bool = True) -> Iterator[Violation]:
    for recall in recalls:
        for entry in recall.entries:
            if (summaries or not entry.summary) and past.retired_at(entry.version) < recall.began:
                yield Violation("stale", f"{recall} holds {entry.version}")
        for mark in marks_given(recall):
            if past.words_retired_at(mark) < recall.began:
                yield Violation(
                    "stale", f"{recall} holds the words {mark} of {past.holder.get(mark, 'a removed text')}"
                )


def _foreign(past: Past, recalls: Sequence[Operation], records: Mapping[str, Record]) -> Iterator[Violation]:
    for recall in recalls:
        allowed = (recall.place, recall.place.shared)
        for mark in marks_given(recall):
            if mark not in past.writer or past.writer[mark].place not in allowed:
                yield Violation("foreign", f"{recall} holds the words {mark}")
            elif past.writer[mark].began > recall.ended:
                yield Violation("half-made", f"{recall} holds the words {mark} before {past.writer[mark]}")
        for record_id in (*recall.omitted, *(entry.version.id for entry in recall.entries)):
            if (record := records.get(record_id)) is None:
                yield Violation("half-made", f"{recall} names {record_id}, which was never committed")
            elif record.place not in allowed:
                yield Violation("foreign", f"{recall} names {record_id} of {record.place}")


def _restored(past: Past, restore: Restore) -> Iterator[Violation]:
    """What the backup had is there, and all that was taken back, before it or since, stays so."""
    state, later = restore.state, restore.history
    backed_up = [each for each in past.done if each.ended < restore.backup_began]
    yield from _lost_writes(past, backed_up, state)
    yield from _missing(past, backed_up, later)
    # A summary that is rebuilt uses again the numbers of its lost versions, so only its words are judged.
    yield from _stale(past, later, summaries=False)
    yield from _foreign(past, later, state.records)
    yield from _bad_answers(later)
    yield from promises.decisions([*past.history, *later], later)
    yield from promises.twice_authorized([*past.history, *later])
    yield from (Violation("half-made", f"the database is damaged: {report}") for report in state.damage)
    yield from _unfinished(state)
    for record_id, record in state.records.items():
        if was := past.state.records.get(record_id):
            if was.status == "erased" and (record.status != "erased" or record.revisions):
                yield Violation("lost write", f"the erased {record_id} is back")
            elif was.status == "cleared" and record.status == "active":
                yield Violation("lost write", f"the cleared {record_id} is back")
            elif record.status == "erased" and was.status != "erased":
                yield Violation("lost write", f"{record_id} is erased, and nobody asked for that")


def _unfinished(state: State) -> Iterator[Violation]:
    for job_id, job in state.jobs.items():
        if job.status not in ("done", "cancelled"):
            yield Violation("lost job", f"{job.kind} job {job_id} is {job.status}")


def _lost_jobs(past: Past) -> Iterator[Violation]:
    records, jobs = past.state.records, past.state.jobs
    yield from _unfinished(past.state)
    for asked in (each for each in past.done if each.job):
        if (job := jobs.get(asked.job or "")) is None or (job.status == "done" and job.record not in records):
            yield Violation("lost job", f"{asked} left no summary")
        elif job.status == "cancelled" and not (
            past.scope_changes(asked.place, asked.began) or any(map(past.causes, asked.targets))
        ):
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
    for mark, version in own_marks(past.state):
        holders[mark].append(past.state.records[version.id])
    for mark in holders.keys() - past.writer.keys():
        yield Violation("half-made", f"{mark} is stored, though it was never written or accepted")
    for write in past.history:
        found = [record for mark in write.marks for record in holders[mark]]
        if write.outcome == "refused" and (found or any(mark in past.holder for mark in write.marks)):
            yield Violation("half-made", f"{write} was refused, and yet made")
        if any(len(holders[mark]) > 1 for mark in write.marks):
            yield Violation("half-made", f"{write} was made twice")
        together = write.kind in ("batch", "accept", "say", "restate")
        if together and found and made_together[write.place, found[0].created_at] < len(write.marks):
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
            corrected = not (record.summary or record.evidence)
            # What a turn said again of an erased note is withheld, and not destroyed. Recalls show whether it is.
            words = [mark for each in revisions for mark in (each.marks[:1] if record.turn else each.marks)]
            if all(quotes_a_turn(state, each) for each in revisions):
                words = [mark for mark in words if past.words_retired_at(mark) < math.inf]
            broken = {
                "lacks a version": set(record.revisions) != set(range(1, record.version + 1)),
                "has the wrong head": record.head_version != record.version,
                "has lost a link to a parent": any(len(each.parents) != each.parent_count for each in revisions),
                "is active, though a parent has changed": record.status == "active" and not current,
                "is stale, though no parent has changed": record.status == "stale" and current,
                "holds erased words": not erased_marks.isdisjoint(words),
                "disagrees with the audit log": corrected and record.audited_corrections != record.version - 1,
            }
        yield from (Violation("half-made", f"{record_id} {fault}") for fault, applies in broken.items() if applies)


def _bad_answers(history: Sequence[Operation]) -> Iterator[Violation]:
    for operation in history:
        for answer in set(operation.answers):
            if not answer.startswith(("2", *REFUSALS, *OUTAGES)):
                yield Violation("bad answer", f"{operation} was answered {answer}")

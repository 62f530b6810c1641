"""The checks of what imports, webhooks and the gate promise. They import nothing from the service."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.fault_history import Message, Operation, State
from benchmarks.fault_past import Past, Violation


def imports(past: Past) -> Iterator[Violation]:
    """Only a removal in its scope fails an import, or keeps one that was ready from being accepted."""
    for asked in past.history:
        if asked.kind in ("poll", "accept") and (asked.verdict == "failed" or asked.outcome == "refused"):
            upload = asked
            while upload.follows is not None:
                upload = past.numbered[upload.follows]
            if not any(each.began < asked.ended and each.ended > upload.began for each in past.changes_in[asked.place]):
                yield Violation("lost job", f"{upload} came to nothing, though nothing was removed there")


def webhooks(past: Past) -> Iterator[Violation]:
    """A change that committed is told to its own tenant, under one id and with no words. No other is told."""
    records = past.state.records
    first: dict[str, Message] = {}
    for message in past.state.messages:
        if not message.signed or first.setdefault(message.id, message) != message:
            yield Violation("bad answer", f"message {message.id} is badly signed, or differs from its first try")
        if message.marks:
            yield Violation("foreign", f"message {message.id} holds the words {message.marks[0]}")
    told = Counter((each.type, record, each.version) for each in first.values() for record in each.records)
    for message in first.values():
        for record_id in message.records:
            record = records.get(record_id)
            if record and record.place.tenant != message.tenant:
                yield Violation("foreign", f"message {message.id} names {record_id} of another tenant")
            elif not record or (record.status != "erased" and (message.version or math.inf) > record.version):
                yield Violation("half-made", f"message {message.id} tells of a change that was never made")
    due: set[tuple[str, str, int | None]] = {
        ("record.corrected", *made) for each in past.done if each.kind == "correct" for made in each.made
    }
    for record_id, record in records.items():
        if record.status == "erased":
            due.add(("record.erased", record_id, None))
        elif not (record.summary or record.evidence):
            due.update(("record.corrected", record_id, version) for version in range(2, record.version + 1))
    for event in due:
        if told[event] != 1:
            kind = "half-made" if told[event] else "lost job"
            yield Violation(kind, f"{event[0]} of {event[1]} was told in {told[event]} messages")


def gate(past: Past) -> Iterator[Violation]:
    yield from decisions(past.history, past.done)
    yield from actions(past.history, past.state)
    reports = _reports(past.history)
    for asked in (each for each in past.done if (each.kind, each.verdict) == ("assess", "hold")):
        standing = _may_stand(reports[asked.place.tenant, asked.subject], asked.began, asked.ended)
        if standing and all(each.verdict == "passed" and each.ended < asked.began for each in standing):
            yield Violation("lost write", f"{asked} held, though {standing[-1]} had said that the test passed")


def decisions(history: Sequence[Operation], judged: Sequence[Operation]) -> Iterator[Violation]:
    """Nothing proceeds unless a report that the test passed may stand, nor on an assessment that is outdated."""
    reports, numbered = _reports(history), {each.number: each for each in history}
    for asked in judged:
        if asked.outcome == "done" and (asked.kind == "act" or (asked.kind, asked.verdict) == ("assess", "proceed")):
            theirs = reports[asked.place.tenant, asked.subject]
            assessment = asked if asked.follows is None else numbered[asked.follows]
            passed = (each for each in _may_stand(theirs, asked.began, assessment.ended) if each.verdict == "passed")
            if assessment.verdict != "proceed" or not any(passed):
                yield Violation("stale", f"{asked} proceeded with no standing report that the test passed")


def actions(history: Sequence[Operation], state: State) -> Iterator[Violation]:
    """Each action that was authorized is on record, and none was authorized twice."""
    authorized = [each for each in history if (each.kind, each.outcome) == ("act", "done")]
    for action in authorized:
        if action.result not in state.actions:
            yield Violation("lost write", f"the action of {action} is not in the database")
    yield from twice_authorized(history)


def twice_authorized(history: Sequence[Operation]) -> Iterator[Violation]:
    counts = Counter(each.follows for each in history if (each.kind, each.outcome) == ("act", "done"))
    for number, count in counts.items():
        if count > 1:
            yield Violation("half-made", f"the action of assess {number} was authorized {count} times")


def _reports(history: Sequence[Operation]) -> dict[tuple[str, str | None], list[Operation]]:
    reports = defaultdict(list)
    for each in history:
        if each.kind == "report" and each.outcome != "refused":
            reports[each.place.tenant, each.subject].append(each)
    return reports


def _may_stand(reports: Sequence[Operation], since: float, until: float) -> list[Operation]:
    """Those that began before `until`, and that no later one had certainly replaced by `since`."""
    replaced = max((each.began for each in reports if each.ended < since), default=-math.inf)
    return [each for each in reports if each.began < until and each.ended > replaced]

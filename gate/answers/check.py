"""Checking a model's answer against the context that it was given. Nothing is stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.inputs import Input
from gate.answers.reading import Reading, ids_in, read
from gate.decision import validation
from gate.decision.decision import PROCEED
from memoryapp.common.fields import LongText
from memoryapp.recall.queries import ContextView, get_context
from memoryapp.records.prompt import quoted
from memoryapp.text import checks
from memoryapp.text.checks import Original

REASKS = 2
EARLIER_ANSWERS = 20
MENDABLE = ("citations", "qualifications")


class Answer(Input):
    answer: LongText = Field(description="What the model said: the gate's JSON, or any text.")
    earlier: Annotated[list[LongText], Field(max_length=EARLIER_ANSWERS)] = Field(
        [], description="Its earlier answers to the same question, if it was asked again."
    )


class AnswerFault(TypedDict):
    """`detail` is worded for the model. It quotes a record only while the context is current."""

    check: Literal["citations", "qualifications", "current", "verdict"]
    detail: str
    records: list[str]


@dataclass(frozen=True)
class Checked:
    view: ContextView
    faults: list[AnswerFault]
    may_reask: bool


def context_to_check(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """Return the context if its words are open to the actor, since a check's result gives them away."""
    view = get_context(actor, context_id, now)
    if not view.opened:
        raise NotFound("context")
    return view


def check_answer(*, actor: Actor, context_id: UUID, new: Answer, now: datetime) -> Checked:
    view, answer = context_to_check(actor, context_id, now), read(new.answer)
    # An order's number, say, may look like a record's id. If the model was given it, it is no citation.
    given = {str(shown.record.id) for shown in view.entries}
    others = set(ids_in(f"{view.context.id} {view.query} {view.text}")) - given
    cited = list(dict.fromkeys([*answer.listed, *(found for found in answer.mentioned if found not in others)]))
    faults = [
        *_currency(view),
        *_verdict(answer, [read(text) for text in new.earlier]),
        *_citations(answer, cited, given),
        *_qualifications(answer, cited, view),
    ]
    mendable = bool(faults) and all(fault["check"] in MENDABLE for fault in faults)
    return Checked(view, faults, may_reask=mendable and len(new.earlier) < REASKS)


def _currency(view: ContextView) -> Iterator[AnswerFault]:
    if not view.freshness.current:
        detail = "The context is no longer current. Recall again, and answer from the new one."
        yield AnswerFault(check="current", detail=detail, records=list(map(str, view.freshness.changed)))


def _verdict(answer: Reading, earlier: list[Reading]) -> Iterator[AnswerFault]:
    """Only an answer that said proceed may be followed by one. After a hold, even an unreadable verdict fails."""
    unearned = PROCEED in answer.verdicts and any(each.verdicts != {PROCEED} for each in earlier)
    dropped = not answer.verdicts and any(each.verdicts - {PROCEED} for each in earlier)
    if unearned or dropped:
        detail = "An earlier answer did not say proceed, and asking again cannot change that."
        yield AnswerFault(check="verdict", detail=detail, records=[])


def _citations(answer: Reading, cited: list[str], given: set[str]) -> Iterator[AnswerFault]:
    if validation.cites_given(PROCEED if PROCEED in answer.verdicts else None, cited, given):
        return
    unknown = [each for each in cited if each not in given]
    cause = f"cites {quoted(unknown)}, which it was not given" if unknown else "says proceed and cites no record"
    detail = f"The answer {cause}. It may cite only {quoted(sorted(given))}."
    yield AnswerFault(check="citations", detail=detail, records=unknown)


def _qualifications(answer: Reading, cited: list[str], view: ContextView) -> Iterator[AnswerFault]:
    ids = {
        Original(shown.revision.text, shown.revision.qualifications): str(shown.record.id)
        for shown in view.entries
        if shown.revision
    }
    named = [source for source, record_id in ids.items() if record_id in cited]
    for source in checks.overstated(answer.wording, answer.qualifications, list(ids), cited=named):
        detail = f"The answer drops a condition, limit or doubt of the record {ids[source]}."
        # The detail goes to a model, which must not be given what has since been changed.
        if view.freshness.current:
            detail += f" It reads: {quoted(' '.join([source.text, *source.declared_apart]))}"
        yield AnswerFault(check="qualifications", detail=detail, records=[ids[source]])

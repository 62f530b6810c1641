"""The budget explorer: one recall under each history policy. It takes no lock and stores no context."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from pydantic import Field

from accounts.actor import Actor
from accounts.inputs import Input, Name, Slug
from memoryapp.common.choices import Kind, Omission
from memoryapp.common.fields import LongText, Positive
from memoryapp.models import Record
from memoryapp.recall import history, recall
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import Recall
from memoryapp.recall.selection import Selector
from memoryapp.scopes.queries import known_scopes
from memoryapp.summaries.parts import live_turns


class NewExploration(Input):
    purpose: Slug | None = None
    query: LongText | None = None
    budget_tokens: Positive | None = None
    applies_to: Name | None = None
    conversation: Name | None = Field(
        None, description="Without one, only `auto`, `none` and `selective` are compared."
    )


POLICIES = ("full", "recent", "summary", "selective", "none", "auto")
# Why a policy leaves out what another one wants, when neither the budget nor the record is the cause.
NOT_CHOSEN = "not_chosen"


@dataclass(frozen=True)
class ExploredRecord:
    """A record that a policy keeps or drops. `text` is None where the person may not read it."""

    record: Record
    text: str | None
    reason: str
    tokens: int = 0


@dataclass(frozen=True)
class PolicyResult:
    history: str
    tokens: int
    kept: list[ExploredRecord]
    dropped: list[ExploredRecord]
    # How many of the conversation's turns it gives word for word.
    turns: int

    @property
    def has_summary(self) -> bool:
        return any(line.record.kind == Kind.SUMMARY and line.reason == "history" for line in self.kept)


@dataclass(frozen=True)
class Exploration:
    recall: str
    budget_tokens: int | None
    turns: int
    outcomes: list[PolicyResult]
    warnings: list[str]


def explore(*, actor: Actor, new: NewExploration, now: datetime) -> Exploration:
    actor.require_owner()
    request = NewContext(**new.model_dump())
    found = Recall.search(actor, request, now)
    pair = known_scopes(actor, found.purpose)
    selections = {
        policy: found.asking(history=policy).select(pair)
        for policy in POLICIES
        if new.conversation or policy not in history.WINDOWED
    }
    wanted_by_any = {record_id: one.records[record_id] for one in selections.values() for record_id in _wanted(one)}
    return Exploration(
        recall=recall.mode(pair, request),
        budget_tokens=new.budget_tokens,
        turns=live_turns(pair.own, new.conversation).count() if pair.own and new.conversation else 0,
        outcomes=[_outcome(policy, selection, wanted_by_any) for policy, selection in selections.items()],
        warnings=found.warnings(pair),
    )


def _wanted(selection: Selector) -> list[UUID]:
    """Return the records that a policy keeps, or would keep with more room."""
    budget = selection.budget
    return [*budget.chosen, *(record_id for record_id, why in budget.omitted.items() if why == Omission.OVER_BUDGET)]


def _outcome(policy: str, selection: Selector, wanted_by_any: dict[UUID, Record]) -> PolicyResult:
    budget, records = selection.budget, wanted_by_any | selection.records

    def line(record_id: UUID, reason: str, tokens: int = 0) -> ExploredRecord:
        record = records[record_id]
        return ExploredRecord(
            record, None if record.shared and selection.actor.is_guest else record.given.text, reason, tokens
        )

    kept = [line(record_id, choice.reason, choice.tokens) for record_id, choice in budget.chosen.items()]
    unchosen = {
        record_id: NOT_CHOSEN
        for record_id in wanted_by_any
        if record_id not in budget.chosen and record_id not in budget.omitted
    }
    dropped = [line(record_id, why) for record_id, why in (*budget.omitted.items(), *unchosen.items())]
    chat = selection.request.conversation
    turns = (
        sum(given.record.kind == Kind.MESSAGE and given.record.conversation == chat for given in kept) if chat else 0
    )
    return PolicyResult(policy, budget.tokens, kept, dropped, turns)

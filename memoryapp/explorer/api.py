from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.idempotency import Fixed
from memoryapp.api.routing import Call, router
from memoryapp.explorer import explore as explorer_explore
from memoryapp.explorer.explore import NewExploration
from memoryapp.recall.shapes import Omitted

route = router("explorations")


class Kept(TypedDict):
    id: UUID
    kind: str
    reason: str
    tokens: int


class PolicyOutcome(TypedDict):
    """`turns` counts the conversation's turns that it keeps. `not_chosen` marks what only another policy wants."""

    history: str
    tokens: int
    turns: int
    records: list[Kept]
    omitted: list[Omitted]


class Exploration(TypedDict):
    """`turns` counts the whole conversation."""

    recall: str
    budget_tokens: int | None
    turns: int
    policies: list[PolicyOutcome]
    warnings: list[str]


def _outcome(outcome: explorer_explore.Outcome) -> PolicyOutcome:
    return {
        "history": outcome.history,
        "tokens": outcome.tokens,
        "turns": outcome.turns,
        "records": [
            {"id": line.record.id, "kind": line.record.kind, "reason": line.reason, "tokens": line.tokens}
            for line in outcome.kept
        ],
        "omitted": [{"id": line.record.id, "reason": line.reason} for line in outcome.dropped],
    }


@route("POST", "/explorations")
def explore(call: Call, body: NewExploration) -> Exploration:
    """What a recall would keep and drop under each history policy. It leaves no trace, so it gives ids and no words."""
    found = explorer_explore.explore(actor=call.actor, new=body, now=call.now)
    return {
        "recall": found.recall,
        "budget_tokens": found.budget_tokens,
        "turns": found.turns,
        "policies": [_outcome(each) for each in found.outcomes],
        "warnings": [Fixed(each) for each in found.warnings],
    }

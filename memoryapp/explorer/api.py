from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.idempotency import Fixed
from memoryapp.api.routing import Call, router, shaped
from memoryapp.explorer.explore import NewExploration, PolicyResult
from memoryapp.explorer.explore import explore as compare_policies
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


def _outcome(outcome: PolicyResult) -> PolicyOutcome:
    kept = [shaped(Kept, line, id=line.record.id, kind=line.record.kind) for line in outcome.kept]
    omitted = [Omitted(id=line.record.id, reason=line.reason) for line in outcome.dropped]
    return shaped(PolicyOutcome, outcome, records=kept, omitted=omitted)


@route("POST", "/explorations")
def explore(call: Call, body: NewExploration) -> Exploration:
    """What a recall would keep and drop under each history policy. It leaves no trace, so it gives ids and no words."""
    found = compare_policies(actor=call.actor, new=body, now=call.now)
    return shaped(
        Exploration, found, policies=list(map(_outcome, found.outcomes)), warnings=list(map(Fixed, found.warnings))
    )

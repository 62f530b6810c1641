from collections.abc import Sequence
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, Listing, listing, listing_of, router, shaped
from memoryapp.home import knowledge
from memoryapp.home.knowledge import FactFilter, KnowledgeFilter
from memoryapp.records import shapes as show
from memoryapp.records.shapes import Record

route = router("records")


class Fact(TypedDict):
    """A memory or a turn, less its withheld sentences. `turn` and `conversation` say where it was said."""

    record: Record
    turn: UUID | None
    conversation: str | None


class FactGroup(TypedDict):
    """`latest` holds five of its `count` facts at most. GET /knowledge/facts lists them all."""

    key: str
    label: str
    count: int
    latest: list[Fact]


def _facts(facts: Sequence[knowledge.Fact]) -> list[Fact]:
    return [
        Fact(
            record=record,
            turn=fact.turn.id if fact.turn else None,
            conversation=(fact.turn or fact.record).conversation,
        )
        for fact, record in zip(facts, show.records([fact.record for fact in facts]), strict=True)
    ]


@route("GET", "/knowledge")
def list_knowledge(call: Call, query: KnowledgeFilter) -> Listing[FactGroup]:
    """What is known about the person, grouped by topic or by person, as in the panel. Not for agent keys."""
    page = knowledge.list_groups(call.actor, query, call.now)
    return listing_of(call, page, lambda group: shaped(FactGroup, group, latest=_facts(group.latest)))


@route("GET", "/knowledge/facts")
def list_facts(call: Call, query: FactFilter) -> Listing[Fact]:
    """All the facts of one group, or of every group, the latest first."""
    _, page = knowledge.list_facts(call.actor, query, call.now)
    return listing(call, page.map(_facts))

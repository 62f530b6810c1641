from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, route
from memoryapp.api.shapes import records as show
from memoryapp.api.shapes.lists import Listing, listing
from memoryapp.api.shapes.records import Record
from memoryapp.operations import conflicts
from memoryapp.queries.conflicts import Rivals
from memoryapp.rules.conflicts import ConflictFilter, Settlement


class Disagreement(TypedDict):
    """`records` are oldest first."""

    purpose: str
    key: str | None
    applies_to: str | None
    records: list[Record]


class Settled(TypedDict):
    kept: Record
    cleared: list[UUID]


def _disagreements(found: list[Rivals]) -> list[Disagreement]:
    records = {each["id"]: each for each in show.records([record for rivals in found for record in rivals])}
    return [
        {
            "purpose": rivals[0].purpose,
            "key": rivals[0].current.key,
            "applies_to": rivals[0].current.applies_to,
            "records": [records[record.id] for record in rivals],
        }
        for rivals in found
    ]


@route("GET", "/conflicts")
def list_conflicts(call: Call, query: ConflictFilter) -> Listing[Disagreement]:
    """The person's usable records that share a key and subject, are equals, and differ."""
    return listing(call, conflicts.browse_conflicts(call.actor, query, call.now).map(_disagreements))


@route("POST", "/conflicts/settle")
def settle_conflict(call: Call, body: Settlement) -> Settled:
    """Keep one record of a conflict, and clear the others. They can be restored."""
    kept, cleared = conflicts.settle_conflict(actor=call.actor, settlement=body, now=call.now)
    return {"kept": show.record(kept), "cleared": [record.id for record in cleared]}

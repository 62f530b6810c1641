from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, Listing, listing, router
from memoryapp.conflicts import settle
from memoryapp.conflicts.settle import Agreement, ConflictFilter, Rivals, Settlement
from memoryapp.records import shapes as show
from memoryapp.records.shapes import Record

route = router("conflicts")


class Disagreement(TypedDict):
    """`records` are oldest first. With no `key`, only their words suggest a conflict, and both may be true."""

    purpose: str
    key: str | None
    applies_to: str | None
    records: list[Record]


class Settled(TypedDict):
    kept: Record
    cleared: list[UUID]


def _disagreements(found: list[Rivals]) -> list[Disagreement]:
    records = {shape["id"]: shape for shape in show.records([record for rivals in found for record in rivals])}
    return [
        {
            "purpose": rivals[0].purpose,
            "key": rivals[0].current.key if rivals[0].current.key == rivals[1].current.key else None,
            "applies_to": rivals[0].current.applies_to,
            "records": [records[record.id] for record in rivals],
        }
        for rivals in found
    ]


@route("GET", "/conflicts")
def list_conflicts(call: Call, query: ConflictFilter) -> Listing[Disagreement]:
    """The person's usable records that differ under one key and subject, or whose words seem to disagree."""
    return listing(call, settle.list_conflicts(call.actor, query, call.now).map(_disagreements))


@route("POST", "/conflicts/settle")
def settle_conflict(call: Call, body: Settlement) -> Settled:
    """Keep one record of a conflict, and clear the others. They can be restored."""
    kept, cleared = settle.settle_conflict(actor=call.actor, settlement=body, now=call.now)
    return {"kept": show.record(kept), "cleared": [record.id for record in cleared]}


@route("POST", "/conflicts/keep-both")
def keep_both(call: Call, body: Agreement) -> Disagreement:
    """Say that the two records of a conflict with no `key` are both true. It is not listed again unless one changes."""
    return _disagreements([settle.keep_both(actor=call.actor, agreement=body, now=call.now)])[0]

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from accounts.errors import Invalid
from memoryapp import models
from memoryapp.api.idempotency import loads, loads_by_id, shown
from memoryapp.api.routing import Answer, Call, Listing, handle_of, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate
from memoryapp.common.sql import ids_of
from memoryapp.forgetting import clear, erase, holds, queries
from memoryapp.forgetting.inputs import ErasedSelection, EraseOptions, NewHold, NewPreview
from memoryapp.records import shapes as show
from memoryapp.records.inputs import Selection
from memoryapp.records.shapes import Batch, Proposed, Record

route = router("forgetting")


class Remainder(TypedDict):
    store: str
    why: str
    ids: list[UUID]


class Receipt(TypedDict):
    """What an erasure destroyed, and what remains. `finished_at` is null while a hold keeps some of it."""

    id: UUID
    target: str
    purpose: str | None
    erased: int
    cancelled_jobs: int
    stores: list[str]
    remaining: list[Remainder]
    created_at: datetime
    finished_at: datetime | None


def receipt(row: models.Receipt) -> Receipt:
    return shown("receipt", shaped(Receipt, row))


class Cleared(TypedDict):
    cleared: int


class Preview(TypedDict):
    """Of what the caller can see. `records` includes those named; `stale` and `messages` are kept, but not used."""

    records: list[UUID]
    stale: list[UUID]
    contexts: list[UUID]
    jobs: list[UUID]
    messages: list[UUID]
    holds: list[UUID]


class Hold(TypedDict):
    id: UUID
    handle: str | None
    purpose: str | None
    reason: str
    created_at: datetime


def _hold(hold: models.Hold) -> Hold:
    return shown("hold", shaped(Hold, hold, handle=handle_of(hold.owner)))


@loads("hold")
def _again(call: Call, ids: list[UUID]) -> Iterable[Hold]:
    return map(_hold, queries.visible_holds(call.actor).filter(id__in=ids))


@route("POST", "/previews")
def preview_removal(call: Call, body: NewPreview) -> Preview:
    """What a clear or an erasure would reach. It changes nothing."""
    reach, holding = queries.preview(call.actor, body, call.now)
    return {
        "records": sorted(ids_of(reach.removed)),
        "stale": sorted(ids_of(reach.records(reach.plan.stale))),
        "contexts": sorted(ids_of(reach.contexts)),
        "jobs": sorted(ids_of(reach.jobs)),
        "messages": sorted(ids_of(reach.messages)),
        "holds": [hold.id for hold in holding],
    }


@route("POST", "/records/{id}/clear")
def clear_record(call: Call, id: UUID) -> Record:
    """Take a record, and all that was drawn from it, out of recall. It can be restored."""
    return show.record(clear.clear_records(actor=call.actor, ids=[id], now=call.now)[0])


@route("POST", "/records/{id}/restore")
def restore_record(call: Call, id: UUID) -> Record:
    """Give a cleared record its earlier status, as a new version."""
    return show.record(clear.restore_records(actor=call.actor, ids=[id], now=call.now)[0])


@route("DELETE", "/records/{id}", 200, {202: Proposed})
def erase_record(call: Call, id: UUID, query: EraseOptions) -> Answer[Receipt | Proposed]:
    """Erase a record and all that was ever drawn from it. From an agent key, this is a proposal."""
    if query.propose and query.sources:
        raise Invalid("A proposal cannot cover the record's sources.", field="sources")
    if call.actor.is_agent or query.propose:
        return Answer(202, Proposed(proposal=erase.propose_erasure(actor=call.actor, record_id=id, now=call.now).id))
    return Answer(200, receipt(erase.erase_records(actor=call.actor, ids=[id], sources=query.sources, now=call.now)))


@route("POST", "/records/clear")
def clear_records(call: Call, body: Selection) -> Batch:
    """Clear several records, all or nothing."""
    return {"results": show.records(clear.clear_records(actor=call.actor, ids=body.records, now=call.now))}


@route("POST", "/records/restore")
def restore_records(call: Call, body: Selection) -> Batch:
    """Restore several records, all or nothing."""
    return {"results": show.records(clear.restore_records(actor=call.actor, ids=body.records, now=call.now))}


@route("POST", "/records/erase")
def erase_records(call: Call, body: ErasedSelection) -> Receipt:
    """Erase several records, all or nothing."""
    return receipt(erase.erase_records(actor=call.actor, ids=body.records, sources=body.sources, now=call.now))


@route("POST", "/scopes/{purpose}/clear")
def clear_scope(call: Call, purpose: str) -> Cleared:
    """Clear all of the person's memory for one purpose."""
    return {"cleared": clear.clear_scope(actor=call.actor, purpose=purpose, now=call.now)}


@route("POST", "/scopes/{purpose}/erase")
def erase_scope(call: Call, purpose: str) -> Receipt:
    """Erase all of the person's memory for one purpose."""
    return receipt(erase.erase_scope(actor=call.actor, purpose=purpose, now=call.now))


@route("POST", "/me/erase")
def erase_me(call: Call) -> Receipt:
    """Erase the person's memory for every purpose. Their account stays."""
    return receipt(erase.erase_me(actor=call.actor, now=call.now))


@route("DELETE", "/people/{handle}")
def delete_person(call: Call, handle: str) -> Receipt:
    """Erase a person, identity and all. Admins only."""
    return receipt(erase.delete_person(actor=call.actor, handle=handle, now=call.now))


@route("GET", "/receipts")
def list_receipts(call: Call, query: Paging) -> Listing[Receipt]:
    """The receipts of past erasures."""
    return listing_of(call, paginate(queries.visible_receipts(call.actor), query), receipt)


@route("GET", "/receipts/{id}")
@loads_by_id("receipt")
def get_receipt(call: Call, id: UUID) -> Receipt:
    """One receipt."""
    return receipt(queries.get_receipt(call.actor, id))


@route("GET", "/holds")
def list_holds(call: Call, query: Paging) -> Listing[Hold]:
    """The holds that cover the person or, for an admin, the tenant's."""
    return listing_of(call, paginate(queries.visible_holds(call.actor), query), _hold)


@route("POST", "/holds", 201)
def place_hold(call: Call, body: NewHold) -> Hold:
    """Keep erased and expired records from being destroyed. They still leave recall. Admins only."""
    return _hold(holds.place_hold(actor=call.actor, new=body, now=call.now))


@route("DELETE", "/holds/{id}", 204)
def lift_hold(call: Call, id: UUID) -> None:
    """Lift a hold, which finishes the erasures made under it. Admins only."""
    holds.lift_hold(actor=call.actor, hold_id=id, now=call.now)

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from accounts.errors import Invalid
from memoryapp import models
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.api.idempotency import loads, loads_by_id, shown
from memoryapp.api.routing import Answer, Call, Listing, handle_of, listing_of, router, shaped
from memoryapp.changes import finding
from memoryapp.common.paging import Paging, paginate
from memoryapp.common.sql import ids_of
from memoryapp.forgetting import apply_preview as applying
from memoryapp.forgetting import clear, erase, holds, previews, queries, restore, withheld
from memoryapp.forgetting.inputs import Choices, ErasedSelection, EraseOptions, NewHold, NewPreview, WithholdingFilter
from memoryapp.records import shapes as show
from memoryapp.records.api import Corrected, corrected
from memoryapp.records.inputs import Selection
from memoryapp.records.shapes import Batch, Proposed, Record

route = router("forgetting")


class Remainder(TypedDict):
    store: str
    why: str
    ids: list[str]


class Receipt(TypedDict):
    """What an erasure destroyed, and what remains. `finished_at` is null while a hold keeps some of it."""

    id: UUID
    target: str
    purpose: str | None
    erased: int
    sentences: int
    cancelled_jobs: int
    stores: list[str]
    remaining: list[Remainder]
    created_at: datetime
    finished_at: datetime | None


def receipt(row: models.Receipt) -> Receipt:
    return shown("receipt", shaped(Receipt, row))


class Cleared(TypedDict):
    cleared: int


class Sentence(TypedDict):
    """Words of a record that state the fact, with their offsets in its text. `basis` says how they were found."""

    id: UUID
    record: UUID
    purpose: str
    kind: str
    conversation: str | None
    start: int
    end: int
    text: str
    basis: str


class OfferedSentence(Sentence):
    """Taken only if it is named in `also`. `why` is other_purpose, protected or earlier_version."""

    why: str | None


class Preview(TypedDict):
    """Of what the caller can see. `records` go whole, `stale` ones go out of use, `messages` lose `sentences`."""

    id: UUID
    action: str
    records: list[UUID]
    stale: list[UUID]
    sentences: list[Sentence]
    offered: list[OfferedSentence]
    contexts: list[UUID]
    jobs: list[UUID]
    messages: list[UUID]
    holds: list[UUID]
    warnings: list[str]


class Applied(TypedDict):
    """An erasure gives its `receipt`, unless it listed nothing. A correction gives `corrected`, or its `proposal`."""

    receipt: Receipt | None
    cleared: int
    corrected: Corrected | None
    proposal: UUID | None


class Restored(TypedDict):
    restored: int


class Withholding(TypedDict):
    """Words that no model is given, since `because` was corrected, cleared or erased. `erased` ones are gone."""

    id: UUID
    record: UUID
    purpose: str
    kind: str
    conversation: str | None
    start: int
    end: int
    text: str | None
    cause: str
    basis: str
    because: UUID | None
    erased: bool
    created_at: datetime


def _place(record: models.Record) -> dict[str, object]:
    return {"record": record.id, "purpose": record.purpose, "kind": record.kind, "conversation": record.conversation}


def _preview(call: Call, row: models.Preview) -> Preview:
    view = previews.show_preview(call.actor, row)
    reach, listed = view.reach, [(s, _place(s.record) | {"id": s.id, "text": s.text}) for s in view.sentences]
    data = Preview(
        id=row.id,
        action=row.action,
        records=sorted(ids_of(view.records)),
        stale=sorted(ids_of(reach.records(reach.plan.stale))),
        sentences=[shaped(Sentence, s.match, **fields) for s, fields in listed if not s.offered],
        offered=[shaped(OfferedSentence, s.match, why=s.offered, **fields) for s, fields in listed if s.offered],
        contexts=sorted(ids_of(reach.contexts)),
        jobs=sorted(ids_of(reach.jobs)),
        messages=sorted(ids_of(view.messages)),
        holds=[hold.id for hold in view.holds],
        warnings=[] if view.listed.judged else [finding.UNJUDGED],
    )
    return shown("preview", data)


def _withholding(row: models.Withholding) -> Withholding:
    note_all_shown(Read.RECORDS, [row.record])
    text = None if row.erased else row.record.current.text[row.start : row.end]
    return shaped(Withholding, row, text=text, because=row.because_id, **_place(row.record))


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
    """What a correction, a clear or an erasure would reach. It changes no memory, and can be applied for 24 hours."""
    return _preview(call, previews.make_preview(actor=call.actor, request=body, now=call.now))


@route("GET", "/previews/{id}")
@loads_by_id("preview")
def get_preview(call: Call, id: UUID) -> Preview:
    """A preview, less what has changed since."""
    return _preview(call, previews.get_preview(call.actor, id, call.now))


@route("POST", "/previews/{id}/apply")
def apply_preview(call: Call, id: UUID, body: Choices) -> Applied:
    """Do exactly what a preview listed. An erasure destroys the listed sentences too."""
    done = applying.apply_preview(actor=call.actor, preview_id=id, choices=body, now=call.now)
    proposal = done.corrected and done.corrected.proposal
    return Applied(
        receipt=receipt(done.preview.receipt) if done.preview.receipt else None,
        cleared=done.cleared,
        corrected=corrected(done.corrected) if done.corrected and not proposal else None,
        proposal=proposal.id if proposal else None,
    )


@route("GET", "/withholdings")
def list_withholdings(call: Call, query: WithholdingFilter) -> Listing[Withholding]:
    """The sentences of the person's memory that no model is given, and why."""
    return listing_of(call, paginate(withheld.filter_withholdings(call.actor, query), query), _withholding)


@route("POST", "/withholdings/{id}/undo")
def undo_withholding(call: Call, id: UUID) -> Record:
    """Let models be given a sentence again. The answer is its record."""
    return show.record(withheld.give_back(actor=call.actor, withholding_id=id, now=call.now))


@route("POST", "/scopes/{purpose}/restore")
def restore_scope(call: Call, purpose: str) -> Restored:
    """Undo clearing a purpose. What had been cleared on its own stays so."""
    return {"restored": restore.restore_scope(actor=call.actor, purpose=purpose, now=call.now)}


@route("POST", "/records/{id}/clear")
def clear_record(call: Call, id: UUID) -> Record:
    """Take a record, and all that was drawn from it, out of recall. It can be restored."""
    return show.record(clear.clear_records(actor=call.actor, ids=[id], now=call.now)[0])


@route("POST", "/records/{id}/restore")
def restore_record(call: Call, id: UUID) -> Record:
    """Give a cleared record its earlier status, as a new version."""
    return show.record(restore.restore_records(actor=call.actor, ids=[id], now=call.now)[0])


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
    return {"results": show.records(restore.restore_records(actor=call.actor, ids=body.records, now=call.now))}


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

from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.access import browsing
from memoryapp.api.idempotency import Fixed, shown_with
from memoryapp.api.routing import Answer, Call, Listing, listing, router
from memoryapp.changes import finding
from memoryapp.changes.finding import Question
from memoryapp.changes.plan import Cause, Reach, plan_change
from memoryapp.common.paging import Paging
from memoryapp.common.sql import ids_of
from memoryapp.records import correct, organise, queries, remember
from memoryapp.records import shapes as show
from memoryapp.records.as_of import AsOf, memory_as_of
from memoryapp.records.commit import Saved
from memoryapp.records.inputs import Correction, NewRecord, NewRecords, OrganisedSelection, RecordChange, RecordFilter
from memoryapp.records.shapes import Batch, Proposed, Record, Revision

route = router("records")


class Corrected(TypedDict):
    """`withheld` counts the turns and other records that stated the old words: see GET /withholdings?because=."""

    record: Record
    invalidated: int
    cancelled_jobs: int
    outdated_contexts: int
    withheld: int
    warnings: list[str]


class Impact(TypedDict):
    records: list[UUID]
    messages: list[UUID]
    contexts: list[UUID]
    jobs: list[UUID]


@route("POST", "/records", 201, {200: Record})
def create_record(call: Call, body: NewRecord) -> Answer[Record]:
    """Remember something.

    200 returns a duplicate that existed already, or the new revision of a state or reference with the same key.
    With `replace`, 200 returns the record that holds the key, and `proposal` names a correction of it that waits.
    """
    result = remember.remember(actor=call.actor, new=body, now=call.now)
    record = show.record(result.record)
    if result.proposal:
        record = shown_with(record, proposal=result.proposal.id)
    return Answer(201 if result.created else 200, record)


@route("POST", "/records/batch", 201)
def create_records(call: Call, body: NewRecords) -> Batch:
    """Remember up to 1,000 things, all or nothing."""
    results = remember.remember_all(actor=call.actor, records=body.records, now=call.now)
    return {"results": show.records([result.record for result in results])}


@route("POST", "/records/organise", 204)
def organise_records(call: Call, body: OrganisedSelection) -> None:
    """Pin, unpin, tag or untag several records, all or nothing."""
    change = RecordChange(pinned=body.pinned, tags=body.add_tags)
    organise.organise_records(actor=call.actor, ids=body.records, change=change, now=call.now, untag=body.remove_tags)


@route("GET", "/records")
def list_records(call: Call, query: RecordFilter) -> Listing[Record]:
    """Look through the records. To feed a model, make a context instead."""
    return listing(call, queries.list_records(call.actor, query, call.now).map(show.records))


@route("GET", "/as-of")
def get_memory_as_of(call: Call, query: AsOf) -> Listing[Record]:
    """The person's memories as they read at an earlier time, less what has been erased. Not for agent keys."""
    return listing(call, memory_as_of(call.actor, query).map(show.as_they_were))


@route("GET", "/records/{id}")
def get_record(call: Call, id: UUID) -> Record:
    """One record."""
    return show.record(browsing.get_record(call.actor, id, call.now))


@route("PATCH", "/records/{id}")
def change_record(call: Call, id: UUID, body: RecordChange) -> Record:
    """Pin or tag a record, or set its readers. This makes no new version."""
    return show.record(organise.change_record(actor=call.actor, record_id=id, change=body, now=call.now))


@route("GET", "/records/{id}/history")
def get_history(call: Call, id: UUID, query: Paging) -> Listing[Revision]:
    """A record's versions, oldest first."""
    record = browsing.get_record(call.actor, id, call.now)
    return listing(call, queries.history(call.actor, record, query).map(lambda rows: show.revisions(record, rows)))


@route("GET", "/records/{id}/impact")
def get_impact(call: Call, id: UUID) -> Impact:
    """What a change to this record would reach, of what the caller can see."""
    record = browsing.get_record(call.actor, id, call.now)
    found = finding.find(record.scope, Question.about(Cause.CORRECTED, [record]))
    reach = Reach(call.actor, plan_change(Cause.CORRECTED, [id], found.matches))
    return {
        "records": sorted(ids_of(reach.records(reach.plan.dependents | reach.plan.withheld)) - ids_of(reach.messages)),
        "messages": sorted(ids_of(reach.messages)),
        "contexts": sorted(ids_of(reach.contexts)),
        "jobs": sorted(ids_of(reach.jobs)),
    }


@route("POST", "/records/{id}/corrections", 201, {202: Proposed})
def correct_record(call: Call, id: UUID, body: Correction) -> Answer[Corrected | Proposed]:
    """Correct a record.

    Once this returns 201, no context carries the old version or anything drawn from it.
    """
    result = correct.correct_record(actor=call.actor, record_id=id, correction=body, now=call.now)
    if result.proposal:
        return Answer(202, Proposed(proposal=result.proposal.id))
    return Answer(201, corrected(result))


def corrected(result: Saved) -> Corrected:
    counts = result.counts
    return Corrected(
        record=show.record(result.record),
        invalidated=counts.stale,
        cancelled_jobs=counts.jobs,
        outdated_contexts=counts.contexts,
        withheld=counts.places,
        warnings=[] if counts.judged else [Fixed(finding.UNJUDGED)],
    )

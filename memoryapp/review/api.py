from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, Listing, handle_of, listing, router, shaped
from memoryapp.records.queries import Links, links
from memoryapp.records.shapes import RecordSource, Words, words
from memoryapp.review import decide, reading
from memoryapp.review.inputs import Approval, Decisions, ProposalFilter
from memoryapp.review.queries import ProposalView

route = router("proposals")


class Obstacle(TypedDict):
    """What approving would be refused with."""

    code: str
    detail: str


class Proposal(TypedDict):
    """A creation has no `old` and an erasure no `proposed`. A reviewer gets a person's words only while it waits."""

    id: UUID
    action: str
    status: str
    record: UUID
    kind: str
    base_version: int
    preview: UUID | None
    old: Words | None
    proposed: Words | None
    reason: str | None
    source: RecordSource | None
    purpose: str
    scope: str
    owner: str | None
    readers: list[str]
    flags: list[str]
    judge_score: float | None
    review_by: str
    proposer: str | None
    proposer_key: UUID | None
    can_approve: bool
    obstacle: Obstacle | None
    created_at: datetime
    decided_at: datetime | None


class Decision(TypedDict):
    """`receipt` is set for an approved erasure."""

    id: UUID
    action: str
    status: str
    record: UUID
    receipt: UUID | None


class Decided(TypedDict):
    results: list[Decision]


def _proposal(view: ProposalView, found: Links) -> Proposal:
    proposal, record = view.proposal, view.proposal.record
    old, proposed = (words(revision, found) if revision else None for revision in (view.old, view.new))
    about = proposed or old
    return shaped(
        Proposal,
        proposal,
        record=record.id,
        kind=record.kind,
        preview=proposal.preview_id,
        old=old,
        proposed=proposed,
        reason=view.new.reason if view.new else None,
        source=about["source"] if about else None,
        purpose=record.purpose,
        scope="shared" if record.shared else "personal",
        owner=handle_of(record.owner),
        readers=found.readers[record.id],
        flags=view.flags,
        judge_score=view.new.judge_score if view.new else None,
        proposer=handle_of(proposal.proposer),
        proposer_key=proposal.proposer_key_id,
        can_approve=view.can_approve,
        obstacle=shaped(Obstacle, view.obstacle) if view.obstacle else None,
    )


def _proposals(views: Sequence[ProposalView]) -> list[Proposal]:
    found = links([(view.proposal.record, revision) for view in views for revision in (view.old, view.new) if revision])
    return [_proposal(view, found) for view in views]


def _decision(decided: decide.Decided) -> Decision:
    receipt = decided.receipt.id if decided.receipt else None
    return shaped(Decision, decided.proposal, record=decided.proposal.record_id, receipt=receipt)


@route("GET", "/proposals")
def list_proposals(call: Call, query: ProposalFilter) -> Listing[Proposal]:
    """The review queue: by default, the proposals that are pending."""
    return listing(call, reading.open_proposals(actor=call.actor, filters=query, now=call.now).map(_proposals))


@route("POST", "/proposals/approve")
def approve_proposals(call: Call, body: Decisions) -> Decided:
    """Approve up to 1,000 proposals, all or nothing. A refusal names the one at fault in `proposal`."""
    decided = decide.approve_all(actor=call.actor, ids=body.proposals, now=call.now)
    return {"results": list(map(_decision, decided))}


@route("POST", "/proposals/reject")
def reject_proposals(call: Call, body: Decisions) -> Decided:
    """Reject up to 1,000 proposals, all or nothing."""
    decided = decide.reject_all(actor=call.actor, ids=body.proposals, now=call.now)
    return {"results": list(map(_decision, decided))}


@route("GET", "/proposals/{id}")
def get_proposal(call: Call, id: UUID) -> Proposal:
    """One proposal."""
    return _proposals([reading.open_proposal(actor=call.actor, proposal_id=id, now=call.now)])[0]


@route("POST", "/proposals/{id}/approve")
def approve_proposal(call: Call, id: UUID, body: Approval) -> Decision:
    """Approve a proposal, as it is or edited.

    Versions, sources and pauses are checked again, so a late approval is 409 and undoes nothing.
    """
    return _decision(decide.approve(actor=call.actor, proposal_id=id, approval=body, now=call.now))


@route("POST", "/proposals/{id}/reject")
def reject_proposal(call: Call, id: UUID) -> Decision:
    """Reject a proposal, or withdraw one's own."""
    return _decision(decide.reject(actor=call.actor, proposal_id=id, now=call.now))

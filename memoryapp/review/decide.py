"""Deciding on proposals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from accounts.locks import lock_handle, writing
from memoryapp.activity import log as activity
from memoryapp.common.choices import SHARED_KINDS, Change, ProposalAction, ProposalStatus, Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting import clear, erase
from memoryapp.models import Proposal, Receipt, Recipe, Record, Revision, Scope
from memoryapp.records import guards, prepare, store
from memoryapp.records.correct import apply_correction
from memoryapp.records.remember import current_for_key
from memoryapp.records.store import Draft
from memoryapp.review import queries
from memoryapp.review.blockers import edges_of, not_pending, obstacles, proposed_revision
from memoryapp.review.inputs import Approval
from memoryapp.scopes.locks import lock_purposes
from memoryapp.search import embedder
from memoryapp.text.secrets import refuse_secrets
from memoryapp.webhooks import events


@dataclass(frozen=True)
class Decided:
    """The proposal with its new status, and for an approved erasure the receipt."""

    proposal: Proposal
    receipt: Receipt | None = None


def approve(*, actor: Actor, proposal_id: UUID, approval: Approval, now: datetime) -> Decided:
    """Put a proposal into effect, as it is or edited, if all that it was made against still stands."""
    seen = queries.find_proposal(actor, proposal_id)
    _require_decider(actor, seen)
    if seen.action == ProposalAction.ERASE and (edited := _edits(approval, None)):
        field = next(iter(edited))
        raise Invalid(f"{field}: A proposal to erase has nothing to edit.", field=field)
    refuse_secrets(approval.given())
    text = approval.text or (seen.revision.text if seen.revision else None)
    vector = embedder.embed([text])[0] if text else None
    with _locked(actor, [seen]):
        approved = _approve(actor, queries.find_proposal(actor, proposal_id), approval, vector, now)
        return _with_erasures(actor, [approved], now)[0]


def reject(*, actor: Actor, proposal_id: UUID, now: datetime) -> Decided:
    """Turn a proposal down or, for whoever made it, withdraw it."""
    with _locked(actor, [queries.find_proposal(actor, proposal_id)]):
        return _reject(actor, queries.find_proposal(actor, proposal_id), now)


def approve_all(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Decided]:
    """Approve all of them or none: the oldest first, and erasures last."""
    seen = _find_all(actor, ids)
    approved = []
    with _locked(actor, seen):
        for each in sorted(
            seen, key=lambda each: (each.action == ProposalAction.ERASE, each.created_at, each.record.position)
        ):
            with _blaming(each.id):
                approved.append(_approve(actor, queries.find_proposal(actor, each.id), Approval(), None, now))
        decided = {each.proposal.id: each for each in _with_erasures(actor, approved, now)}
    return [decided[each.id] for each in seen]


def reject_all(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Decided]:
    decided = []
    with _locked(actor, _find_all(actor, ids)):
        for proposal in _find_all(actor, ids):
            with _blaming(proposal.id):
                decided.append(_reject(actor, proposal, now))
    return decided


def _find_all(actor: Actor, ids: Sequence[UUID]) -> list[Proposal]:
    found = {each.id: each for each in queries.visible_proposals(actor).filter(id__in=in_ids(ids))}
    if missing := [each for each in ids if each not in found]:
        with _blaming(missing[0]):
            raise NotFound("proposal")
    return [found[each] for each in dict.fromkeys(ids)]


@contextmanager
def _blaming(proposal_id: UUID) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.detail = f"Proposal {proposal_id}: {problem.detail} None was decided."
        problem.field = "proposals"
        problem.extra["proposal"] = str(proposal_id)
        raise


@contextmanager
def _locked(actor: Actor, seen: Sequence[Proposal]) -> Iterator[None]:
    """The locks of every scope concerned, in the order that all writers keep: purposes, then people."""
    records = [proposal.record for proposal in seen]
    shared = {record.purpose for record in records if record.shared}
    with writing():
        lock_purposes(actor.tenant_id, {record.purpose: record.purpose in shared for record in records})
        for handle in sorted({record.owner.handle for record in records if record.owner}):
            lock_handle(actor.tenant_id, handle)
        yield


def _require_decider(actor: Actor, proposal: Proposal) -> None:
    if not queries.is_decider(actor, proposal):
        raise Forbidden("Only a reviewer can approve this. You can still reject it.")


def _settle(actor: Actor, proposal: Proposal, status: str, now: datetime) -> None:
    proposal.status, proposal.decided_by_id, proposal.decided_at = status, actor.person_id, now
    proposal.save(update_fields=["status", "decided_by", "decided_at"])
    activity.log(actor, f"proposal.{status}", proposal.record, now, subject=proposal.id)
    events.announce("proposal.decided", proposal.record, [proposal.id], now, action=proposal.action, status=status)


def _reject(actor: Actor, proposal: Proposal, now: datetime) -> Decided:
    if problem := not_pending(proposal):
        raise problem
    if proposal.action == ProposalAction.CREATE and proposal.record.status == Status.PROPOSED:
        store.change(proposal.record, now, status=Status.REJECTED)
    _settle(actor, proposal, ProposalStatus.REJECTED, now)
    return Decided(proposal)


def _with_erasures(actor: Actor, approved: Sequence[Proposal], now: datetime) -> list[Decided]:
    """Carry out the erasures together, each scope's under one receipt, since one can take another's record with it."""
    doomed: dict[Scope, dict[UUID, Record]] = defaultdict(dict)
    for proposal in approved:
        if proposal.action == ProposalAction.ERASE:
            doomed[proposal.record.scope][proposal.record_id] = proposal.record
    # Erasing a shared record reaches into people's scopes, and never the other way round.
    scopes = sorted(doomed, key=lambda scope: scope.owner_id is None)
    receipts = {scope: erase.erase_locked(actor, scope, list(doomed[scope].values()), now) for scope in scopes}
    return [
        Decided(each, receipts[each.record.scope] if each.action == ProposalAction.ERASE else None) for each in approved
    ]


def _approve(actor: Actor, proposal: Proposal, approval: Approval, vector: bytes | None, now: datetime) -> Proposal:
    """Check and settle it. A creation or correction takes effect here, an erasure in `_with_erasures`."""
    _require_decider(actor, proposal)
    if problem := obstacles(actor, [proposal], now).get(proposal.id):
        raise problem
    record, proposed = proposal.record, proposed_revision(proposal)
    _settle(actor, proposal, ProposalStatus.APPROVED, now)
    if proposed is None:
        return proposal
    edits = _edits(approval, proposed)
    revision = _edited(actor, proposed, edits, approval.reason, now) if edits else proposed
    draft = Draft(record, revision, [edge.parent for edge in edges_of([proposed])[proposed.id]], vector=vector)
    # What people type into their own memory is theirs to say, whatever they once removed.
    if not ("text" in edits and record.owner_id == actor.person_id):
        guards.refuse_removed(Draft(record, revision if "text" in edits else proposed, draft.parents))
    if proposal.action == ProposalAction.CORRECT:
        _correct(actor, proposal, draft, proposed, now)
    else:
        _activate(actor, record.scope, draft, now)
    if proposal.action == ProposalAction.CORRECT or edits:
        proposal.revision = draft.revision
        proposal.save(update_fields=["revision"])
    return proposal


def _edits(approval: Approval, proposed: Revision | None) -> dict[str, object]:
    """What the approval changes. A form that sends the proposed words back changes nothing."""
    given = approval.model_dump(include={"text", "qualifications"}, exclude_none=True)
    return {name: value for name, value in given.items() if value != getattr(proposed, name, None)}


def _edited(actor: Actor, proposed: Revision, edits: dict[str, object], reason: str | None, now: datetime) -> Revision:
    """The source stays the proposer's. The flags are about the proposed text, and go when it does."""
    flags = [] if "text" in edits else proposed.flags
    fields = prepare.content_of(proposed) | edits | {"flags": flags, "reason": reason or proposed.reason}
    return prepare.new_revision(actor, Change.EDITED, now, **fields)


def _activate(actor: Actor, scope: Scope, draft: Draft, now: datetime) -> None:
    record = draft.record
    standing = current_for_key(actor, draft) if record.kind in SHARED_KINDS else None
    if standing and standing.status != Status.CLEARED:
        prepare.check_order(standing, draft.revision)
        clear.clear_locked(actor, scope, [standing], now, remember=False)
    if draft.revision.id == record.head_id:
        store.change(record, now, status=Status.ACTIVE)
        return
    store.add_version(scope, draft, Status.ACTIVE, now)
    # A summary that someone has reworded is theirs, and a rebuild must not write over it.
    Recipe.objects.filter(record=record).delete()


def _correct(actor: Actor, proposal: Proposal, draft: Draft, proposed: Revision, now: datetime) -> None:
    record, old = draft.record, draft.record.current
    moved = (proposed.key, proposed.applies_to) != (old.key, old.applies_to)
    if record.kind in SHARED_KINDS and moved and current_for_key(actor, draft):
        raise Conflict("Another record has taken this key and subject since.", code="key_taken")
    # The draft's row makes way for the version, so that the words are stored once.
    Proposal.objects.filter(id=proposal.id).update(revision=None)
    Revision.objects.filter(id=proposed.id).delete()
    draft.revision.created_at = now
    apply_correction(actor, record.scope, draft, now)

"""Deciding on proposals."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid, NotFound, Problem
from memoryapp.activity import log as activity
from memoryapp.changes import finding
from memoryapp.changes.finding import Found, Question
from memoryapp.changes.matches import Match
from memoryapp.changes.plan import Cause
from memoryapp.common.choices import Change, ProposalAction, ProposalStatus, Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting import clear, erase, previews
from memoryapp.forgetting.apply_preview import apply_preview
from memoryapp.forgetting.inputs import Choices
from memoryapp.ledger import rows as ledger_rows
from memoryapp.models import Proposal, Receipt, Revision, Scope
from memoryapp.records import guards
from memoryapp.records.commit import commit, question_of, set_status
from memoryapp.records.draft import Draft, content_of, new_revision
from memoryapp.review import batches, queries
from memoryapp.review.blockers import edges_of, not_pending, obstacles, proposed_revision
from memoryapp.review.inputs import Approval
from memoryapp.scopes.locks import locked_people
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder
from memoryapp.slices import changes, steps
from memoryapp.slices.steps import Asker, Step, pieces
from memoryapp.text.secrets import refuse_secrets
from memoryapp.webhooks import events

# A decision takes about as long as erasing this many records.
ROWS_A_DECISION = 50
_PROPOSALS = Proposal.objects.select_related("record__head", "record__scope", "record__owner", "revision")


@dataclass(frozen=True)
class Decided:
    """The proposal with its new status, and for an approved erasure the receipt."""

    proposal: Proposal
    receipt: Receipt | None = None


def approve(
    *, actor: Actor, proposal_id: UUID, approval: Approval, now: datetime, choices: Choices | None = None
) -> Decided:
    """Put a proposal into effect, as it is or edited, if all that it was made against still stands."""
    seen = queries.find_proposal(actor, proposal_id)
    _require_decider(actor, seen)
    if seen.action == ProposalAction.ERASE and (edited := _edits(approval, None)):
        field = next(iter(edited))
        raise Invalid(f"{field}: A proposal to erase has nothing to edit.", field=field)
    refuse_secrets(approval.given())
    text = approval.text or (seen.revision.text if seen.revision else None)
    vector = embedder.embed([text])[0] if text else None
    found, doomed = _find_ahead(seen, approval), _find_doomed([seen])
    with _locked(actor, [seen]):
        approved = _approve(actor, queries.find_proposal(actor, proposal_id), approval, vector, found, now)
        return _with_erasures(actor, [approved], doomed, now, choices)[0]


def reject(*, actor: Actor, proposal_id: UUID, now: datetime) -> Decided:
    """Turn a proposal down or, for whoever made it, withdraw it."""
    with _locked(actor, [queries.find_proposal(actor, proposal_id)]):
        return _reject(actor, queries.find_proposal(actor, proposal_id), now)


def approve_all(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Decided]:
    """Approve all of them or none: the oldest first, and erasures last."""
    seen = _find_all(actor, ids)
    finds, doomed = {each.id: _find_ahead(each, Approval()) for each in seen}, _find_doomed(seen)
    sliced = changes.is_large(len(seen) * ROWS_A_DECISION) and batches.are_independent(seen, finds)
    approved = []
    with _locked(actor, seen):
        if sliced:
            return _approve_in_slices(actor, _find_all(actor, ids), finds, now)
        for each in sorted(seen, key=_turn):
            with blaming(each.id):
                approved.append(
                    _approve(actor, queries.find_proposal(actor, each.id), Approval(), None, finds[each.id], now)
                )
        decided = {each.proposal.id: each for each in _with_erasures(actor, approved, doomed, now)}
    return [decided[each.id] for each in seen]


def _turn(proposal: Proposal) -> tuple[bool, datetime, int]:
    return proposal.action == ProposalAction.ERASE, proposal.created_at, proposal.record.position


def _approve_in_slices(
    actor: Actor, proposals: Sequence[Proposal], finds: Mapping[UUID, Found | None], now: datetime
) -> list[Decided]:
    refusals, ordered = batches.refusals(actor, proposals, now), sorted(proposals, key=_turn)
    for proposal in ordered:
        with blaming(proposal.id):
            _require_decider(actor, proposal)
            if proposal.id in refusals:
                raise refusals[proposal.id]
    searched = {key: Searched.model_validate(found, from_attributes=True) for key, found in finds.items() if found}
    return _begin(actor, ordered, proposals, ProposalStatus.APPROVED, searched, now)


def reject_all(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Decided]:
    with _locked(actor, _find_all(actor, ids)):
        proposals = _find_all(actor, ids)
        for proposal in proposals:
            if problem := not_pending(proposal):
                with blaming(proposal.id):
                    raise problem
        if changes.is_large(len(proposals) * ROWS_A_DECISION):
            return _begin(actor, proposals, proposals, ProposalStatus.REJECTED, {}, now)
        return [_reject(actor, proposal, now) for proposal in proposals]


class Searched(BaseModel):
    """What was found for a correction before the locks were taken, as it is stored."""

    counter: int
    matches: list[Match]
    returning: list[int]
    judged: bool


class Decide(Step, name="decide"):
    asker: Asker
    status: ProposalStatus
    proposals: list[UUID]
    searched: dict[UUID, Searched]
    now: datetime

    def write(self) -> None:
        actor = self.asker.actor()
        for proposal_id in self.proposals:
            # Each is read after the one before was written, which may have withheld a sentence of its record.
            proposal = _PROPOSALS.get(id=proposal_id)
            if self.status == ProposalStatus.REJECTED:
                _reject(actor, proposal, self.now)
                continue
            searched = self.searched.get(proposal_id)
            found = Found(_question(proposal, Approval()), **dict(searched)) if searched else None
            _put_into_effect(actor, proposal, Approval(), None, found, self.now)


def _begin(
    actor: Actor,
    ordered: Sequence[Proposal],
    as_asked: Sequence[Proposal],
    status: ProposalStatus,
    searched: Mapping[UUID, Searched],
    now: datetime,
) -> list[Decided]:
    asker, decisions = Asker.of(actor), []
    for ids in pieces([proposal.id for proposal in ordered], steps.SIZE // ROWS_A_DECISION):
        theirs = {proposal_id: searched[proposal_id] for proposal_id in ids if proposal_id in searched}
        decisions.append(Decide(asker=asker, status=status, proposals=ids, searched=theirs, now=now))
    changes.begin({proposal.record.scope for proposal in ordered}, decisions, now)
    for proposal in ordered:
        proposal.status, proposal.decided_by_id, proposal.decided_at = status, actor.person_id, now
    return [Decided(proposal) for proposal in as_asked]


def _find_all(actor: Actor, ids: Sequence[UUID]) -> list[Proposal]:
    found = {each.id: each for each in queries.visible_proposals(actor).filter(id__in=in_ids(ids))}
    if missing := [each for each in ids if each not in found]:
        with blaming(missing[0]):
            raise NotFound("proposal")
    return [found[each] for each in dict.fromkeys(ids)]


@contextmanager
def blaming(proposal_id: UUID) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.detail = f"Proposal {proposal_id}: {problem.detail} None was decided."
        problem.field = "proposals"
        problem.extra["proposal"] = str(proposal_id)
        raise


def _locked(actor: Actor, seen: Sequence[Proposal]) -> AbstractContextManager[object]:
    records = [proposal.record for proposal in seen]
    shared = {record.purpose for record in records if record.shared}
    exclusive = {record.purpose: record.purpose in shared for record in records}
    return locked_people(actor.tenant_id, exclusive, {record.owner.handle for record in records if record.owner})


def _require_decider(actor: Actor, proposal: Proposal) -> None:
    if not queries.is_decider(actor, proposal):
        raise Forbidden("Only a reviewer can approve this. You can still reject it.")


def _settle(actor: Actor, proposal: Proposal, status: str, now: datetime) -> None:
    proposal.status, proposal.decided_by_id, proposal.decided_at = status, actor.person_id, now
    proposal.save(update_fields=["status", "decided_by", "decided_at"])
    decision = {"status": status, "decided_by_id": actor.person_id, "decided_at": now}
    ledger_rows.note_set(actor.tenant_id, Proposal, [proposal.id], now, **decision)
    activity.log(actor, f"proposal.{status}", proposal.record, now, subject=proposal.id)
    events.announce("proposal.decided", proposal.record, [proposal.id], now, action=proposal.action, status=status)


def _reject(actor: Actor, proposal: Proposal, now: datetime) -> Decided:
    if problem := not_pending(proposal):
        raise problem
    record = proposal.record
    if proposal.action == ProposalAction.CREATE and (record.status, record.version) == (
        Status.PROPOSED,
        proposal.base_version,
    ):
        set_status(proposal.record, Status.REJECTED, now)
    if proposal.preview:
        previews.give_back_requested(proposal.preview, proposal.record.scope, now)
    _settle(actor, proposal, ProposalStatus.REJECTED, now)
    return Decided(proposal)


def _find_ahead(proposal: Proposal, approval: Approval) -> Found | None:
    """Find, before the locks are taken, where the words that a proposal would correct are stated."""
    if proposal.action != ProposalAction.CORRECT or not proposal.revision or not_pending(proposal):
        return None
    return finding.find(proposal.record.scope, _question(proposal, approval))


def _question(proposal: Proposal, approval: Approval) -> Question:
    assert proposal.revision
    revision = copy.copy(proposal.revision)
    revision.text = approval.text or revision.text
    parents = [link.parent for link in edges_of([revision])[revision.id]]
    return question_of(Draft(proposal.record, revision, parents))


def _find_doomed(proposals: Sequence[Proposal]) -> dict[UUID, Found]:
    plain = (each.record for each in proposals if each.action == ProposalAction.ERASE and not each.preview_id)
    return finding.find_in_each_scope(Cause.ERASED, plain)


def _with_erasures(
    actor: Actor,
    approved: Sequence[Proposal],
    ahead: Mapping[UUID, Found],
    now: datetime,
    choices: Choices | None = None,
) -> list[Decided]:
    """Carry out the erasures together, each scope's under one receipt, since one can take another's record with it."""
    doomed: dict[Scope, dict[UUID, Proposal]] = defaultdict(dict)
    receipts: dict[UUID, Receipt | None] = {}
    for proposal in approved:
        if proposal.preview_id:
            applied = apply_preview(actor=actor, preview_id=proposal.preview_id, choices=choices or Choices(), now=now)
            receipts[proposal.id] = applied.preview.receipt
        elif proposal.action == ProposalAction.ERASE:
            doomed[proposal.record.scope][proposal.id] = proposal
    # Erasing a shared record reaches into people's scopes, and never the other way round.
    for scope in sorted(doomed, key=lambda scope: scope.owner_id is None):
        records = list({proposal.record for proposal in doomed[scope].values()})
        receipts |= dict.fromkeys(doomed[scope], erase.erase_locked(actor, {scope: records}, ahead, now))
    return [Decided(proposal, receipts.get(proposal.id)) for proposal in approved]


def _approve(
    actor: Actor, proposal: Proposal, approval: Approval, vector: bytes | None, found: Found | None, now: datetime
) -> Proposal:
    """Check and settle it. A creation or correction takes effect here, an erasure in `_with_erasures`."""
    _require_decider(actor, proposal)
    if problem := obstacles(actor, [proposal], now).get(proposal.id):
        raise problem
    return _put_into_effect(actor, proposal, approval, vector, found, now)


def _put_into_effect(
    actor: Actor, proposal: Proposal, approval: Approval, vector: bytes | None, found: Found | None, now: datetime
) -> Proposal:
    record, proposed = proposal.record, proposed_revision(proposal)
    _settle(actor, proposal, ProposalStatus.APPROVED, now)
    if proposed is None:
        return proposal
    edits = _edits(approval, proposed)
    revision = _edited(actor, proposed, edits, approval.reason, now) if edits else proposed
    draft = Draft(
        record, revision, [edge.parent for edge in edges_of([proposed])[proposed.id]], vector=vector, found=found
    )
    # What people type into their own memory is theirs to say, whatever they once removed. A slice was checked.
    if not (changes.is_inside() or ("text" in edits and record.owner_id == actor.person_id)):
        guards.refuse_removed(Draft(record, revision if "text" in edits else proposed, draft.parents))
    pair = find_scopes(record.tenant_id, record.owner, record.purpose)
    if proposal.action == ProposalAction.CORRECT:
        # The proposed row makes way for the version, so that the words are stored once.
        Proposal.objects.filter(id=proposal.id).update(revision=None)
        Revision.objects.filter(id=proposed.id).delete()
        revision.created_at = now
    elif (holder := guards.current_for_key(actor, draft)) and holder.status != Status.CLEARED:
        guards.check_order(holder, revision)
        clear.clear_locked(actor, record.scope, [holder], now, Cause.DROPPED)
    if revision.id == record.head_id:
        set_status(record, Status.ACTIVE, now)
    else:
        commit(actor, pair, [draft], now)
    if proposal.action == ProposalAction.CORRECT or edits:
        proposal.revision = draft.revision
        proposal.save(update_fields=["revision"])
    if proposal.action == ProposalAction.CREATE and edits:
        # What a reviewer took out was never a memory, and must not be readable as an earlier version of one.
        record.revisions.filter(version__lt=record.version).delete()
    return proposal


def _edits(approval: Approval, proposed: Revision | None) -> dict[str, object]:
    """Return the fields that an approval changes. Sending the proposed words back changes none."""
    given = approval.model_dump(include={"text", "qualifications"}, exclude_none=True)
    return {name: value for name, value in given.items() if value != getattr(proposed, name, None)}


def _edited(actor: Actor, proposed: Revision, edits: dict[str, object], reason: str | None, now: datetime) -> Revision:
    """Apply the edits. The source stays the proposer's. The flags go if the text that they are about does."""
    unflagged: dict[str, object] = {"flags": [], "judge_score": None} if "text" in edits else {}
    fields = content_of(proposed) | edits | unflagged | {"reason": reason or proposed.reason}
    return new_revision(actor, Change.EDITED, now, context_id=proposed.context_id, **fields)

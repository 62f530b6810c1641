"""Putting writes in the review queue."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import F, Q

from accounts.actor import Actor
from memoryapp.common.choices import ProposalAction, ProposalStatus
from memoryapp.ledger import rows as ledger_rows
from memoryapp.models import Proposal, Record, Revision, Scope
from memoryapp.records.draft import PLAIN_FIELDS, Draft
from memoryapp.scopes.queries import ScopePair
from memoryapp.webhooks.events import announce


def new_proposal(
    actor: Actor, pair: ScopePair, record: Record, action: str, revision: Revision | None, now: datetime
) -> Proposal:
    """Make an unsaved proposal. Its reviewer is fixed now, so a later change of setting opens nobody's words."""
    return Proposal(
        record=record,
        action=action,
        base_version=record.version,
        revision=revision,
        review_by="reviewers" if record.shared else pair.settings.review_by,
        epoch=pair.scope(shared=record.shared).epoch,
        proposer_id=actor.person_id,
        proposer_key_id=actor.key_id,
        created_at=now,
    )


def propose(whose: Scope | Record, proposals: Sequence[Proposal], now: datetime) -> None:
    """Save new proposals of one scope and one action, and announce them."""
    if proposals:
        Proposal.objects.bulk_create(proposals)
        announce("proposal.created", whose, [each.id for each in proposals], now, action=proposals[0].action)


def repeated_by(actor: Actor, draft: Draft) -> Proposal | None:
    """Return the actor's waiting correction that a caller's draft repeats, so that a retry proposes nothing twice."""
    record = draft.record
    if draft.request is None or draft.parents:
        return None
    waiting = record.proposals.filter(
        action=ProposalAction.CORRECT,
        status=ProposalStatus.PENDING,
        base_version=record.version,
        epoch=F("record__scope__epoch"),
        proposer_id=actor.person_id,
        proposer_key_id=actor.key_id,
        revision__parent_count=0,
    )
    said = attrgetter(*PLAIN_FIELDS, "origin", "quote")
    alike = (
        proposal for proposal in waiting.select_related("revision") if said(proposal.revision) == said(draft.revision)
    )
    return next(alike, None)


def overtake(actor: Actor, which: Q, now: datetime) -> list[Proposal]:
    """End the actor's own waiting proposals that a later write of theirs replaces, and return them."""
    own = Proposal.objects.filter(which, proposer_id=actor.person_id, proposer_key_id=actor.key_id)
    earlier = list(own.filter(status=ProposalStatus.PENDING, preview=None).select_related("record"))
    if ids := [proposal.id for proposal in earlier]:
        Proposal.objects.filter(id__in=ids).update(status=ProposalStatus.OUTDATED)
        ledger_rows.note_set(actor.tenant_id, Proposal, ids, now, status=ProposalStatus.OUTDATED)
    return earlier

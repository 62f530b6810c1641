"""Putting writes in the review queue."""

from collections.abc import Sequence
from datetime import datetime

from accounts.actor import Actor
from memoryapp.models import Proposal, Record, Revision, Scope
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

"""Who sees and decides which proposals, and what each one shows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, Value, When

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from memoryapp.access.records import is_hidden, within_purposes
from memoryapp.common.choices import ProposalAction, ProposalStatus, Status
from memoryapp.common.paging import Page, paginate, within_days
from memoryapp.common.sql import given_filters
from memoryapp.models import Proposal, Record, Revision
from memoryapp.review.blockers import base_revisions, obstacles, overtaken, proposed_revision
from memoryapp.review.inputs import ProposalFilter
from memoryapp.slices.waiting import wait_to_read


@dataclass(frozen=True)
class ProposalView:
    """A proposal as one reader meets it. Show words only from `old` and `new`: they hold what this reader may see.

    A creation has no `old`, and an erasure no `new`. `obstacle` is what approving would be refused with.
    """

    proposal: Proposal
    old: Revision | None
    new: Revision | None
    flags: list[str]
    obstacle: Conflict | None
    is_decider: bool
    of_someone_else: bool

    @property
    def can_approve(self) -> bool:
        return self.is_decider and self.obstacle is None

    @property
    def can_reject(self) -> bool:
        return self.proposal.status == ProposalStatus.PENDING


def visible_proposals(actor: Actor) -> QuerySet[Proposal]:
    """Return proposals on the actor's memory, shared ones that they made, and any left to them as a reviewer.

    Whoever sees a pending proposal may reject it.
    """
    actor.refuse_agent()
    actor.require_party()
    wait_to_read(actor)
    if actor.is_source:
        theirs = Q(record__owner=None, proposer_key_id=actor.key_id)
    else:
        # Both sides name a column of the proposal, or the database would read every shared record.
        theirs = Q(record__in=Record.objects.filter(owner_id=actor.person_id)) | Q(
            record__owner=None, proposer_id=actor.person_id
        )
    if actor.is_reviewer:
        theirs |= Q(review_by="reviewers", record__scope__closed_by=None)
    hidden = partial(is_hidden, actor, purpose="record__purpose", maintaining=True)
    return (
        Proposal.objects.filter(theirs, within_purposes(actor, "record__purpose"), record__tenant_id=actor.tenant_id)
        .exclude(record__status=Status.ERASED)
        .exclude(hidden("record__head_id"))
        .filter(Q(revision=None) | ~hidden("revision_id"))
        .select_related("record__head", "record__scope", "record__owner", "revision", "proposer", "proposer_key")
        .annotate(state=Case(When(overtaken(), then=Value(ProposalStatus.OUTDATED)), default=F("status")))
    )


def decidable(actor: Actor) -> Q:
    """Match the proposals that are the actor's to approve, of those that they see."""
    return Q() if actor.is_reviewer else Q(review_by="owner")


def is_decider(actor: Actor, proposal: Proposal) -> bool:
    return actor.is_reviewer or proposal.review_by == "owner"


def waiting_count(actor: Actor) -> int:
    """Count the proposals that wait for this actor's decision."""
    return visible_proposals(actor).filter(decidable(actor), ~overtaken(), status=ProposalStatus.PENDING).count()


def filter_proposals(actor: Actor, filters: ProposalFilter) -> QuerySet[Proposal]:
    rows = visible_proposals(actor).filter(
        given_filters(state=None if filters.status == "all" else filters.status),
        given_filters(action=filters.action, review_by=filters.review_by, record_id=filters.record),
        given_filters(record__purpose=filters.purpose, record__owner__isnull=filters.shared),
        within_days(filters, actor.zone),
    )
    if filters.flagged is None:
        return rows
    flagged = Q(action=ProposalAction.CREATE, record__head__flags__0__isnull=False) | Q(
        revision__flags__0__isnull=False
    )
    chosen = Q(id__in=rows.filter(flagged).values("id"))
    return rows.filter(chosen if filters.flagged else ~chosen)


def list_proposals(actor: Actor, filters: ProposalFilter, now: datetime) -> Page[ProposalView]:
    return paginate(filter_proposals(actor, filters), filters).map(lambda rows: describe(actor, rows, now))


def find_proposal(actor: Actor, proposal_id: UUID) -> Proposal:
    proposal = visible_proposals(actor).filter(id=proposal_id).first()
    if proposal is None:
        raise NotFound("proposal")
    return proposal


def get_proposal(actor: Actor, proposal_id: UUID, now: datetime) -> ProposalView:
    return describe(actor, [find_proposal(actor, proposal_id)], now)[0]


def describe(actor: Actor, proposals: Sequence[Proposal], now: datetime) -> list[ProposalView]:
    bases = base_revisions(actor, proposals)
    found = obstacles(actor, proposals, now)
    views = []
    for stored in proposals:
        proposal = copy.copy(stored)
        if stored.status == ProposalStatus.PENDING:
            proposal.status = getattr(stored, "state", stored.status)
        old, new = bases.get(proposal.id), proposed_revision(proposal)
        if proposal.action == ProposalAction.CREATE:
            old, new = None, proposal.revision or old
        flags = new.flags if new else []
        if foreign := proposal.record.owner_id not in (None, actor.person_id):
            old, new = (_for_a_reviewer(proposal, each) for each in (old, new))
        views.append(
            ProposalView(proposal, old, new, flags, found.get(proposal.id), is_decider(actor, proposal), foreign)
        )
    return views


def _for_a_reviewer(proposal: Proposal, revision: Revision | None) -> Revision | None:
    """Strip a person's revision to the value under review, and hide it once the review is over."""
    if revision is None or proposal.status != ProposalStatus.PENDING:
        return None
    shown = copy.copy(revision)
    shown.quote, shown.reason, shown.metadata = None, None, {}
    return shown

"""Opening the review queue."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.activity import log as activity
from memoryapp.common.paging import Page
from memoryapp.records import guards
from memoryapp.records.draft import Draft
from memoryapp.review import queries
from memoryapp.review.blockers import edges_of, proposed_revision
from memoryapp.review.inputs import ProposalFilter
from memoryapp.review.queries import ProposalView


def open_proposals(*, actor: Actor, filters: ProposalFilter, now: datetime) -> Page[ProposalView]:
    """The queue. Where it shows a reviewer someone's own words, that person's activity log says so."""
    page = queries.list_proposals(actor, filters, now)
    _note_reading(actor, page.items, now)
    return page.map(_with_removals)


def open_proposal(*, actor: Actor, proposal_id: UUID, now: datetime) -> ProposalView:
    view = queries.get_proposal(actor, proposal_id, now)
    _note_reading(actor, [view], now)
    return _with_removals([view])[0]


def _with_removals(views: Sequence[ProposalView]) -> list[ProposalView]:
    """Add the one obstacle that only a write's own check can find: words that were removed in the meantime."""
    proposed = [None if view.obstacle else proposed_revision(view.proposal) for view in views]
    edges = edges_of([revision for revision in proposed if revision])
    checked = list(views)
    for index, (view, revision) in enumerate(zip(views, proposed, strict=True)):
        try:
            if revision:
                parents = [edge.parent for edge in edges[revision.id]]
                guards.refuse_removed(Draft(view.proposal.record, revision, parents))
        except Conflict as problem:
            checked[index] = replace(view, obstacle=problem)
    return checked


def _note_reading(actor: Actor, views: Sequence[ProposalView], now: datetime) -> None:
    read = [view.proposal for view in views if view.of_someone_else and (view.old or view.new)]
    subjects = {proposal.record.scope: proposal.id for proposal in read}
    for scope, count in Counter(proposal.record.scope for proposal in read).items():
        activity.log(actor, "proposal.read", scope, now, subject=subjects[scope] if count == 1 else None, count=count)

"""Presenting proposals, for the API and the panel."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.activity.log import Read, note_shown
from memoryapp.common.paging import Page
from memoryapp.records import guards
from memoryapp.records.draft import Draft
from memoryapp.review import queries
from memoryapp.review.blockers import edges_of, proposed_revision
from memoryapp.review.inputs import ProposalFilter
from memoryapp.review.queries import ProposalView


def open_proposals(*, actor: Actor, filters: ProposalFilter, now: datetime) -> Page[ProposalView]:
    return queries.list_proposals(actor, filters, now).map(_present)


def open_proposal(*, actor: Actor, proposal_id: UUID, now: datetime) -> ProposalView:
    return _present([queries.get_proposal(actor, proposal_id, now)])[0]


def _present(views: Sequence[ProposalView]) -> list[ProposalView]:
    """Note whose words are shown, and add an obstacle to each proposal whose words have been removed since."""
    for view in views:
        if view.old or view.new:
            note_shown(Read.PROPOSAL, view.proposal.id, view.proposal.record)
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

"""Checking a batch of approvals as a whole, so that it can be written in slices of which none can be refused."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Problem
from memoryapp.changes.finding import Found
from memoryapp.changes.fingerprints import removed_at
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import SHARED_KINDS, Kind, ProposalAction
from memoryapp.common.sql import in_ids
from memoryapp.models import Context, Dependency, Proposal, Revision, Scope
from memoryapp.records import guards
from memoryapp.records.draft import Draft
from memoryapp.review.blockers import edges_of, obstacles, proposed_revision
from memoryapp.scopes.queries import ScopePair
from memoryapp.text.normalise import plain


def are_independent(proposals: Sequence[Proposal], finds: Mapping[UUID, Found | None]) -> bool:
    """Say whether approving one of them can neither block nor unblock another."""
    records = {each.record_id for each in proposals}
    proposed = [revision for each in proposals if (revision := proposed_revision(each))]
    if len(records) < len(proposals) or len(proposed) < len(proposals) or any(map(_has_rules_of_its_own, proposals)):
        return False
    links = Dependency.objects.filter(revision_id__in=in_ids(revision.id for revision in proposed))
    parents = set(links.values_list("parent_id", flat=True))
    corrected = [each.record for each in proposals if each.action == ProposalAction.CORRECT]
    if parents & records or not corrected:
        return not parents & records
    removed = {plain(record.current.text): record.id for record in corrected}
    if any(removed.get(plain(revision.text), revision.record_id) != revision.record_id for revision in proposed):
        return False
    matches = [match for found in finds.values() if found for match in found.matches]
    ids = [record.id for record in corrected]
    return not parents or parents.isdisjoint(plan_change(Cause.CORRECTED, ids, matches).reached)


def _has_rules_of_its_own(proposal: Proposal) -> bool:
    """Say whether it erases, competes for a shared key, or changes a turn."""
    record, revision = proposal.record, proposed_revision(proposal)
    keyed = record.kind in SHARED_KINDS and revision is not None and revision.key is not None
    return keyed or proposal.action == ProposalAction.ERASE or record.kind == Kind.MESSAGE


def refusals(actor: Actor, proposals: Sequence[Proposal], now: datetime) -> dict[UUID, Problem]:
    """Return, by proposal, what approving it on its own would be refused with."""
    found: dict[UUID, Problem] = {**obstacles(actor, proposals, now)}
    by_scope: dict[Scope, list[tuple[Proposal, Revision]]] = defaultdict(list)
    for proposal in proposals:
        if proposal.id not in found and (revision := proposed_revision(proposal)):
            by_scope[proposal.record.scope].append((proposal, revision))
    for scope, theirs in by_scope.items():
        removed = removed_at(scope.id, [revision.text for _, revision in theirs])
        pair = ScopePair(theirs[0][0].record.owner, None, scope if scope.owner_id else None)
        named = in_ids(revision.context_id for _, revision in theirs if revision.context_id)
        private = guards.private_among(pair, Context.objects.filter(id__in=named))
        for proposal, revision in theirs:
            try:
                if revision.text in removed:
                    parents = [edge.parent for edge in edges_of([revision])[revision.id]]
                    guards.refuse_removed(Draft(proposal.record, revision, parents))
                if revision.context_id in private and proposal.action == ProposalAction.CORRECT:
                    guards.refuse_if_private(pair, None, revision.context_id)
            except Problem as problem:
                found[proposal.id] = problem
    return found

"""Whether a proposal can still be approved. The queue shows the answer, and approval asks again under the lock."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.access.records import hidden_revisions
from memoryapp.access.usable import BROKEN_LINK, Link, UnusableReasons, rests_on_something_changed, unusable_reasons
from memoryapp.common.choices import Omission, ProposalAction, ProposalStatus, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Dependency, Proposal, Record, Revision
from memoryapp.scopes.queries import ScopePair

APPROVABLE_FROM: dict[str, tuple[Status, ...]] = {
    ProposalAction.CREATE: (Status.PROPOSED,),
    ProposalAction.CORRECT: (Status.ACTIVE, Status.STALE),
    ProposalAction.ERASE: tuple(status for status in Status if status != Status.ERASED),
}
CHANGED = "The memory has changed since this was proposed."


def overtaken() -> Q:
    """Match the undecided proposals that can no longer be approved, as their record, scope or parents have moved on."""
    approvable = Q(
        *(Q(action=key, record__status__in=value) for key, value in APPROVABLE_FROM.items()), _connector=Q.OR
    )
    unchanged = Q(approvable, base_version=F("record__version"), epoch=F("record__scope__epoch"))
    broken = Dependency.objects.filter(BROKEN_LINK)
    unfounded = Q(Exists(broken.filter(revision=OuterRef("revision"))))
    unfounded |= Q(Exists(broken.filter(revision=OuterRef("record__head"))), action=ProposalAction.CREATE)
    return Q(~unchanged | unfounded, status=ProposalStatus.PENDING)


def proposed_revision(proposal: Proposal) -> Revision | None:
    """Return what a pending proposal would make current. A creation's words are its record's own."""
    return proposal.record.head if proposal.action == ProposalAction.CREATE else proposal.revision


def base_revisions(actor: Actor, proposals: Sequence[Proposal]) -> dict[UUID, Revision]:
    """Return, by proposal, the version that it was made against, if the actor may still read that."""
    rows = Revision.objects.filter(
        record__proposals__id__in=in_ids(each.id for each in proposals), version=F("record__proposals__base_version")
    ).annotate(proposal_id=F("record__proposals__id"))
    return {row.proposal_id: row for row in rows.exclude(id__in=hidden_revisions(actor, maintaining=True))}


def edges_of(revisions: Sequence[Revision]) -> dict[UUID, list[Dependency]]:
    edges = defaultdict(list)
    if derived := [revision.id for revision in revisions if revision.parent_count]:
        rows = Dependency.objects.filter(revision_id__in=in_ids(derived)).select_related("parent__head")
        for edge in rows.order_by("id"):
            edges[edge.revision_id].append(edge)
    return edges


def not_pending(proposal: Proposal) -> Conflict | None:
    if proposal.status == ProposalStatus.PENDING:
        return None
    if proposal.status == ProposalStatus.OUTDATED:
        return Conflict(CHANGED, code="version_conflict")
    return Conflict(f"This proposal was already {proposal.status}.", code="already_decided")


def obstacles(actor: Actor, proposals: Sequence[Proposal], now: datetime) -> dict[UUID, Conflict]:
    """Return, by proposal, why it cannot be approved. One that can is left out."""
    found = {each.id: problem for each in proposals if (problem := not_pending(each) or _overtaken(each))}
    by_owner: dict[UUID | None, list[tuple[Proposal, Revision]]] = defaultdict(list)
    for proposal in proposals:
        if proposal.id not in found and (revision := proposed_revision(proposal)):
            by_owner[proposal.record.owner_id].append((proposal, revision))
    for theirs in by_owner.values():
        owner = theirs[0][0].record.owner
        edges = edges_of([revision for _, revision in theirs])
        parents = {edge.parent_id: edge.parent for each in edges.values() for edge in each}
        reasons = unusable_reasons(Actor.of(owner) if owner else actor, parents.values(), now)
        for proposal, revision in theirs:
            holding = [edge for edge in edges[revision.id] if _holds(edge, proposal.record, reasons, now)]
            if len(holding) < revision.parent_count:
                detail = "Something that this rests on has changed, or is no longer usable."
                found[proposal.id] = Conflict(detail, code="stale_dependency")
    return found


def _overtaken(proposal: Proposal) -> Conflict | None:
    record = proposal.record
    if record.version != proposal.base_version or record.status not in APPROVABLE_FROM[proposal.action]:
        return Conflict(CHANGED, code="version_conflict")
    if record.scope.epoch != proposal.epoch:
        return Conflict("These memories were cleared or erased after this was proposed.", code="version_conflict")
    if proposal.action == ProposalAction.CREATE and ScopePair(record.owner, None, record.scope).capture_paused:
        return Conflict("Saving new memories is paused, so this has to wait.", code="capture_paused")
    return None


def _holds(edge: Dependency, child: Record, reasons: UnusableReasons, now: datetime) -> bool:
    parent = edge.parent
    if not Link.between(child.kind, parent, edge.parent_version, edge.parent_spans).holds:
        return False
    if parent.blanked or reasons.get(parent.id) == Omission.WITHHELD:
        return not rests_on_something_changed(parent.current, now)
    return parent.id in reasons and reasons[parent.id] is None

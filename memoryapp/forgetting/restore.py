"""Restoring, which undoes exactly what clearing did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F, OuterRef, QuerySet, Subquery

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints, withholding
from memoryapp.common.choices import Change, JobStatus, ProposalStatus, Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.clear import read_again
from memoryapp.forgetting.queries import known_owner
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Restored, Unbarred
from memoryapp.models import Context, Dependency, Job, Proposal, Record, Revision, Scope, Withholding
from memoryapp.records import propose
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, content_of, edge, new_revision
from memoryapp.records.guards import private_among, refuse_if_private
from memoryapp.records.locks import locked_selection
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.slices import changes, steps
from memoryapp.slices.steps import Asker, Step, pieces


def restore_records(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Give each its earlier status, as a new version, and bring back what went out of use with it."""
    with locked_selection(actor, ids, now) as (pairs, grouped):
        for scope, records in grouped.items():
            selected = scope.records.filter(id__in=in_ids(record.id for record in records))
            if _goes_in_slices(pairs[scope.purpose], scope, selected, len(records)):
                _begin(actor, scope, [record.id for record in records], len(records), now)
            else:
                restore_locked(actor, pairs[scope.purpose], scope, records, now)
        return read_again(ids)


def restore_scope(*, actor: Actor, purpose: str, now: datetime) -> int:
    """Restore what clearing the purpose took. What had been cleared on its own stays so."""
    known_owner(actor, purpose)
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        cleared = cleared_with(scope.records.all())
        if _goes_in_slices(pair, scope, cleared, count := cleared.count()):
            _begin(actor, scope, None, count, now)
            return count
        records = list(cleared.select_related("head"))
        if records:
            unread = _left_unread(scope, records)
            restore_locked(actor, pair, scope, records, now)
            if unread:
                jobs.enqueue_extraction(scope, unread, now)
    return len(records)


def _goes_in_slices(pair: ScopePair, scope: Scope, records: QuerySet[Record], count: int) -> bool:
    """Say whether it is large, and nothing can refuse a later slice. Shared records may have rivals for their keys."""
    if not changes.is_large(count) or records.exclude(status=Status.CLEARED, cleared_from__isnull=False).exists():
        return False
    if scope.owner_id is None:
        return not records.filter(head__key__isnull=False).exists()
    for context_id in private_among(pair, Context.objects.filter(id__in=records.values("head__context_id"))):
        refuse_if_private(pair, None, context_id)
    return True


def _begin(actor: Actor, scope: Scope, ids: list[UUID] | None, count: int, now: datetime) -> None:
    changes.begin([scope], [PlanRestore(asker=Asker.of(actor), scope=scope.id, records=ids, now=now)], now)
    activity.log(actor, "record.restored", scope, now, count=count)


class PlanRestore(Step, name="plan_restore"):
    asker: Asker
    scope: UUID
    # None stands for all that was cleared with the scope.
    records: list[UUID] | None
    now: datetime

    def plan(self) -> Iterator[Step]:
        records = Record.objects.filter(scope_id=self.scope).order_by("position")
        records = cleared_with(records) if self.records is None else records.filter(id__in=in_ids(self.records))
        for ids in pieces(records.values_list("id", flat=True), steps.SIZE // 2):
            yield Restore(
                asker=self.asker, scope=self.scope, records=ids, with_scope=self.records is None, now=self.now
            )


class Restore(Step, name="restore"):
    asker: Asker
    scope: UUID
    records: list[UUID]
    with_scope: bool
    now: datetime

    def write(self) -> None:
        scope = Scope.objects.get(id=self.scope)
        records = list(scope.records.filter(id__in=in_ids(self.records)).select_related("head").order_by("position"))
        unread = _left_unread(scope, records) if self.with_scope else []
        _restore(self.asker.actor(), find_scopes(scope.tenant_id, scope.owner, scope.purpose), scope, records, self.now)
        if unread:
            jobs.enqueue_extraction(scope, unread, self.now)


def _left_unread(scope: Scope, records: Sequence[Record]) -> list[Record]:
    """Return the turns that were waiting to have memories drawn from them when the clearing cancelled their job."""
    cancelled = Job.objects.filter(scope=scope, kind="extract", status=JobStatus.CANCELLED)
    named = {
        (turn_id, job.finished_at)
        for job in cancelled
        if "reader" not in job.args
        for turn_id in job.args.get("turns", ())
    }
    waiting = [row for row in records if row.extraction is None and (str(row.id), row.updated_at) in named]
    return sorted(waiting, key=lambda turn: turn.position)


def cleared_with(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.filter(status=Status.CLEARED, cleared_with_scope=True)


def restore_locked(actor: Actor, pair: ScopePair, scope: Scope, records: Sequence[Record], now: datetime) -> None:
    _restore(actor, pair, scope, records, now)
    subject = records[0].id if len(records) == 1 else None
    activity.log(actor, "record.restored", scope, now, subject=subject, count=len(records))


def _restore(actor: Actor, pair: ScopePair, scope: Scope, records: Sequence[Record], now: datetime) -> None:
    ids = [record.id for record in records]
    ledger.note(now, Restored(tenant=scope.tenant_id, scope=scope.id, records=set(ids)))
    edges = defaultdict(list)
    for link in (
        Dependency.objects.filter(revision__head_of__in=in_ids(ids)).select_related("parent_revision").order_by("id")
    ):
        edges[link.record_id].append(link)
    drafts = [_draft(actor, record, edges[record.id], now) for record in records]
    # Two shared records may want one key, so each is checked after the one before.
    keyed = scope.owner_id is None and any(draft.revision.key is not None for draft in drafts)
    for run in [[draft] for draft in drafts] if keyed else [drafts]:
        commit(actor, pair, run, now)
    _carry_forward(actor, pair, scope, records, now)
    if forgiven := fingerprints.forgive(Revision.objects.filter(head_of__in=in_ids(ids))):
        ledger.note(now, Unbarred(tenant=scope.tenant_id, person=scope.owner_id, fingerprints=forgiven))
    withheld = Withholding.objects.filter(because_id__in=in_ids(ids), cause=Status.CLEARED)
    withholding.release(withheld, scope, now, restored=ids)


def _draft(actor: Actor, record: Record, links: Sequence[Dependency], now: datetime) -> Draft:
    if record.status != Status.CLEARED or record.cleared_from is None:
        raise Conflict(f"Memory {record.id} is not cleared, so it cannot be restored.", code="not_cleared")
    old = record.current
    revision = new_revision(actor, Change.RESTORED, now, context_id=old.context_id, **content_of(old))
    if record.cleared_from == Status.PROPOSED:
        # Who proposed a shared record is what lets them see it.
        revision.editor_id, revision.editor_key_id = old.editor_id, old.editor_key_id
    edges = [edge(revision, link.parent_revision, link.parent_version, link.parent_spans) for link in links]
    return Draft(record, revision, status=record.cleared_from, edges=edges)


def _carry_forward(actor: Actor, pair: ScopePair, scope: Scope, records: Sequence[Record], now: datetime) -> None:
    """Point what rested on the cleared versions, or was proposed for them, at the restored ones."""
    ids = in_ids(record.id for record in records)
    head = Subquery(Record.objects.filter(id=OuterRef("parent_id")).values("head_id"))
    pinned = Dependency.objects.filter(parent_id__in=ids, parent_version=F("parent__version") - 1)
    pinned.update(parent_revision_id=head, parent_version=F("parent_version") + 1)
    waiting = Proposal.objects.filter(
        record_id__in=ids, status=ProposalStatus.PENDING, base_version=F("record__version") - 1
    )
    carried = dict(waiting.values_list("id", "record_id"))
    Proposal.objects.filter(id__in=in_ids(carried)).update(base_version=F("base_version") + 1, epoch=scope.epoch)
    proposed = set(carried.values())
    for record in records:
        # Its proposal was marked as outdated by an earlier release, or it came in an export.
        if record.status == Status.PROPOSED and record.id not in proposed:
            proposal = propose.new_proposal(actor, pair, record, "create", None, now)
            if earlier := record.proposals.filter(action="create").order_by("created_at").first():
                proposal.review_by = earlier.review_by
                proposal.proposer_id, proposal.proposer_key_id = earlier.proposer_id, earlier.proposer_key_id
            propose.propose(record, [proposal], now)

"""Clearing, which takes records out of recall, and restoring, which undoes it."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.access.usable import rests_on_something_changed
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.changes.apply import apply_change
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import Change, Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.queries import known_owner
from memoryapp.indexing import embed
from memoryapp.jobs import queue as jobs
from memoryapp.models import Job, Recipe, Record, Revision, Scope
from memoryapp.records import propose
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, content_of, edge, new_revision
from memoryapp.records.locks import locked_selection
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair
from memoryapp.search.updates import update_records


def clear_records(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Take records, and all that was drawn from them, out of recall. One that is cleared already stays as it is."""
    with locked_selection(actor, ids, now) as (_, grouped):
        for scope, records in grouped.items():
            clear_locked(actor, scope, records, now)
        return _read_again(ids)


def clear_scope(*, actor: Actor, purpose: str, now: datetime) -> int:
    known_owner(actor, purpose)
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        cleared = clear_locked(actor, scope, list(scope.records.only("id", "status")), now)
        new_epoch(scope, now)
        embed.catch_up(scope, now)
    return cleared


def new_epoch(scope: Scope, now: datetime) -> int:
    """Refuse from now on all work that was begun in the scope. Returns how many jobs that cancels."""
    Scope.objects.filter(id=scope.id).update(epoch=F("epoch") + 1)
    scope.refresh_from_db(fields=["epoch"])
    return jobs.cancel(Job.objects.filter(scope=scope), now)


def clear_locked(
    actor: Actor, scope: Scope, records: Sequence[Record], now: datetime, cause: Cause = Cause.CLEARED
) -> int:
    ids = [record.id for record in records if record.status not in (Status.CLEARED, Status.ERASED)]
    if not ids:
        return 0
    apply_change(plan_change(cause, ids), scope, now)
    update_records(ids, status=Status.CLEARED, cleared_from=F("status"), updated_at=now)
    activity.log(actor, "record.cleared", scope, now, subject=ids[0] if len(ids) == 1 else None, count=len(ids))
    return len(ids)


def restore_records(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Give each its earlier status, as a new version. What rested on the old version stays stale."""
    with locked_selection(actor, ids, now) as (pairs, grouped):
        for scope, records in grouped.items():
            for record in sorted(records, key=lambda each: each.position):
                _restore(actor, pairs[scope.purpose], record, now)
            restored = [record.id for record in records]
            fingerprints.forgive(Revision.objects.filter(head_of__in=in_ids(restored)))
            if Recipe.objects.filter(record__purpose=scope.purpose, record__tenant_id=scope.tenant_id).exists():
                jobs.enqueue_once(scope, "repair", now)
            subject = restored[0] if len(restored) == 1 else None
            activity.log(actor, "record.restored", scope, now, subject=subject, count=len(restored))
        return _read_again(ids)


def _restore(actor: Actor, pair: ScopePair, record: Record, now: datetime) -> None:
    if record.status != Status.CLEARED or record.cleared_from is None:
        raise Conflict(f"Memory {record.id} is not cleared, so it cannot be restored.", code="not_cleared")
    old, status = record.current, record.cleared_from
    if status == Status.ACTIVE and rests_on_something_changed(old, now):
        status = Status.STALE
    revision = new_revision(actor, Change.RESTORED, now, **content_of(old))
    if status == Status.PROPOSED:
        # Who proposed a shared record is what lets them see it.
        revision.editor_id, revision.editor_key_id = old.editor_id, old.editor_key_id
    links = old.dependencies.select_related("parent_revision").order_by("id")
    edges = [edge(revision, link.parent_revision, link.parent_version) for link in links]
    commit(actor, pair, [Draft(record, revision, status=status, edges=edges)], now)
    if status == Status.PROPOSED:
        proposal = propose.new_proposal(actor, pair, record, "create", None, now)
        if earlier := record.proposals.filter(action="create").order_by("created_at").first():
            proposal.review_by = earlier.review_by
            proposal.proposer_id, proposal.proposer_key_id = earlier.proposer_id, earlier.proposer_key_id
        propose.propose(record, [proposal], now)


def _read_again(ids: Sequence[UUID]) -> list[Record]:
    found = by_ids(ids)
    return [found[record_id] for record_id in dict.fromkeys(ids)]

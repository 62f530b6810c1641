"""Clearing, which takes records out of recall until they are restored."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F

from accounts.actor import Actor
from memoryapp.access.browsing import removable
from memoryapp.activity import log as activity
from memoryapp.changes import finding
from memoryapp.changes.apply import apply_change
from memoryapp.changes.finding import Question
from memoryapp.changes.matches import Match
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.queries import known_owner
from memoryapp.indexing import embed
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import ScopeCleared
from memoryapp.models import Job, Record, Scope
from memoryapp.records.locks import locked_selection
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked
from memoryapp.search.updates import update_records


def clear_records(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Take records out of recall, with all that rests on them or restates them. Clearing twice changes nothing."""
    ahead = finding.find_in_each_scope(Cause.CLEARED, uncleared(removable(actor, ids, now)))
    with locked_selection(actor, ids, now) as (_, grouped):
        for scope, records in grouped.items():
            found = finding.settle(scope, Question.about(Cause.CLEARED, uncleared(records)), ahead.get(scope.id))
            clear_locked(actor, scope, records, now, matches=found.matches)
        return read_again(ids)


def uncleared(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.status not in (Status.CLEARED, Status.ERASED)]


def clear_scope(*, actor: Actor, purpose: str, now: datetime, only: Collection[UUID] | None = None) -> int:
    """Clear the person's memory for a purpose, or `only` the part of it that a preview listed."""
    known_owner(actor, purpose)
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        records = [row for row in uncleared(scope.records.only("id", "status")) if only is None or row.id in only]
        clear_locked(actor, scope, records, now)
        Record.objects.filter(id__in=in_ids(record.id for record in records)).update(cleared_with_scope=True)
        ledger.note(now, ScopeCleared(tenant=scope.tenant_id, scope=scope.id, records={row.id for row in records}))
        new_epoch(scope, now)
        embed.catch_up(scope, now)
    return len(records)


def new_epoch(scope: Scope, now: datetime) -> int:
    """Refuse from now on all work that was begun in the scope. Returns how many jobs that cancels."""
    Scope.objects.filter(id=scope.id).update(epoch=F("epoch") + 1)
    scope.refresh_from_db(fields=["epoch"])
    return jobs.cancel(Job.objects.filter(scope=scope), now)


def clear_locked(
    actor: Actor,
    scope: Scope,
    records: Sequence[Record],
    now: datetime,
    cause: Cause = Cause.CLEARED,
    matches: Sequence[Match] = (),
) -> None:
    ids = [record.id for record in uncleared(records)]
    if ids or matches:
        apply_change(plan_change(cause, ids, matches), scope, now)
        mark_cleared(ids, now)
        count = len(ids) or len({match.record for match in matches})
        activity.log(actor, "record.cleared", scope, now, subject=ids[0] if len(ids) == 1 else None, count=count)


def mark_cleared(ids: Collection[UUID], now: datetime) -> None:
    update_records(ids, status=Status.CLEARED, cleared_from=F("status"), updated_at=now)


def read_again(ids: Sequence[UUID]) -> list[Record]:
    found = by_ids(ids)
    return [found[record_id] for record_id in dict.fromkeys(ids)]

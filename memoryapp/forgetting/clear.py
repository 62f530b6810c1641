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
from memoryapp.changes.plan import Cause, ChangePlan, plan_change
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting.large_clears import PlanClear, clearable, mark_cleared
from memoryapp.forgetting.queries import known_owner
from memoryapp.indexing import embed
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import ScopeCleared
from memoryapp.models import Job, Record, Scope
from memoryapp.records.locks import locked_selection
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked
from memoryapp.slices import changes


def clear_records(*, actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Take records out of recall, with all that rests on them or restates them. Clearing twice changes nothing."""
    ahead = finding.find_in_each_scope(Cause.CLEARED, uncleared(removable(actor, ids, now)))
    with locked_selection(actor, ids, now) as (_, grouped):
        for scope, records in grouped.items():
            found = finding.settle(scope, Question.about(Cause.CLEARED, uncleared(records)), ahead.get(scope.id))
            clear_last(actor, scope, [record.id for record in uncleared(records)], now, matches=found.matches)
        return read_again(ids)


def uncleared(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.status not in (Status.CLEARED, Status.ERASED)]


def clear_scope(*, actor: Actor, purpose: str, now: datetime, only: Collection[UUID] | None = None) -> int:
    """Clear the person's memory for a purpose, or `only` the part of it that a preview listed."""
    known_owner(actor, purpose)
    with locked(actor, purpose) as pair:
        scope = pair.scope(shared=False)
        records = clearable(scope, only)
        count = records.count()
        if changes.is_large(count):
            plan = PlanClear(scope=scope.id, records=None if only is None else list(only), with_scope=True, now=now)
            changes.begin([scope], [plan], now)
            activity.log(actor, "record.cleared", scope, now, count=count)
            new_epoch(scope, now)
        else:
            ids = ids_of(records)
            clear_locked(actor, scope, list(records.only("id", "status")), now)
            Record.objects.filter(id__in=in_ids(ids)).update(cleared_with_scope=True)
            ledger.note(now, ScopeCleared(tenant=scope.tenant_id, scope=scope.id, records=ids))
            new_epoch(scope, now)
            embed.catch_up(scope, now)
    return count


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
        _clear(plan_change(cause, ids, matches), scope, now)
        log_cleared(actor, scope, ids, matches, now)


def clear_last(
    actor: Actor,
    scope: Scope,
    ids: list[UUID],
    now: datetime,
    cause: Cause = Cause.CLEARED,
    matches: Sequence[Match] = (),
) -> None:
    """Clear as the transaction's last change to the scope, so that it can go in slices if it is large."""
    if not (ids or matches):
        return
    plan = None if changes.is_large(len(ids) + len(matches)) else plan_change(cause, ids, matches)
    if plan is None or changes.is_large(len(plan.reached)):
        first = PlanClear(scope=scope.id, cause=cause.name, records=ids, matches=list(matches), now=now)
        changes.begin([scope], [first], now)
    else:
        _clear(plan, scope, now)
    log_cleared(actor, scope, ids, matches, now)


def _clear(plan: ChangePlan, scope: Scope, now: datetime) -> None:
    apply_change(plan, scope, now)
    mark_cleared(plan.changing, now)


def log_cleared(actor: Actor, scope: Scope, ids: Sequence[UUID], matches: Sequence[Match], now: datetime) -> None:
    count = len(ids) or len({match.record for match in matches})
    activity.log(actor, "record.cleared", scope, now, subject=ids[0] if len(ids) == 1 else None, count=count)


def read_again(ids: Sequence[UUID]) -> list[Record]:
    """Return the records as the open transaction leaves them, its slices included."""
    records: list[Record] = []

    def read() -> None:
        found = by_ids(ids)
        records[:] = [found[record_id] for record_id in dict.fromkeys(ids)]

    read()
    changes.once_written(read)
    return records

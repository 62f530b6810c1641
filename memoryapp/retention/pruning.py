"""Deleting the contexts and the activity that are older than their purpose's periods, a few rows at a time.

A pass goes on from where the last one `reached`. What it had to keep then, for a hold or for something that rested on
it, is `rechecked` by later passes, a fixed number of rows in each. So no pass grows with what has been kept.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from accounts.locks import writing
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.controls import due
from memoryapp.forgetting.destroy import lock_holds
from memoryapp.models import Context, Event, Pruning, Purpose

ROWS_AT_ONCE = 250
RECHECKS_A_PASS = 40
PERIODS = {"contexts": (Context, due.unneeded_contexts), "activity": (Event, due.activity)}


def prune(purpose: Purpose, period: str, days: int, now: datetime) -> None:
    model, select_due = PERIODS[period]
    unheld = select_due(purpose, days, now).exclude(due.held(purpose))
    # The index is by tenant, so stretches are measured in all of the tenant's rows.
    rows: QuerySet[Any] = model._default_manager.all()
    old = rows.filter(tenant_id=purpose.tenant_id, created_at__lte=now - timedelta(days=days))
    state = Pruning.objects.get_or_create(purpose=purpose, period=period)[0]
    saved = Pruning.objects.filter(id=state.id)
    if state.reached:
        kept = old.filter(created_at__lte=state.reached)
        stretches = list(islice(_stretches(kept, state.rechecked), RECHECKS_A_PASS))
        for after, until in stretches:
            _delete(_after(unheld, after).filter(created_at__lte=until), purpose)
        rechecked = stretches[-1][1] if len(stretches) == RECHECKS_A_PASS else None
        if rechecked != state.rechecked:
            saved.update(rechecked=rechecked)
    for after, until in _stretches(old, state.reached):
        _delete(_after(unheld, after).filter(created_at__lte=until), purpose)
        saved.update(reached=until)


def _stretches(rows: QuerySet[Any], after: datetime | None) -> Iterator[tuple[datetime | None, datetime]]:
    """Yield the times after which, and until which, each next few rows were made."""
    while times := list(_after(rows, after).order_by("created_at").values_list("created_at", flat=True)[:ROWS_AT_ONCE]):
        yield after, times[-1]
        after = times[-1]


def _after(rows: QuerySet[Any], moment: datetime | None) -> QuerySet[Any]:
    return rows.filter(created_at__gt=moment) if moment else rows


def _delete(rows: QuerySet[Any], purpose: Purpose) -> None:
    if not (ids := ids_of(rows)):
        return
    with writing():
        lock_holds(purpose.tenant_id)
        # Judged again once they are locked: a hold, or a reply that names one, may have come meanwhile.
        locked = ids_of(rows.model.objects.filter(id__in=in_ids(ids)).select_for_update(skip_locked=True))
        rows.filter(id__in=in_ids(locked)).only("id").delete()

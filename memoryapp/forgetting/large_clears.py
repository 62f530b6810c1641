"""Clearing in slices."""

from collections.abc import Collection, Iterator
from datetime import datetime
from uuid import UUID

from django.db.models import F, QuerySet

from memoryapp.changes.apply import entry_for
from memoryapp.changes.matches import Match
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.changes.slices import Note, TakeOut, reaching
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.indexing import embed
from memoryapp.ledger.entries import ScopeCleared
from memoryapp.models import Record, Scope
from memoryapp.search.updates import update_records
from memoryapp.slices.steps import Step, pieces


class PlanClear(Step, name="plan_clear"):
    scope: UUID
    cause: str = Cause.CLEARED.name
    # None stands for all of the scope's.
    records: list[UUID] | None
    matches: list[Match] = []
    with_scope: bool = False
    now: datetime

    def plan(self) -> Iterator[Step]:
        scope, now = Scope.objects.get(id=self.scope), self.now
        ids = list(clearable(scope, self.records).order_by("position").values_list("id", flat=True))
        plan = plan_change(Cause[self.cause], ids, self.matches)
        yield Note.of(entry_for(plan, scope), now)
        if self.with_scope:
            yield Note.of(ScopeCleared(tenant=scope.tenant_id, scope=scope.id, records=set(ids)), now)
        yield from reaching(plan, scope, now)
        for piece in pieces(ids):
            yield MarkCleared(scope=scope.id, cause=self.cause, now=now, changing=piece, with_scope=self.with_scope)
        if self.with_scope:
            yield EmbedAgain(scope=scope.id, now=now)


def clearable(scope: Scope, only: Collection[UUID] | None) -> QuerySet[Record]:
    records = scope.records.exclude(status__in=(Status.CLEARED, Status.ERASED))
    return records if only is None else records.filter(id__in=in_ids(only))


def mark_cleared(ids: Collection[UUID], now: datetime, **more: bool) -> None:
    update_records(ids, status=Status.CLEARED, cleared_from=F("status"), updated_at=now, **more)


class MarkCleared(TakeOut, name="mark_cleared"):
    with_scope: bool

    def write(self) -> None:
        super().write()
        mark_cleared(self.changing, self.now, **({"cleared_with_scope": True} if self.with_scope else {}))


class EmbedAgain(Step, name="embed_again"):
    """The scope's new epoch cancelled the job that was embedding it."""

    scope: UUID
    now: datetime

    def write(self) -> None:
        embed.catch_up(Scope.objects.get(id=self.scope), self.now)

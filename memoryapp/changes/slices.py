"""Applying a change's plan in slices."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from memoryapp.changes.apply import note_barred, outdate, take_out_of_use
from memoryapp.changes.matches import Match
from memoryapp.changes.plan import Cause, ChangePlan
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import KINDS, Entry
from memoryapp.models import Context, Receipt, Scope
from memoryapp.slices.steps import Step, pieces


class Note(Step, name="note"):
    kind: str
    entry: str
    now: datetime

    @classmethod
    def of(cls, entry: Entry, now: datetime) -> "Note":
        return cls(kind=entry.kind, entry=entry.model_dump_json(), now=now)

    def write(self) -> None:
        ledger.note(self.now, KINDS[self.kind].model_validate_json(self.entry))


class Outdate(Step, name="outdate"):
    scope: UUID
    contexts: list[UUID]
    notice: str
    now: datetime

    def write(self) -> None:
        contexts = Context.objects.filter(id__in=in_ids(self.contexts))
        outdate(contexts, Scope.objects.get(id=self.scope), self.notice, self.now)


class TakeOut(Step, name="take_out"):
    """A piece of a plan."""

    scope: UUID
    cause: str
    now: datetime
    receipt: UUID | None = None
    changing: list[UUID] = []
    stale: list[UUID] = []
    matches: list[Match] = []
    destroyed: list[Match] = []

    def write(self) -> None:
        stale = set(self.stale)
        piece = ChangePlan(Cause[self.cause], set(self.changing), stale, stale, self.matches, set(self.destroyed))
        receipt = Receipt.objects.get(id=self.receipt) if self.receipt else None
        note_barred(take_out_of_use(piece, Scope.objects.get(id=self.scope), self.now, receipt), self.now)


def reaching(plan: ChangePlan, scope: Scope, now: datetime, receipt: UUID | None = None) -> Iterator[Step]:
    """Return the steps for all that a plan reaches beyond the records that it changes."""
    for contexts in pieces(sorted(ids_of(plan.contexts))):
        yield Outdate(scope=scope.id, contexts=contexts, notice=plan.effects.notice, now=now)
    part: dict[str, Any] = {"scope": scope.id, "cause": plan.cause.name, "now": now, "receipt": receipt}
    by_record = defaultdict(list)
    for match in plan.matches:
        by_record[match.record].append(match)
    for records in pieces(sorted(by_record)):
        matches = [match for record_id in records for match in by_record[record_id]]
        yield TakeOut(**part, matches=matches, destroyed=[match for match in matches if match in plan.destroyed])
    for stale in pieces(sorted(plan.stale)):
        yield TakeOut(**part, stale=stale)

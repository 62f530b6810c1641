"""Applying a change's plan, in the change's own transaction."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Length

from memoryapp.changes import fingerprints, withholding
from memoryapp.changes.plan import Cause, ChangePlan
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Changed, Place
from memoryapp.models import Context, Receipt, Recipe, Record, Scope
from memoryapp.search.updates import update_records
from memoryapp.webhooks import events


def apply_change(plan: ChangePlan, scope: Scope, now: datetime, receipt: Receipt | None = None) -> dict[UUID, UUID]:
    """Take all that the plan reaches out of use, and return the fingerprints left, each with its scope's id.

    Call it under the scope's lock, before the records themselves change.
    """
    # An erasure has an entry of its own, and a summary is rebuilt again from whatever a restore leaves.
    entry = entry_for(plan, scope) if not plan.effects.erases and plan.cause != Cause.REBUILT else None
    outdate(plan.contexts, scope, plan.effects.notice, now)
    left = take_out_of_use(plan, scope, now, receipt)
    if entry:
        # A backup may be too old to have these words, and a restore could then not make their fingerprints.
        marks = {digest for digest, scope_id in left.items() if scope_id == scope.id}
        for_good = plan.cause != Cause.CORRECTED
        bar = Barred(
            tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, fingerprints=marks, for_good=for_good
        )
        ledger.note(now, entry, *([bar] if marks else []))
    return left


def outdate(contexts: QuerySet[Context], scope: Scope, cause: str, now: datetime) -> None:
    notice: dict[str, Any] = {"owner_told_at": now, "dismissed": False} if scope.owner_id else {}
    if contexts.update(outdated_at=now, outdated_by=cause, **notice):
        events.announce("context.outdated", scope, contexts.values_list("id", flat=True), now, cause=cause)


def take_out_of_use(plan: ChangePlan, scope: Scope, now: datetime, receipt: Receipt | None) -> dict[UUID, UUID]:
    jobs.cancel(plan.jobs, now)
    barred = withholding.add(plan.matches, plan.effects.notice, now, destroyed=plan.destroyed, receipt=receipt)
    update_records(plan.stale, status=Status.STALE, revivable=True, updated_at=now)
    if Recipe.objects.filter(sources__in=in_ids(plan.reached)).exists():
        jobs.enqueue_once(scope, "repair", now)
    fingerprints.keep(barred, now, for_good=True)
    for_good = plan.cause != Cause.CORRECTED
    return barred | fingerprints.leave(plan.fingerprinted, now, for_good=for_good, by_sentence=plan.effects.erases)


def note_barred(digests: Mapping[UUID, UUID], now: datetime) -> None:
    """Put fingerprints that are for good in the ledger, each under its scope."""
    by_scope = defaultdict(set)
    for digest, scope_id in digests.items():
        by_scope[scope_id].add(digest)
    for scope in Scope.objects.filter(id__in=in_ids(by_scope)).order_by("id") if by_scope else ():
        ledger.note(
            now, Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, fingerprints=by_scope[scope.id])
        )


def entry_for(plan: ChangePlan, scope: Scope) -> Changed:
    cut = Record.objects.filter(id__in=in_ids(plan.withheld))
    lengths = dict(cut.values_list("id", Length("head__text"))) if plan.matches else {}
    return Changed(
        tenant=scope.tenant_id,
        scope=scope.id,
        cause=plan.cause.name.lower(),
        records=plan.changing,
        stale=plan.stale,
        places=[Place(**vars(match), length=lengths[match.record]) for match in plan.matches],
    )

"""Applying a change's plan, in the change's own transaction."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models.functions import Length

from memoryapp.changes import fingerprints, withholding
from memoryapp.changes.plan import Cause, ChangePlan
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Changed, Place
from memoryapp.models import Receipt, Recipe, Record, Scope
from memoryapp.search.updates import update_records
from memoryapp.webhooks import events


def apply_change(plan: ChangePlan, scope: Scope, now: datetime, receipt: Receipt | None = None) -> dict[UUID, UUID]:
    """Take all that the plan reaches out of use, and return the fingerprints left, each with its scope's id.

    Call it under the scope's lock, before the records themselves change.
    """
    cause, contexts = plan.effects.notice, plan.contexts
    # An erasure has an entry of its own, and a summary is rebuilt again from whatever a restore leaves.
    entry = _entry_for(plan, scope) if not plan.effects.erases and plan.cause != Cause.REBUILT else None
    notice: dict[str, Any] = {"owner_told_at": now, "dismissed": False} if scope.owner_id else {}
    if contexts.update(outdated_at=now, outdated_by=cause, **notice):
        events.announce("context.outdated", scope, contexts.values_list("id", flat=True), now, cause=cause)
    jobs.cancel(plan.jobs, now)
    barred = withholding.add(plan.matches, cause, now, destroyed=plan.destroyed, receipt=receipt)
    update_records(plan.stale, status=Status.STALE, revivable=True, updated_at=now)
    if Recipe.objects.filter(sources__in=in_ids(plan.reached)).exists():
        jobs.enqueue_once(scope, "repair", now)
    fingerprints.keep(barred, now, for_good=True)
    for_good = plan.cause != Cause.CORRECTED
    left = fingerprints.leave(plan.fingerprinted, now, for_good=for_good, by_sentence=plan.effects.erases)
    if entry:
        # A backup may be too old to have these words, and a restore could then not make their fingerprints.
        marks = {digest for digest, scope_id in left.items() if scope_id == scope.id}
        bar = Barred(
            tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, fingerprints=marks, for_good=for_good
        )
        ledger.note(now, entry, *([bar] if marks else []))
    return barred | left


def _entry_for(plan: ChangePlan, scope: Scope) -> Changed:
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

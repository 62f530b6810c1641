"""Applying a change's plan, in the change's own transaction."""

from datetime import datetime
from typing import Any
from uuid import UUID

from memoryapp.changes import fingerprints
from memoryapp.changes.plan import Cause, ChangePlan
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Recipe, Scope
from memoryapp.search.updates import update_records
from memoryapp.webhooks import events


def apply_change(plan: ChangePlan, scope: Scope, now: datetime) -> dict[UUID, UUID]:
    """Take all that the plan reaches out of use, and return the fingerprints left, each with its scope's id.

    Call it under the scope's lock, before the records themselves change.
    """
    cause, contexts = plan.effects.notice, plan.contexts
    notice: dict[str, Any] = {"owner_told_at": now, "dismissed": False} if scope.owner_id else {}
    if contexts.update(outdated_at=now, outdated_by=cause, **notice):
        events.announce("context.outdated", scope, contexts.values_list("id", flat=True), now, cause=cause)
    jobs.cancel(plan.jobs, now)
    if plan.withheld:
        update_records(plan.withheld, withheld=True)
    update_records(plan.stale, status=Status.STALE, updated_at=now)
    if Recipe.objects.filter(sources__in=in_ids(plan.reached)).exists():
        jobs.enqueue_once(scope, "repair", now)
    return fingerprints.leave(plan.fingerprinted, now, for_good=plan.cause != Cause.CORRECTED)

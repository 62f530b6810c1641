"""What a change does to everything built on the old value, in the change's own transaction."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.changes import plan
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Context, Dependency, Job, Recipe, Record, Scope
from memoryapp.search.updates import update_records
from memoryapp.webhooks import events


@dataclass(frozen=True)
class Reach:
    """How much a change reached, of what the actor can see."""

    invalidated: int = 0
    cancelled_jobs: int = 0
    outdated_contexts: int = 0


def invalidate(
    actor: Actor | None,
    scope: Scope,
    changing: Collection[UUID],
    cause: str,
    now: datetime,
    withheld: Collection[UUID] = (),
) -> Reach:
    """Mark the descendants stale, cancel the jobs that read any of them, give notice, and queue the repair.

    The `withheld` messages leave recall too. Their summaries go stale, and other facts drawn from them do not.
    Call it under the scope's lock, before the records themselves change. Its queries do not grow in number.
    """
    summaries: set[UUID] = set()
    if withheld:
        edges = Dependency.objects.filter(parent_id__in=in_ids(withheld), record__kind=Kind.SUMMARY)
        summaries = set(edges.filter(revision=F("record__head")).values_list("record_id", flat=True))
        update_records(withheld, withheld=True)
    descendants = (summaries | graph.descendants({*changing, *summaries})).difference(changing)
    active = list(Record.objects.filter(id__in=in_ids(descendants), status=Status.ACTIVE).values_list("id", flat=True))
    reach = Reach()
    if actor and not actor.is_agent:
        seen = plan.seen_by(actor, changing, active)
        reach = Reach(seen.records.count(), seen.jobs.count(), seen.contexts.count())
    reached = {*changing, *active, *withheld}
    notice: dict[str, Any] = {"owner_told_at": now, "dismissed": False} if scope.owner_id else {}
    contexts = Context.objects.filter(plan.holding(reached))
    if contexts.update(outdated_at=now, outdated_by=cause, **notice):
        events.announce("context.outdated", scope, contexts.values_list("id", flat=True), now, cause=cause)
    jobs.cancel(Job.objects.filter(plan.reading(reached)), now)
    update_records(active, status=Status.STALE, updated_at=now)
    if Recipe.objects.filter(sources__in=in_ids(reached)).exists():
        jobs.enqueue_once(scope, "repair", now)
    return reach

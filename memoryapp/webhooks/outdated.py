"""Telling webhooks of the contexts that end with no change to a record: by a pause, or by a date that passes."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from accounts.locks import writing
from memoryapp.access import graph, manifests
from memoryapp.common.choices import FOR_A_JOB
from memoryapp.common.sql import in_ids
from memoryapp.models import Context, Installation, Record, Scope, Webhook
from memoryapp.webhooks import events
from memoryapp.webhooks.messages import EventName

EVENT: EventName = "context.outdated"


def announce_pause(scopes: QuerySet[Scope], now: datetime) -> None:
    """Announce the contexts that pausing recall in these scopes ends. Call it before their `recall_epoch` rises."""
    for scope in scopes:
        same_epoch = {"epoch": scope.epoch, "recall_epoch": scope.recall_epoch}
        contexts = _of_callers().filter(owner_id=scope.owner_id, purpose=scope.purpose, **same_epoch)
        if contexts.exists():
            events.announce(EVENT, scope, contexts.values_list("id", flat=True), now, cause="paused")


def announce_endings(now: datetime) -> None:
    """Announce, once, the contexts that held a record whose `expires_at` has passed, or one that rests on it."""
    wanting = [webhook for webhook in Webhook.objects.only("events", "created_at") if EVENT in webhook.events]
    if not wanting:
        return
    told_at = Installation.objects.get_or_create(id=1)[0].endings_told_at
    first = min(webhook.created_at for webhook in wanting)
    ended = Record.objects.filter(head__expires_at__gt=max(first, told_at or first), head__expires_at__lte=now)
    if not (ended_ids := set(ended.values_list("id", flat=True))):
        return
    held = manifests.holding_present_version(ended_ids | graph.descendants(ended_ids))
    contexts = _of_callers().filter(id__in=in_ids(held))
    by_scope: dict[tuple[UUID, UUID | None, str], list[Context]] = defaultdict(list)
    for context in contexts.only("tenant_id", "owner_id", "purpose"):
        by_scope[context.tenant_id, context.owner_id, context.purpose].append(context)
    with writing():
        # Of several workers, the one that moves the mark announces them.
        if Installation.objects.filter(endings_told_at=told_at).update(endings_told_at=now):
            for alike in by_scope.values():
                events.announce(EVENT, alike[0], (context.id for context in alike), now, cause="expired")


def _of_callers() -> QuerySet[Context]:
    return Context.objects.exclude(history=FOR_A_JOB)

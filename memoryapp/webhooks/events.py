"""Queueing a change's webhook messages, in its own transaction."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import transaction

from memoryapp.jobs import queue as jobs
from memoryapp.models import Context, Delivery, Receipt, Record, Scope, Webhook
from memoryapp.webhooks.messages import EventName, list_name
from memoryapp.webhooks.queries import has_due

TASK = "wellkept.deliver"


def announce(
    event: EventName, whose: Scope | Record | Receipt | Context, ids: Iterable[UUID], now: datetime, **codes: str | int
) -> None:
    """Write one row for each webhook that wants the event, however many ids it has: the worker divides a long list.

    Where none wants it, this is one query, and `ids` is not read.
    """
    webhooks = Webhook.objects.filter(tenant_id=whose.tenant_id).annotate(dispatched=has_due(now))
    wanting = [webhook for webhook in webhooks if event in webhook.events]
    if not wanting:
        return
    person_id = whose.owner_id and str(whose.owner_id)
    data = {"purpose": whose.purpose, "person_id": person_id, list_name(event): sorted(map(str, ids)), **codes}
    Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event=event, data=data, created_at=now, due_at=now) for webhook in wanting
    )
    for webhook in wanting:
        if not (webhook.paused or webhook.dispatched):
            dispatch_after_commit(webhook.id)


def dispatch_after_commit(webhook_id: UUID) -> None:
    transaction.on_commit(partial(jobs.dispatch, webhook_id, TASK))

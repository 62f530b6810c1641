"""Sending webhook messages. The rows are the truth; the broker carries only the id of a webhook to look at."""

import json
import random
import time
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from uuid import UUID

from cryptography.fernet import InvalidToken
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.locks import writing
from memoryapp.jobs import lanes
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.fairness import Whose
from memoryapp.jobs.queue import LEASE
from memoryapp.models import Delivery, Webhook
from memoryapp.webhooks import events, handles, http, messages, outdated, signing
from memoryapp.webhooks.messages import DeliveryStatus
from memoryapp.webhooks.queries import due_deliveries, has_due

TURN_SECONDS = 4
KEPT = timedelta(days=30)
DELETED_AT_ONCE = 250


def _ready(now: datetime) -> QuerySet[Webhook]:
    return Webhook.objects.filter(Q(busy_until=None) | Q(busy_until__lte=now), has_due(now), paused=False)


def sweep(now: datetime) -> None:
    outdated.announce_endings(now)
    for webhook_id in list(_ready(now).values_list("id", flat=True)):
        if not jobs.dispatch(webhook_id, events.TASK):
            break


def deliver(webhook_id: UUID) -> None:
    lanes.run("webhooks", _take_turn, webhook_id, whose=Whose(webhook_id))


def _take_turn(webhook_id: UUID) -> lanes.Steps:
    """Send what is due, oldest first. After one turn, which ends within its lease, the rest is left to the sweep."""
    now, turn_ends = timezone.now(), time.monotonic() + TURN_SECONDS
    if not _ready(now).filter(id=webhook_id).update(busy_until=now + LEASE):
        return
    try:
        while time.monotonic() < turn_ends:
            due = due_deliveries(timezone.now()).filter(webhook_id=webhook_id, webhook__paused=False)
            if (delivery := due.select_related("webhook").order_by("due_at").first()) is None:
                break
            _divide(delivery)
            yield from _attempt(delivery)
    finally:
        Webhook.objects.filter(id=webhook_id, busy_until=now + LEASE).update(busy_until=None)


def _divide(delivery: Delivery) -> None:
    """Leave the first ids of a long list in this message, and move the rest to new ones."""
    name, most = messages.list_name(delivery.event), messages.IDS_A_MESSAGE
    ids = delivery.data.get(name, [])
    if len(ids) <= most:
        return
    delivery.data, *rest = (delivery.data | {name: ids[start : start + most]} for start in range(0, len(ids), most))
    same = {name: getattr(delivery, name) for name in ("webhook_id", "event", "created_at", "due_at")}
    with writing():
        if Delivery.objects.filter(id=delivery.id).update(data=delivery.data):
            Delivery.objects.bulk_create(Delivery(data=data, **same) for data in rest)


def _body(delivery: Delivery) -> str:
    data = handles.with_handle(delivery.data)
    timestamp = delivery.created_at.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return json.dumps({"type": delivery.event, "timestamp": timestamp, "data": data}, sort_keys=True)


def _attempt(delivery: Delivery) -> lanes.Steps:
    webhook, body = delivery.webhook, _body(delivery)
    try:
        headers = signing.signed_headers(webhook, str(delivery.id), timezone.now(), body)
    except InvalidToken:
        _note(delivery, "This webhook's secret was lost with the server's secret key. Replace the secret.")
        return
    headers |= {"Content-Type": "application/json", "User-Agent": "Wellkept"}
    reply: http.Reply | http.Unreachable = yield http.post(webhook.url, headers, body.encode())
    if isinstance(reply, http.Unreachable):
        _note(delivery, str(reply))
        return
    error: str | None = f"The receiver answered with HTTP {reply.status}."
    if 200 <= reply.status < 300:
        error = None
    elif 300 <= reply.status < 400:
        error = f"{error} Redirects are not followed, so give the final address."
    elif reply.status == HTTPStatus.GONE:
        error = f"{error} That asks for no more messages, so the webhook was paused."
        Webhook.objects.filter(id=webhook.id, url=webhook.url).update(paused=True)
    _note(delivery, error, reply.retry_after)


def _note(delivery: Delivery, error: str | None, retry_after: str = "") -> None:
    now, attempts = timezone.now(), delivery.attempts + 1
    row = Delivery.objects.filter(id=delivery.id, status=DeliveryStatus.QUEUED)
    if error and (wait := messages.wait_after(delivery.event, attempts, retry_after)):
        row.update(attempts=attempts, error=error, due_at=now + wait * random.uniform(1, 1.1))
    else:
        status = DeliveryStatus.FAILED if error else DeliveryStatus.DELIVERED
        delivered = {} if error else {"data": handles.unsealed(delivery.data)}
        row.update(attempts=attempts, error=error, status=status, finished_at=now, **delivered)


def expire(now: datetime) -> None:
    """Drop finished deliveries after a while, and any that was written while its webhook was being deleted."""
    old = Delivery.objects.filter(Q(finished_at__lte=now - KEPT) | ~Q(webhook__in=Webhook.objects.all()))
    ids = list(old.values_list("id", flat=True))
    for start in range(0, len(ids), DELETED_AT_ONCE):
        old.filter(id__in=ids[start : start + DELETED_AT_ONCE]).delete()

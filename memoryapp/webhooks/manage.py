"""What an admin does with webhooks."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, TooLarge
from accounts.locks import lock, writing
from accounts.watching import watched
from memoryapp.models import Delivery, Webhook
from memoryapp.webhooks import http, signing
from memoryapp.webhooks.events import dispatch_after_commit
from memoryapp.webhooks.messages import (
    OLD_SECRETS,
    TEST,
    WEBHOOKS_A_TENANT,
    DeliveryStatus,
    NewWebhook,
    Rotation,
    WebhookChange,
)
from memoryapp.webhooks.queries import UNDELIVERED, get_delivery, get_webhook, visible_webhooks


def add_webhook(*, actor: Actor, new: NewWebhook, now: datetime) -> Webhook:
    existing = visible_webhooks(actor)
    _check_address(new.url)
    with writing():
        lock("webhooks", actor.tenant_id)
        if existing.count() >= WEBHOOKS_A_TENANT:
            raise TooLarge(f"There can be at most {WEBHOOKS_A_TENANT} webhooks. Delete one first.", field="url")
        fields = {"url": new.url, "events": new.events, "secret": signing.new_secret()}
        return existing.get(id=Webhook.objects.create(tenant_id=actor.tenant_id, created_at=now, **fields).id)


def _check_address(url: str) -> None:
    try:
        http.checked_addresses(url)
    except http.Unreachable as refusal:
        raise Invalid(f"url: {refusal}", field="url") from None


def change_webhook(*, actor: Actor, webhook_id: UUID, change: WebhookChange, now: datetime) -> Webhook:
    """Change a webhook. Its messages wait while it is paused, and go to the address that it has when they are sent."""
    seen = get_webhook(actor, webhook_id)
    if change.url not in (None, seen.url):
        _check_address(str(change.url))
    with writing():
        lock("webhooks", actor.tenant_id)
        with watched(seen, now):
            Webhook.objects.filter(id=webhook_id).update(**change.model_dump(exclude_none=True))
        dispatch_after_commit(webhook_id)
        return get_webhook(actor, webhook_id)


def rotate_secret(*, actor: Actor, webhook_id: UUID, rotation: Rotation, now: datetime) -> Webhook:
    with writing():
        lock("webhooks", actor.tenant_id)
        webhook = get_webhook(actor, webhook_id)
        signing.replace_secret(webhook, timedelta(hours=rotation.overlap_hours), now)
        if len(webhook.old_secrets) > OLD_SECRETS:
            raise TooLarge(
                f"At most {OLD_SECRETS} old secrets can be in use. Wait for one to end, or choose no overlap.",
                field="overlap_hours",
            )
        with watched(webhook, now):
            webhook.save(update_fields=["secret", "old_secrets"])
    return webhook


def delete_webhook(*, actor: Actor, webhook_id: UUID, now: datetime) -> None:
    with writing():
        lock("webhooks", actor.tenant_id)
        webhook = get_webhook(actor, webhook_id)
        with watched(webhook, now):
            webhook.delete()


def send_test(*, actor: Actor, webhook_id: UUID, now: datetime) -> Delivery:
    with writing():
        webhook = get_webhook(actor, webhook_id)
        if webhook.paused:
            raise Conflict("This webhook is paused. Resume it, then send the test.", code="not_active")
        dispatch_after_commit(webhook_id)
        return webhook.deliveries.create(event=TEST, data={}, created_at=now, due_at=now)


def retry_delivery(*, actor: Actor, delivery_id: UUID, now: datetime) -> Delivery:
    with writing():
        if not _retry(get_delivery(actor, delivery_id).webhook_id, Delivery.objects.filter(id=delivery_id), now):
            raise Conflict("Only a delivery whose last try failed can be retried.", code="not_failed")
        return get_delivery(actor, delivery_id)


def retry_deliveries(*, actor: Actor, webhook_id: UUID, now: datetime) -> int:
    """Retry all of a webhook's deliveries whose last try failed, and say how many."""
    with writing():
        return _retry(webhook_id, get_webhook(actor, webhook_id).deliveries.all(), now)


def _retry(webhook_id: UUID, deliveries: QuerySet[Delivery], now: datetime) -> int:
    if Webhook.objects.filter(id=webhook_id, paused=True).exists():
        raise Conflict("This webhook is paused. Resume it, then try again.", code="not_active")
    dispatch_after_commit(webhook_id)
    # Its error stands until a try succeeds.
    afresh = {"status": DeliveryStatus.QUEUED, "attempts": 0, "due_at": now, "finished_at": None}
    return deliveries.filter(UNDELIVERED).update(**afresh)

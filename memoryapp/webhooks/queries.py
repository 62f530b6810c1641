from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters
from memoryapp.models import Delivery, Webhook
from memoryapp.webhooks.messages import DeliveryFilter, DeliveryStatus

# Given up on, or waiting for another try.
UNDELIVERED = Q(status__in=(DeliveryStatus.QUEUED, DeliveryStatus.FAILED), error__isnull=False)


def visible_webhooks(actor: Actor) -> QuerySet[Webhook]:
    """Return the tenant's webhooks. Each hears of every purpose, so a key that is limited to some is refused."""
    actor.require_admin()
    actor.require_all_purposes()
    failing = Delivery.objects.filter(UNDELIVERED, webhook=OuterRef("id"))
    return Webhook.objects.filter(tenant_id=actor.tenant_id).annotate(failing=Exists(failing))


def get_webhook(actor: Actor, webhook_id: UUID) -> Webhook:
    return or_not_found(visible_webhooks(actor).filter(id=webhook_id).first() if actor.is_admin else None, "webhook")


def visible_deliveries(actor: Actor) -> QuerySet[Delivery]:
    return Delivery.objects.filter(webhook__in=visible_webhooks(actor).values("id")).defer("data")


def get_delivery(actor: Actor, delivery_id: UUID) -> Delivery:
    return or_not_found(
        visible_deliveries(actor).filter(id=delivery_id).first() if actor.is_admin else None, "delivery"
    )


def list_deliveries(actor: Actor, webhook_id: UUID, filters: DeliveryFilter) -> Page[Delivery]:
    rows = get_webhook(actor, webhook_id).deliveries.defer("data")
    wanted = UNDELIVERED if filters.status == DeliveryStatus.FAILED else given_filters(status=filters.status)
    return paginate(rows.filter(wanted), filters)


def due_deliveries(now: datetime) -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.QUEUED, due_at__lte=now)


def has_due(now: datetime) -> Exists:
    """Build the condition that a webhook has a delivery due."""
    return Exists(due_deliveries(now).filter(webhook=OuterRef("id")))

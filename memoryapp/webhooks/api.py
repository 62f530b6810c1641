from datetime import datetime
from functools import partial
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate
from memoryapp.webhooks import manage, queries, signing
from memoryapp.webhooks.messages import DeliveryFilter, DeliveryStatus, NewWebhook, Rotation, WebhookChange

route = router("webhooks")


class Webhook(TypedDict):
    """It is `failing` while it has a delivery whose last try failed. Until `overlap_until`, an old secret signs too."""

    id: UUID
    url: str
    events: list[str]
    paused: bool
    failing: bool
    overlap_until: datetime | None
    created_at: datetime


class MadeWebhook(Webhook):
    """`secret` is shown once: a replay has null."""

    secret: str | None


class Delivery(TypedDict):
    """`id` is the message's `webhook-id` header. `error` is about the last try, and `due_at` is the next."""

    id: UUID
    webhook: UUID
    event: str
    status: str
    attempts: int
    error: str | None
    created_at: datetime
    due_at: datetime | None
    finished_at: datetime | None


class Retried(TypedDict):
    retried: int


def _webhook(call: Call, webhook: models.Webhook) -> Webhook:
    return shaped(Webhook, webhook, overlap_until=signing.overlap_until(webhook, call.now))


def _with_secret(call: Call, webhook: models.Webhook) -> MadeWebhook:
    return shown("webhook", MadeWebhook(**_webhook(call, webhook), secret=signing.secret_of(webhook)))


def _delivery(delivery: models.Delivery) -> Delivery:
    due_at = delivery.due_at if delivery.status == DeliveryStatus.QUEUED else None
    return shown("delivery", shaped(Delivery, delivery, webhook=delivery.webhook_id, due_at=due_at))


@loads_by_id("webhook")
def _webhook_again(call: Call, webhook_id: UUID) -> MadeWebhook:
    return MadeWebhook(**_webhook(call, queries.get_webhook(call.actor, webhook_id)), secret=None)


@route("POST", "/webhooks", 201)
def create_webhook(call: Call, body: NewWebhook) -> MadeWebhook:
    """Have an address told of the tenant's changes, in signed messages that hold ids. Admins only."""
    return _with_secret(call, manage.add_webhook(actor=call.actor, new=body, now=call.now))


@route("GET", "/webhooks")
def list_webhooks(call: Call, query: Paging) -> Listing[Webhook]:
    """The tenant's webhooks."""
    return listing_of(call, paginate(queries.visible_webhooks(call.actor), query), partial(_webhook, call))


@route("GET", "/webhooks/{id}")
def get_webhook(call: Call, id: UUID) -> Webhook:
    """One webhook."""
    return _webhook(call, queries.get_webhook(call.actor, id))


@route("PATCH", "/webhooks/{id}")
def change_webhook(call: Call, id: UUID, body: WebhookChange) -> Webhook:
    """Change its address or events, or pause it. While it is paused, its messages wait."""
    return _webhook(call, manage.change_webhook(actor=call.actor, webhook_id=id, change=body, now=call.now))


@route("POST", "/webhooks/{id}/secret")
def rotate_webhook_secret(call: Call, id: UUID, body: Rotation) -> MadeWebhook:
    """Replace its secret. During the overlap, each message has a signature by the new secret and by the old."""
    return _with_secret(call, manage.rotate_secret(actor=call.actor, webhook_id=id, rotation=body, now=call.now))


@route("DELETE", "/webhooks/{id}", 204)
def delete_webhook(call: Call, id: UUID) -> None:
    """Delete a webhook, with its deliveries and whatever was still to be sent."""
    manage.delete_webhook(actor=call.actor, webhook_id=id, now=call.now)


@route("POST", "/webhooks/{id}/test", 202)
def send_webhook_test(call: Call, id: UUID) -> Delivery:
    """Queue a `webhook.test` message, which is tried once."""
    return _delivery(manage.send_test(actor=call.actor, webhook_id=id, now=call.now))


@route("GET", "/webhooks/{id}/deliveries")
def list_deliveries(call: Call, id: UUID, query: DeliveryFilter) -> Listing[Delivery]:
    """A webhook's messages, newest first."""
    return listing_of(call, queries.list_deliveries(call.actor, id, query), _delivery)


@route("POST", "/webhooks/{id}/retry")
def retry_deliveries(call: Call, id: UUID) -> Retried:
    """Retry every delivery of this webhook whose last try failed."""
    return {"retried": manage.retry_deliveries(actor=call.actor, webhook_id=id, now=call.now)}


@route("GET", "/deliveries/{id}")
@loads_by_id("delivery")
def get_delivery(call: Call, id: UUID) -> Delivery:
    """One delivery."""
    return _delivery(queries.get_delivery(call.actor, id))


@route("POST", "/deliveries/{id}/retry")
def retry_delivery(call: Call, id: UUID) -> Delivery:
    """Send now a delivery whose last try failed, and start its schedule afresh."""
    return _delivery(manage.retry_delivery(actor=call.actor, delivery_id=id, now=call.now))

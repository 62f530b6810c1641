"""Webhooks: the addresses that are told of changes, and what was sent to each."""

from uuid import UUID

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from memoryapp.common.paging import paginate
from memoryapp.models import Webhook
from memoryapp.panel import wording
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.webhooks import manage, signing
from memoryapp.webhooks.messages import (
    EVENTS,
    OVERLAP_HOURS,
    DeliveryFilter,
    DeliveryStatus,
    NewWebhook,
    Rotation,
    WebhookChange,
)
from memoryapp.webhooks.queries import get_webhook, list_deliveries, visible_webhooks

SHOWN = [("", "All"), *wording.choices("delivery", *DeliveryStatus)]


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", help_text="Where the messages go, such as https://example.com/hooks.")
    events = forms.MultipleChoiceField(
        label="What to tell it about",
        choices=wording.choices("webhook_event", *EVENTS, explained=True),
        initial=EVENTS,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


class RotationForm(forms.Form):
    overlap_hours = forms.TypedChoiceField(
        label="Keep the old secret working for",
        help_text="Until then, messages can be checked with either secret, so the receiver misses none.",
        choices=[(OVERLAP_HOURS, "A day"), (7 * 24, "A week"), (1, "An hour"), (0, "No time: stop it now")],
        coerce=int,
    )


def _show_secret(visit: Visit, made: Webhook) -> HttpResponse:
    """Show it in this answer, since a page of its own could be opened again."""
    secret, until = signing.secret_of(made), signing.overlap_until(made, visit.now)
    return visit.show("webhooks/webhook_made", webhook=made, secret=secret, overlap_until=until)


@page(admin=True)
def webhooks(visit: Visit) -> HttpResponse:
    return visit.show("webhooks/webhooks", found=paginate(visible_webhooks(visit.actor), visit.paging()))


@page("GET", "POST", admin=True)
def add(visit: Visit) -> HttpResponse:
    form = visit.form(WebhookForm)
    if form.is_valid():
        with explaining(form):
            made = manage.add_webhook(actor=visit.actor, new=parse(NewWebhook, form.cleaned_data), now=visit.now)
            return _show_secret(visit, made)
    return visit.show("form", form=form, title="Add a webhook", action="Add the webhook", back="panel:webhooks")


@page(admin=True)
def webhook(visit: Visit, webhook_id: UUID) -> HttpResponse:
    one, status = get_webhook(visit.actor, webhook_id), visit.request.GET.get("status", "")
    filters = parse(DeliveryFilter, visit.paging().model_dump() | {"status": status or None})
    found = list_deliveries(visit.actor, webhook_id, filters)
    untried = any(delivery.status == DeliveryStatus.QUEUED and not delivery.attempts for delivery in found.items)
    return visit.show(
        "webhooks/webhook",
        webhook=one,
        overlap_until=signing.overlap_until(one, visit.now),
        found=found,
        shown=SHOWN,
        status=status,
        working=untried and not one.paused,
    )


@page("GET", "POST", admin=True)
def edit(visit: Visit, webhook_id: UUID) -> HttpResponse:
    one = get_webhook(visit.actor, webhook_id)
    form = visit.form(WebhookForm, initial={"url": one.url, "events": one.events})
    if form.is_valid():
        with explaining(form):
            change = parse(WebhookChange, form.cleaned_data)
            manage.change_webhook(actor=visit.actor, webhook_id=webhook_id, change=change, now=visit.now)
            return visit.done("Saved. Its secret is the same as before.", "webhook", webhook_id)
    return visit.show("form", form=form, title="Change the webhook", action="Save", back="panel:webhooks")


@page("GET", "POST", admin=True)
def rotate(visit: Visit, webhook_id: UUID) -> HttpResponse:
    get_webhook(visit.actor, webhook_id)
    form = visit.form(RotationForm)
    if form.is_valid():
        with explaining(form):
            rotation = parse(Rotation, form.cleaned_data)
            made = manage.rotate_secret(actor=visit.actor, webhook_id=webhook_id, rotation=rotation, now=visit.now)
            return _show_secret(visit, made)
    return visit.show("form", form=form, title="Replace the secret", action="Make a new secret", back="panel:webhooks")


@page("POST", admin=True)
def pause(visit: Visit, webhook_id: UUID) -> HttpResponse:
    paused = visit.request.POST.get("turn") != "on"
    manage.change_webhook(actor=visit.actor, webhook_id=webhook_id, change=WebhookChange(paused=paused), now=visit.now)
    said = "Paused. Its messages will wait." if paused else "Resumed. Any messages that waited are on their way."
    return visit.done(said, "webhook", webhook_id)


@page("POST", admin=True)
def delete(visit: Visit, webhook_id: UUID) -> HttpResponse:
    manage.delete_webhook(actor=visit.actor, webhook_id=webhook_id, now=visit.now)
    return visit.done("Webhook deleted.", "webhooks")


@page("POST", admin=True)
def send_test(visit: Visit, webhook_id: UUID) -> HttpResponse:
    manage.send_test(actor=visit.actor, webhook_id=webhook_id, now=visit.now)
    return visit.done("A test is on its way. Its result appears below.", "webhook", webhook_id)


@page("POST", admin=True)
def retry_all(visit: Visit, webhook_id: UUID) -> HttpResponse:
    count = manage.retry_deliveries(actor=visit.actor, webhook_id=webhook_id, now=visit.now)
    return visit.done(f"Trying {count} again.", "webhook", webhook_id)


@page("POST", admin=True)
def retry(visit: Visit, delivery_id: UUID) -> HttpResponse:
    delivery = manage.retry_delivery(actor=visit.actor, delivery_id=delivery_id, now=visit.now)
    return visit.done("Trying again.", "webhook", delivery.webhook_id)

"""What a shorter retention period would erase. It is saved only with the confirmation that came with those counts."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from django.core import signing

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import Input, parse
from memoryapp.access import graph
from memoryapp.common.choices import Status
from memoryapp.common.fields import PurposeName, Retention
from memoryapp.common.sql import in_ids
from memoryapp.controls import due
from memoryapp.models import Context, Event, Exchange, Purpose, Record

CONFIRMATION_LIFE = timedelta(hours=1)
SALT = "wellkept.retention"


class Periods(Input):
    """The days to preview, as a query string gives them."""

    records: int | None = None
    messages: int | None = None
    queries: int | None = None
    payloads: int | None = None
    contexts: int | None = None
    activity: int | None = None


@dataclass(frozen=True)
class Losses:
    """`records` includes what was drawn from them. `held` is how many of all these wait for a hold to end."""

    records: int
    messages: int
    queries: int
    payloads: int
    contexts: int
    activity: int
    people: int
    held: int


@dataclass(frozen=True)
class RetentionPreview:
    erases: Losses
    confirmation: str

    @property
    def erases_something(self) -> bool:
        return any(asdict(self.erases).values())


def preview_retention(*, actor: Actor, purpose: str, change: Retention, now: datetime) -> RetentionPreview:
    """Count what is already older than each period that this change shortens."""
    actor.require_admin()
    settings = _settings(actor, purpose)
    days = _shortened(settings, change)
    return RetentionPreview(_losses(settings, days, now), signing.dumps(_terms(settings, days), salt=SALT))


def refuse_unseen(actor: Actor, purpose: str, change: Retention, confirmation: str | None, now: datetime) -> None:
    """Refuse periods that would erase something, unless the confirmation is from a recent preview of just these."""
    settings = _settings(actor, purpose)
    if confirmation and _confirmed(confirmation) == _terms(settings, _shortened(settings, change)):
        return
    preview = preview_retention(actor=actor, purpose=purpose, change=change, now=now)
    if preview.erases_something:
        detail = "These periods would erase what `erases` counts. To go ahead, send them again with `confirmation`."
        raise Conflict(detail, code="unconfirmed_erasure", **asdict(preview))


def _settings(actor: Actor, purpose: str) -> Purpose:
    named = {"tenant_id": actor.tenant_id, "slug": actor.purpose(parse(PurposeName, {"purpose": purpose}).purpose)}
    return Purpose.objects.filter(**named).first() or Purpose(**named)


def _shortened(settings: Purpose, change: Retention) -> dict[str, int]:
    present = Retention(**settings.retention).model_dump()
    return {name: days for name, days in change.given().items() if days and days < (present[name] or days + 1)}


def _terms(settings: Purpose, days: dict[str, int]) -> list[object]:
    return [str(settings.tenant_id), settings.slug, days]


def _confirmed(confirmation: str) -> object:
    try:
        return signing.loads(confirmation, salt=SALT, max_age=CONFIRMATION_LIFE)
    except signing.BadSignature:
        return None


def _losses(settings: Purpose, days: dict[str, int], now: datetime) -> Losses:
    records = messages = Record.objects.none()
    asked = contexts = Context.objects.none()
    sent, events = Exchange.objects.none(), Event.objects.none()
    if "records" in days:
        old = due.records(settings, days["records"], now).values_list("id", flat=True)
        reached = graph.ever_drawn_from(old, replies=False)
        records = Record.objects.filter(id__in=in_ids(reached)).exclude(status=Status.ERASED)
    if "messages" in days:
        messages = due.messages(settings, days["messages"], now)
    if "queries" in days:
        asked = due.asked(due.contexts(settings), days["queries"], now).filter(query__isnull=False)
    if "payloads" in days:
        sent = due.sent(due.contexts(settings), days["payloads"], now).exclude(request__isnull=True, reply__isnull=True)
    if "contexts" in days:
        contexts = due.unneeded_contexts(settings, days["contexts"], now)
    if "activity" in days:
        events = due.activity(settings, days["activity"], now)
    holdable = (records, messages, contexts, events)
    owned = [*((rows, "owner_id") for rows in (*holdable, asked)), (sent, "context__owner_id")]
    people = {owner for rows, field in owned for owner in rows.values_list(field, flat=True).distinct() if owner}
    held = sum(rows.filter(due.held(settings)).count() for rows in holdable)
    counts = records.count(), messages.count(), asked.count(), sent.count(), contexts.count(), events.count()
    return Losses(*counts, len(people), held)

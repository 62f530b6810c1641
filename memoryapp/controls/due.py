"""What a retention period has run out for. Enforcing a period and previewing one both read it here."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryapp.common.choices import Kind
from memoryapp.common.sql import referred_to
from memoryapp.models import Context, Event, Exchange, Grant, Hold, ProxiedTurn, Purpose, Record, Revision
from memoryapp.models.records import RETAINED


def records(purpose: Purpose, days: int, now: datetime) -> QuerySet[Record]:
    kinds = [kind for kind in Kind if kind != Kind.MESSAGE]
    return _personal(purpose, days, now).filter(head__created_at__lte=now - timedelta(days=days), kind__in=kinds)


def messages(purpose: Purpose, days: int, now: datetime) -> QuerySet[Record]:
    return _personal(purpose, days, now).filter(kind=Kind.MESSAGE)


def contexts(purpose: Purpose) -> QuerySet[Context]:
    return Context.objects.filter(_named(purpose))


def asked(among: QuerySet[Context], days: int, now: datetime) -> QuerySet[Context]:
    return among.filter(created_at__lte=now - timedelta(days=days))


def sent(among: QuerySet[Context], days: int, now: datetime) -> QuerySet[Exchange]:
    theirs = Exists(among.filter(id=OuterRef("context_id")))
    return Exchange.objects.filter(theirs, created_at__lte=now - timedelta(days=days))


def unneeded_contexts(purpose: Purpose, days: int, now: datetime) -> QuerySet[Context]:
    """Return the old contexts on which nothing rests.

    Through its context, a correction reaches a reply, and a private chat takes back what was written in it. So a
    context stays for as long as those have words. It also stays for a live grant, and for whatever else refers to it.
    """
    needed = Q(
        Exists(Record.objects.filter(context=OuterRef("id"), head__isnull=False, blanked=False)),
        Exists(Revision.objects.filter(context=OuterRef("id"), record__blanked=False)),
        Exists(Grant.objects.filter(context=OuterRef("id"), expires_at__gt=now)),
        referred_to(Context, but=[Record, Revision, Grant, Exchange, ProxiedTurn]),
        _connector=Q.OR,
    )
    return asked(contexts(purpose), days, now).exclude(needed)


def activity(purpose: Purpose, days: int, now: datetime) -> QuerySet[Event]:
    return Event.objects.filter(_named(purpose), created_at__lte=now - timedelta(days=days))


def held(purpose: Purpose) -> Exists:
    """Match the purpose's records, contexts or events that a hold covers."""
    holds = Hold.objects.filter(Q(purpose=None) | Q(purpose=purpose.slug), tenant_id=purpose.tenant_id)
    return Exists(holds.filter(Q(owner=None) | Q(owner=OuterRef("owner"))))


def _personal(purpose: Purpose, days: int, now: datetime) -> QuerySet[Record]:
    return Record.objects.filter(RETAINED, _named(purpose), created_at__lte=now - timedelta(days=days))


def _named(purpose: Purpose) -> Q:
    return Q(tenant_id=purpose.tenant_id, purpose=purpose.slug)

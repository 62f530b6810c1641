"""What a retention period has run out for. Enforcing a period and previewing one both read it here."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from memoryapp.common.choices import Kind, Status
from memoryapp.models import Context, Exchange, Purpose, Record


def records(purpose: Purpose, days: int, now: datetime) -> QuerySet[Record]:
    return _personal(purpose).filter(head__created_at__lte=now - timedelta(days=days)).exclude(kind=Kind.MESSAGE)


def messages(purpose: Purpose, days: int, now: datetime) -> QuerySet[Record]:
    return _personal(purpose).filter(created_at__lte=now - timedelta(days=days), kind=Kind.MESSAGE, blanked=False)


def contexts(purpose: Purpose) -> QuerySet[Context]:
    return Context.objects.filter(_named(purpose))


def asked(among: QuerySet[Context], days: int, now: datetime) -> QuerySet[Context]:
    return among.filter(created_at__lte=now - timedelta(days=days))


def sent(among: QuerySet[Context], days: int, now: datetime) -> QuerySet[Exchange]:
    return Exchange.objects.filter(context__in=among, created_at__lte=now - timedelta(days=days))


def _personal(purpose: Purpose) -> QuerySet[Record]:
    return Record.objects.filter(_named(purpose), owner__isnull=False).exclude(status=Status.ERASED)


def _named(purpose: Purpose) -> Q:
    return Q(tenant_id=purpose.tenant_id, purpose=purpose.slug)

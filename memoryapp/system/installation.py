"""Keeping several processes in step: one secret key, one retention pass at a time, and who is running."""

import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import Q

from accounts.errors import Conflict
from accounts.tokens import keyed_digest
from memoryapp.models import Installation, Worker
from memoryapp.system.status import SILENCE

logger = logging.getLogger(__name__)


def agree_on_key() -> None:
    """Refuse a key that this machine made for itself, if the database is used with another.

    Under a second key, sign-ins and retries would work only here, and what was erased could be imported again.
    """
    if connection.vendor != "postgresql":
        return
    digest = _key_digest()
    known = Installation.objects.get_or_create(id=1)[0].key_digest
    if known == digest:
        return
    if known and not settings.SECRET_KEY_IS_GIVEN:
        raise Conflict(
            "this database is used with another secret key. Give every process the same WELLKEPT_SECRET_KEY: "
            "if it was never set, it is the file secret-key in the first machine's data folder."
        )
    if known:
        logger.warning("WELLKEPT_SECRET_KEY is not the key last used with this database. Every process needs the same.")
    Installation.objects.update(key_digest=digest)


def note_key() -> None:
    """Record the server's secret key on SQLite. A command's does not count: it may lack the server's variables."""
    if connection.vendor == "sqlite" and not Installation.objects.filter(key_digest=_key_digest()).exists():
        Installation.objects.update_or_create(id=1, defaults={"key_digest": _key_digest()})


def has_another_key() -> bool:
    return Installation.objects.exclude(key_digest=None).exclude(key_digest=_key_digest()).exists()


def _key_digest() -> str:
    return keyed_digest("installation", "")


def claim_retention(now: datetime) -> bool:
    """Claim this period's retention pass. Every worker asks, and the first one gets it."""
    Installation.objects.get_or_create(id=1)
    # A little short, so that a lone worker whose last pass began late does not miss its next.
    period = timedelta(seconds=settings.RETENTION_SECONDS * 0.9)
    due = Installation.objects.filter(Q(retained_at=None) | Q(retained_at__lte=now - period))
    return bool(due.update(retained_at=now))


def report_in(worker_id: UUID, now: datetime) -> None:
    if not Worker.objects.filter(id=worker_id).update(seen_at=now):
        Worker.objects.filter(seen_at__lt=now - SILENCE).delete()
        Worker.objects.create(id=worker_id, seen_at=now)


def sign_off(worker_id: UUID) -> None:
    Worker.objects.filter(id=worker_id).delete()

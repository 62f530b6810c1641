"""Keeping several processes in step: one retention pass at a time, and who is running."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from memoryapp.models import Installation, Worker
from memoryapp.system.status import SILENCE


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

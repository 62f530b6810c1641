"""Making sure, under the lock, that what a job has read without it still stands."""

from collections.abc import Iterable
from uuid import UUID

from django.utils import timezone

from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Job, Record
from memoryapp.scopes.queries import ScopePair

_STATE = ("version", "status", "withheld", "withheld_spans", "blanked", "extraction")


class Changed(Exception):
    """A record that was read has changed, so the turn must be read afresh."""


class Watch:
    def __init__(self) -> None:
        self._states: dict[UUID, tuple[object, ...]] = {}

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            self._states.setdefault(record.id, tuple(getattr(record, name) for name in _STATE))

    def require_unchanged(self) -> None:
        rows = Record.objects.filter(id__in=in_ids(self._states)).values_list("id", *_STATE)
        if {row[0]: row[1:] for row in rows} != self._states:
            raise Changed


def require_wanted(job: Job, pair: ScopePair) -> None:
    """Cancel the job if capture was paused or the scope cleared meanwhile. Otherwise renew its lease."""
    if pair.capture_paused or not pair.own or pair.own.epoch != job.epoch:
        raise jobs.JobCancelled
    if not jobs.this_attempt(job).update(due_at=timezone.now() + jobs.LEASE):
        raise jobs.JobCancelled

"""Deleting finished jobs. One that something still shows is kept, and looked at again when it is twice as old."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q

from accounts.locks import writing
from memoryapp.common.choices import JobStatus
from memoryapp.common.sql import ids_of, in_ids, referred_to
from memoryapp.models import Job, JobInput, Record

KEPT = {JobStatus.DONE: timedelta(days=1), JobStatus.CANCELLED: timedelta(days=1), JobStatus.FAILED: timedelta(days=30)}
JOBS_AT_ONCE = 250


def prune(now: datetime) -> None:
    for status, kept in KEPT.items():
        old = Job.objects.filter(status=status, due_at__lte=now - kept, finished_at__lte=now - kept)
        while jobs := list(old.order_by("due_at").defer("result")[:JOBS_AT_ONCE]):
            these = old.filter(id__in=in_ids(job.id for job in jobs))
            shown = _with_unread_turns(jobs) | ids_of(these.filter(referred_to(Job, but=[JobInput])))
            age = now - max(job.finished_at or now for job in jobs)
            with writing():
                these.filter(id__in=in_ids(shown)).update(due_at=now + age - kept + timedelta(seconds=1))
                # Locked, so that one that is being retried is not deleted.
                Job.objects.filter(id__in=in_ids(ids_of(these.select_for_update()))).only("id").delete()


def _with_unread_turns(jobs: Collection[Job]) -> set[UUID]:
    """Return the extractions that a chat offers to try again, or that restoring a cleared purpose would."""
    troubled = [job for job in jobs if job.kind == "extract" and (job.error or job.status == JobStatus.CANCELLED)]
    turns = {job.id: set(map(UUID, job.args.get("turns", ()))) for job in troubled}
    worded = Record.objects.filter(id__in=in_ids(set().union(*turns.values())), head__isnull=False, blanked=False)
    unread = ids_of(worded.filter(Q(extraction=None) | Q(extraction="own_words")))
    return {job_id for job_id, theirs in turns.items() if theirs & unread}

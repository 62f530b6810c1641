"""Queueing jobs, and the check under which each saves its result."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from celery import current_app
from django.db import transaction
from django.db.models import F, QuerySet
from kombu.exceptions import KombuError

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.rows import insert
from memoryapp.common.choices import OPEN_JOBS, JobStatus
from memoryapp.jobs.queries import get_job
from memoryapp.llm.interface import Outage
from memoryapp.models import Job, JobInput, Record, Scope
from memoryapp.scopes.locks import locked_scope
from memoryapp.scopes.queries import ScopePair

logger = logging.getLogger(__name__)

# How long claimed work (a job, a webhook's turn, the reindex) stays with a worker that may have died.
LEASE = timedelta(seconds=60)
RESEND_AFTER = timedelta(seconds=10)
# In seconds: the first wait after an outage, the longest that the waits grow to, and how long a job waits in all.
FIRST_WAIT, LONGEST_WAIT, PATIENCE = 5, 3600, 86_400


class JobCancelled(Exception):
    """What the job read has changed, so its result must not be saved."""


class JobFailed(Exception):
    """The job cannot succeed as things stand. The message is shown, so it never holds anyone's words."""


class ProviderDown(JobFailed):
    """The job met an outage. It is tried again, and fails only once it has waited `patience` seconds in all."""

    def __init__(self, message: str, outage: Outage, patience: int = PATIENCE) -> None:
        super().__init__(message)
        self.outage, self.patience = outage, patience


def next_wait(waited: int, outage: Outage, longest: int = LONGEST_WAIT) -> int:
    """Return the seconds to wait: twice as many each time, and no fewer than the server asked for, up to a day."""
    return max(min(waited + FIRST_WAIT, longest), math.ceil(min(outage.retry_after, PATIENCE)))


def put_off(rows: QuerySet[Job], waited: int, down: ProviderDown, now: datetime) -> None:
    """Queue jobs for after an outage."""
    wait = next_wait(waited, down.outage)
    later = {"put_off": True, "waited": waited + wait, "due_at": now + timedelta(seconds=wait)}
    rows.update(status=JobStatus.QUEUED, attempts=0, error=f"{down} It will be tried again."[:500], **later)


def enqueue(
    scope: Scope, kind: str, now: datetime, *, inputs: Iterable[Record] = (), record: Record | None = None, **args: Any
) -> Job:
    """Write a job in the caller's transaction, and dispatch it to a worker once that commits."""
    job = Job(
        scope=scope, kind=kind, args=args, record=record, epoch=scope.epoch, created_at=now, due_at=now + RESEND_AFTER
    )
    insert([job])
    JobInput.objects.bulk_create(JobInput(job=job, record=source, version=source.version) for source in inputs)
    transaction.on_commit(lambda: dispatch(job.id))
    return job


def enqueue_once(scope: Scope, kind: str, now: datetime) -> None:
    """Queue a job that looks over its whole scope, unless one is queued already and will see this change too."""
    if not Job.objects.filter(scope=scope, kind=kind, status=JobStatus.QUEUED, epoch=scope.epoch).exists():
        enqueue(scope, kind, now)


def dispatch(job_id: UUID, task: str = "wellkept.run_job") -> bool:
    try:
        current_app.send_task(task, [str(job_id)], retry=False)
    except (KombuError, OSError) as error:
        logger.warning("The broker did not take job %s (%s). The sweep will send it.", job_id, type(error).__name__)
        return False
    return True


def cancel(jobs: QuerySet[Job], now: datetime) -> int:
    return jobs.filter(status__in=OPEN_JOBS).update(status=JobStatus.CANCELLED, finished_at=now)


def this_attempt(job: Job) -> QuerySet[Job]:
    """Select the job's row, unless it was cancelled or another worker has taken it over."""
    return Job.objects.filter(id=job.id, status=JobStatus.RUNNING, attempts=job.attempts)


def is_outdated(job: Job) -> bool:
    return job.inputs.exclude(version=F("record__version")).exists()


@contextmanager
def saving(job: Job, now: datetime) -> Iterator[ScopePair]:
    """Open the transaction in which a job saves its result and ends. Cancel the job if what it read has changed."""
    with locked_scope(job.scope) as pair:
        if (
            pair.scope(shared=job.scope.owner_id is None).epoch != job.epoch
            or is_outdated(job)
            or not this_attempt(job).update(status=JobStatus.DONE, finished_at=now, error=None)
        ):
            raise JobCancelled
        yield pair


def retry_job(*, actor: Actor, job_id: UUID, now: datetime) -> Job:
    """Queue a failed job again. It is checked like any other, so it is cancelled if its sources have changed."""
    with locked_scope(get_job(actor, job_id).scope):
        failed = Job.objects.filter(id=job_id, status=JobStatus.FAILED)
        if not failed.update(status=JobStatus.QUEUED, error=None, finished_at=None, attempts=0, waited=0, due_at=now):
            raise Conflict("Only a failed job can be retried.", code="not_failed")
        transaction.on_commit(lambda: dispatch(job_id))
    return get_job(actor, job_id)


def enqueue_extraction(scope: Scope, turns: Sequence[Record], now: datetime, **args: Any) -> Job:
    """Queue the reading of turns, oldest first. They are no inputs: a change to one must not cancel the rest."""
    return enqueue(scope, "extract", now, turns=[str(turn.id) for turn in turns], position=turns[0].position, **args)


def hold(job: Job, until: datetime) -> None:
    """Keep every worker from a new job for a while. Call it in the transaction that queues it."""
    Job.objects.filter(id=job.id, status=JobStatus.QUEUED).update(put_off=True, due_at=until)


def release(job: Job, now: datetime) -> None:
    if Job.objects.filter(id=job.id, status=JobStatus.QUEUED, put_off=True, waited=0).update(
        put_off=False, due_at=now + RESEND_AFTER
    ):
        dispatch(job.id)

"""Running jobs. Each is safe to run twice, and the sweep sends again any that the broker or a worker lost."""

import logging
import traceback
from collections.abc import Callable
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import F, Q, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from django.utils.module_loading import import_string

from accounts.errors import Problem
from accounts.outages import outage
from memoryapp.api.idempotency import REPLAY_LIFE
from memoryapp.common.choices import OPEN_JOBS, JobStatus
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import LEASE
from memoryapp.models import Job, Replay

logger = logging.getLogger(__name__)

ATTEMPTS = 5
SENT_A_SWEEP = 500
# The dotted path of the function that runs each kind of job. Each app adds its own when it starts.
HANDLERS: dict[str, str] = {}
# Calls to a provider that belong to no scope, and keep their own rows. Each sweep starts them.
CHORES: list[Callable[[], None]] = []


def run_job(job_id: UUID | str) -> None:
    job = _claim(job_id, timezone.now())
    if job is None:
        return
    try:
        if job.attempts > ATTEMPTS:
            raise jobs.JobFailed(f"It was started {ATTEMPTS} times and never finished.")
        import_string(HANDLERS[job.kind])(job)
    except jobs.JobCancelled:
        _end(job, JobStatus.CANCELLED)
    except jobs.ProviderDown as down:
        if job.waited < down.patience and down.outage.retry_after <= down.patience:
            jobs.put_off(jobs.this_attempt(job), job.waited, down, timezone.now())
        else:
            _end(job, JobStatus.FAILED, str(down))
    except (jobs.JobFailed, Problem) as failure:
        _end(job, JobStatus.FAILED, str(failure))
    except Exception as error:
        if stopped := outage(error):
            _queue_again(job, stopped.detail)
            raise
        # An exception's message can quote what was being saved, so only its type and place are kept.
        name = type(error).__name__
        logger.error("Job %s raised %s\n%s", job.id, name, "".join(traceback.format_tb(error.__traceback__)))
        if job.attempts < ATTEMPTS:
            due_at = timezone.now() + timedelta(seconds=2**job.attempts)
            jobs.this_attempt(job).update(status=JobStatus.QUEUED, due_at=due_at, error=name)
        else:
            _end(job, JobStatus.FAILED, f"An unexpected {name}. The worker's log says where.")


def _claim(job_id: UUID | str, now: datetime) -> Job | None:
    free = Q(status=JobStatus.QUEUED, put_off=False) | Q(status__in=OPEN_JOBS, due_at__lte=now)
    # In a closed scope it would only keep a thread waiting. The sweep sends it again.
    job = Job.objects.filter(free, id=job_id, scope__closed_by=None).select_related("scope__owner").first()
    if job is None:
        return None
    unclaimed = Job.objects.filter(free, id=job_id, attempts=job.attempts)
    if not unclaimed.update(status=JobStatus.RUNNING, put_off=False, attempts=F("attempts") + 1, due_at=now + LEASE):
        return None
    job.attempts += 1
    return job


def _queue_again(job: Job, why: str) -> None:
    """Queue a job again after the database's outage, at no attempt's cost. If this fails too, the lease runs out."""
    again = {"status": JobStatus.QUEUED, "due_at": timezone.now() + jobs.RESEND_AFTER}
    jobs.this_attempt(job).update(attempts=job.attempts - 1, error=why, **again)


def _end(job: Job, status: JobStatus, error: str | None = None) -> None:
    jobs.this_attempt(job).update(status=status, error=error and error[:500], finished_at=timezone.now())


def sweep(now: datetime) -> int:
    """Send again the jobs that are overdue, and return how many. Tenants take turns, each with its oldest first."""
    overdue = Job.objects.filter(status__in=OPEN_JOBS, due_at__lte=now)
    turn = Window(RowNumber(), partition_by="scope__tenant_id", order_by="due_at")
    ids = list(overdue.annotate(turn=turn).order_by("turn", "due_at").values_list("id", flat=True)[:SENT_A_SWEEP])
    if ids:
        overdue.filter(id__in=in_ids(ids)).update(
            status=JobStatus.QUEUED, put_off=False, due_at=now + jobs.RESEND_AFTER
        )
    for job_id in ids:
        if not jobs.dispatch(job_id):
            break
    if (expired := Replay.objects.filter(created_at__lte=now - REPLAY_LIFE)).exists():
        expired.delete()
    return len(ids)


def run_pending() -> None:
    """Run every queued job in this process, and those that they queue, but for those put off until later."""
    waiting = Job.objects.filter(status=JobStatus.QUEUED, scope__closed_by=None)
    queued = waiting.order_by("created_at").values_list("id", flat=True)
    while ids := list(queued.filter(Q(put_off=False) | Q(due_at__lte=timezone.now()))):
        for job_id in ids:
            run_job(job_id)

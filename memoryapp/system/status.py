"""The status of background work: for one tenant's admin, and across tenants for the operator's metrics."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min, Q, QuerySet

from accounts.actor import Actor
from memoryapp.common.choices import OPEN_JOBS, JobStatus
from memoryapp.jobs.queries import visible_jobs
from memoryapp.llm import judge
from memoryapp.models import Delivery, Job, LargeChange, Worker
from memoryapp.search import embedder
from memoryapp.slices.changes import FAILED
from memoryapp.slices.waiting import without_waiting
from memoryapp.webhooks.messages import DeliveryStatus
from memoryapp.webhooks.queries import UNDELIVERED

SILENCE = timedelta(seconds=60)
USUAL_WAIT = timedelta(minutes=5)


@dataclass(frozen=True)
class Backlog:
    queued: int
    running: int
    failed: int
    # When the oldest job that is queued or running was asked for.
    oldest: datetime | None


@dataclass(frozen=True)
class WorkerStatus:
    state: str
    worker_running: bool
    jobs: Backlog
    # Webhook messages. One whose last try failed counts as failed, though it may be tried again.
    deliveries: Backlog
    # Large changes. One whose last try failed counts as failed, and is tried again.
    changes: Backlog
    judge: str
    embedder: str


def backlog(jobs: QuerySet[Job]) -> Backlog:
    counted = (*OPEN_JOBS, JobStatus.FAILED)
    counts = {status.value: Count("status", filter=Q(status=status)) for status in counted}
    oldest = Min("created_at", filter=Q(status__in=OPEN_JOBS))
    return Backlog(**jobs.filter(status__in=counted).aggregate(**counts, oldest=oldest))


def _deliveries(actor: Actor) -> Backlog:
    waiting = Q(status=DeliveryStatus.QUEUED)
    rows = Delivery.objects.filter(waiting | UNDELIVERED, webhook__tenant_id=actor.tenant_id)
    counts = {"queued": Count("id", filter=~UNDELIVERED), "failed": Count("id", filter=UNDELIVERED)}
    return Backlog(running=0, **rows.aggregate(**counts, oldest=Min("created_at", filter=waiting)))


def _changes(actor: Actor) -> Backlog:
    changes = LargeChange.objects.filter(tenant_id=actor.tenant_id)
    counts = {"running": Count("id", filter=~Q(writer=FAILED)), "failed": Count("id", filter=Q(writer=FAILED))}
    return Backlog(queued=0, **changes.aggregate(**counts, oldest=Min("created_at")))


def running_workers(now: datetime) -> int:
    return Worker.objects.filter(seen_at__gte=now - SILENCE).count()


def worker_status(actor: Actor, now: datetime) -> WorkerStatus:
    """Report on the tenant's jobs. Workers serve every tenant, so an admin learns only whether there is one."""
    actor.require_admin()
    with without_waiting():
        jobs, running = backlog(visible_jobs(actor)), running_workers(now) > 0
    if not running:
        state = "stopped"
    elif jobs.oldest is None:
        state = "idle"
    else:
        state = "behind" if now - jobs.oldest > USUAL_WAIT else "working"
    return WorkerStatus(state, running, jobs, _deliveries(actor), _changes(actor), judge.state(), embedder.state())


def troubles(actor: Actor, now: datetime) -> list[str]:
    """Name what is wrong with the service, for an admin and nobody else."""
    if not actor.is_admin:
        return []
    status = worker_status(actor, now)
    found = {
        "stopped": not status.worker_running,
        "behind": status.state == "behind",
        "failed_jobs": status.jobs.failed,
        "failed_deliveries": status.deliveries.failed,
        "stuck_change": status.changes.failed or now - (status.changes.oldest or now) > USUAL_WAIT,
        "no_model": not {"missing", "failed"}.isdisjoint([status.judge, status.embedder]),
    }
    return [name for name, holds in found.items() if holds]

from uuid import UUID

from celery import shared_task
from django.utils import timezone

from memoryapp.indexing.reindex import take_turn
from memoryapp.jobs import lanes, worker
from memoryapp.retention import enforce
from memoryapp.slices import changes
from memoryapp.system import installation
from memoryapp.webhooks import delivery, events


@shared_task(name="wellkept.run_job")
def run_job(job_id: str) -> None:
    job = UUID(str(job_id))
    lane, whose = lanes.place_of(job)
    lanes.run(lane, worker.run_job, job, whose=whose)


@shared_task(name=events.TASK)
def deliver(webhook_id: str) -> None:
    delivery.deliver(UUID(str(webhook_id)))


@shared_task(name="wellkept.sweep")
def sweep() -> None:
    lanes.run("sweep", _sweep)
    lanes.run("changes", changes.finish_abandoned)


@shared_task(name="wellkept.reindex")
def reindex() -> None:
    lanes.run("reindex", _reindex)


@shared_task(name="wellkept.retain")
def retain() -> None:
    lanes.run("retention", _retain)


def _sweep() -> None:
    worker.sweep(timezone.now())
    delivery.sweep(timezone.now())
    for chore in worker.CHORES:
        lanes.run("models", chore)


def _reindex() -> None:
    take_turn(timezone.now())


def _retain() -> None:
    if installation.claim_retention(timezone.now()):
        enforce.enforce(timezone.now())

from uuid import UUID

from celery import shared_task
from django.utils import timezone

from memoryapp.operations import announcing, delivering, installation, reindexing, retention, worker


@shared_task(name="wellkept.run_job")
def run_job(job_id: str) -> None:
    worker.run_job(UUID(str(job_id)))


@shared_task(name=announcing.TASK)
def deliver(webhook_id: str) -> None:
    delivering.deliver(UUID(str(webhook_id)))


@shared_task(name="wellkept.sweep")
def sweep() -> None:
    worker.sweep(timezone.now())


@shared_task(name="wellkept.reindex")
def reindex() -> None:
    reindexing.take_turn(timezone.now())


@shared_task(name="wellkept.retain")
def retain() -> None:
    if installation.claim_retention(timezone.now()):
        retention.enforce(timezone.now())

from uuid import UUID

from celery import shared_task
from django.utils import timezone

from memoryapp.indexing.reindex import take_turn
from memoryapp.jobs import worker
from memoryapp.retention import enforce
from memoryapp.system import installation
from memoryapp.webhooks import delivery, events


@shared_task(name="wellkept.run_job")
def run_job(job_id: str) -> None:
    worker.run_job(UUID(str(job_id)))


@shared_task(name=events.TASK)
def deliver(webhook_id: str) -> None:
    delivery.deliver(UUID(str(webhook_id)))


@shared_task(name="wellkept.sweep")
def sweep() -> None:
    worker.sweep(timezone.now())
    delivery.sweep(timezone.now())


@shared_task(name="wellkept.reindex")
def reindex() -> None:
    take_turn(timezone.now())


@shared_task(name="wellkept.retain")
def retain() -> None:
    if installation.claim_retention(timezone.now()):
        enforce.enforce(timezone.now())

"""Embedding the records that were stored without a vector."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp.models import Embedding, Job, Record, Scope
from memoryapp.models.base import among
from memoryapp.operations import jobs
from memoryapp.operations.invalidation import update_records
from memoryapp.rules.vocabulary import Status
from memoryapp.search import embedder

RECORDS_A_JOB = 256


def unembedded() -> QuerySet[Record]:
    return (
        Record.objects.filter(blanked=False)
        .exclude(status=Status.ERASED)
        .exclude(embedding__model=embedder.model_name())
    )


def catch_up(scope: Scope, now: datetime) -> None:
    if embedder.model_name() != embedder.NO_MODEL and unembedded().filter(scope=scope).exists():
        jobs.enqueue_once(scope, "embed", now)


def embed(job: Job) -> None:
    """Embed the scope's next few records, and queue another job for the rest. One that fails is passed over."""
    if not embedder.available():
        raise jobs.JobFailed("The embedding model is not available. Keyword search still works.")
    waiting = unembedded().filter(scope=job.scope, position__gt=job.args.get("after", -1))
    records = list(waiting.select_related("head").order_by("position")[:RECORDS_A_JOB])
    vectors = embedder.embed([record.current.text for record in records])
    made = {record.current.id: vector for record, vector in zip(records, vectors, strict=True) if vector}
    now = timezone.now()
    with jobs.saving(job, now) as place:
        unchanged = dict(waiting.filter(head_id__in=among(made)).values_list("id", "head_id"))
        Embedding.objects.filter(record_id__in=among(unchanged)).delete()
        Embedding.objects.bulk_create(
            Embedding(record_id=record_id, model=embedder.model_name(), vector=made[head_id])
            for record_id, head_id in unchanged.items()
        )
        update_records(unchanged)
        if len(records) == RECORDS_A_JOB:
            jobs.enqueue(place.scope(shared=job.scope.owner_id is None), "embed", now, after=records[-1].position)

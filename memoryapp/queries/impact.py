"""What a change reaches. The same queries serve the preview and the change itself."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from memoryapp.models import Context, ContextEntry, Job, JobInput, Record
from memoryapp.models.base import among
from memoryapp.queries import graph
from memoryapp.queries.access import readable
from memoryapp.queries.contexts import visible_contexts
from memoryapp.queries.jobs import visible_jobs
from memoryapp.rules.vocabulary import FOR_A_JOB, OPEN_JOBS


@dataclass(frozen=True)
class Impact:
    """Only what the actor can see. A change to a shared record also reaches other people's memory."""

    records: QuerySet[Record]
    contexts: QuerySet[Context]
    jobs: QuerySet[Job]


def holding(record_ids: Collection[UUID]) -> Q:
    """For contexts: those that held one of these records as it is now."""
    entries = ContextEntry.objects.filter(record_id__in=among(record_ids), version=F("record__version"))
    # What a job of ours read is accounted for by a context too, but no answer was given from it.
    return Q(id__in=entries.values("context_id")) & ~Q(history=FOR_A_JOB)


def reading(record_ids: Collection[UUID]) -> Q:
    """For jobs: the unfinished ones that read one of these records."""
    return Q(status__in=OPEN_JOBS, id__in=JobInput.objects.filter(record_id__in=among(record_ids)).values("job_id"))


def seen_by(actor: Actor, changed: Collection[UUID], reached: Collection[UUID]) -> Impact:
    everything = {*changed, *reached}
    return Impact(
        records=readable(actor).filter(id__in=among(reached)),
        contexts=visible_contexts(actor).filter(holding(everything)),
        jobs=visible_jobs(actor).filter(reading(everything)),
    )


def impact(actor: Actor, record: Record) -> Impact:
    return seen_by(actor, [record.id], graph.descendants([record.id]))

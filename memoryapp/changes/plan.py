"""What a change reaches. The same queries serve the preview and the change itself."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.access.contexts import visible_contexts
from memoryapp.access.records import readable
from memoryapp.changes import related_turns
from memoryapp.common.choices import FOR_A_JOB, OPEN_JOBS, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs.queries import visible_jobs
from memoryapp.models import Context, ContextEntry, Job, JobInput, Record


@dataclass(frozen=True)
class Impact:
    """Only what the actor can see. A change to a shared record also reaches other people's memory."""

    records: QuerySet[Record]
    contexts: QuerySet[Context]
    jobs: QuerySet[Job]


def holding(record_ids: Collection[UUID]) -> Q:
    """For contexts: those that held one of these records as it is now."""
    entries = ContextEntry.objects.filter(record_id__in=in_ids(record_ids), version=F("record__version"))
    # What a job of ours read is accounted for by a context too, but no answer was given from it.
    return Q(id__in=entries.values("context_id")) & ~Q(history=FOR_A_JOB)


def reading(record_ids: Collection[UUID]) -> Q:
    """For jobs: the unfinished ones that read one of these records."""
    return Q(status__in=OPEN_JOBS, id__in=JobInput.objects.filter(record_id__in=in_ids(record_ids)).values("job_id"))


def seen_by(actor: Actor, changed: Collection[UUID], reached: Collection[UUID]) -> Impact:
    everything = {*changed, *reached}
    return Impact(
        records=readable(actor).filter(id__in=in_ids(reached)),
        contexts=visible_contexts(actor).filter(holding(everything)),
        jobs=visible_jobs(actor).filter(reading(everything)),
    )


def impact(actor: Actor, record: Record) -> Impact:
    return seen_by(actor, [record.id], graph.descendants([record.id]))


def erasure_reach(roots: Collection[UUID], *, sources: bool) -> tuple[set[UUID], set[UUID]]:
    """What erasing these destroys, and the messages with the same words in them that it leaves."""
    messages = related_turns.sources(roots)
    doomed: set[UUID] = set()
    found = {*roots, *messages} if sources else set(roots)
    while found:
        found = graph.ever_drawn_from(found) - doomed
        doomed |= found
        found = related_turns.replies_given(found) - doomed
    live = Record.objects.filter(id__in=in_ids(doomed)).exclude(status=Status.ERASED)
    return set(live.values_list("id", flat=True)), messages - doomed


def ever_holding(record_ids: Collection[UUID]) -> Q:
    """For contexts: those that held any version of one of these records."""
    return Q(id__in=ContextEntry.objects.filter(record_id__in=in_ids(record_ids)).values("context_id"))

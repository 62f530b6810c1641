"""The turns of a conversation from which memories could not be drawn, and reading them again."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, Q

from accounts.actor import Actor
from accounts.inputs import Input, Name, Slug
from memoryapp.common.choices import OPEN_JOBS, JobStatus, Kind, Status
from memoryapp.extraction.found import MODEL, OWN_WORDS
from memoryapp.jobs.queue import enqueue_extraction, retry_job
from memoryapp.llm import providers
from memoryapp.models import Job, Record
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes


class NamedConversation(Input):
    purpose: Slug | None = None
    conversation: Name


@dataclass(frozen=True)
class Failure:
    """A job that failed on these turns, or that fell back on the person's own words when the model did."""

    job: Job
    turns: list[Record]


def failures(actor: Actor, named: NamedConversation) -> list[Failure]:
    """List, newest first, the failures that nothing has made good and that no job is about to."""
    scope = find_scopes(actor.tenant_id, actor.require_owner(), actor.purpose(named.purpose)).own
    if scope is None:
        return []
    unread = Q(extraction=None) | Q(extraction=OWN_WORDS) if providers.default_model() else Q(extraction=None)
    turns = scope.records.filter(unread, kind=Kind.MESSAGE, conversation=named.conversation, status=Status.ACTIVE)
    jobs = Job.objects.filter(scope=scope, kind="extract", epoch=F("scope__epoch"))
    troubled = list(
        jobs.filter(status__in=(JobStatus.FAILED, JobStatus.DONE)).exclude(error=None).order_by("-created_at")
    )
    if not troubled:
        return []
    queued = {turn_id for job in jobs.filter(status__in=OPEN_JOBS) for turn_id in job.args.get("turns", [])}
    left = {str(turn.id): turn for turn in turns if str(turn.id) not in queued}
    found = [Failure(job, [left.pop(turn) for turn in job.args.get("turns", []) if turn in left]) for job in troubled]
    return [failure for failure in found if failure.turns]


def read_again(*, actor: Actor, named: NamedConversation, now: datetime) -> list[Job]:
    """Queue the conversation's failed turns again. Asking twice queues them once."""
    if not failures(actor, named):
        return []
    with locked(actor, actor.purpose(named.purpose)) as pair:
        refuse_if_capture_paused(pair)
        return [
            retry_job(actor=actor, job_id=failure.job.id, now=now)
            if failure.job.status == JobStatus.FAILED
            else enqueue_extraction(pair.scope(shared=False), failure.turns, now, reader=MODEL)
            for failure in failures(actor, named)
        ]

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.extraction.found import counts
from memoryapp.jobs import queries
from memoryapp.jobs.queries import JobFilter
from memoryapp.jobs.queue import retry_job as retry
from memoryapp.summaries.jobs import NewSummary, request_summary

route = router("jobs")


class Queued(TypedDict):
    job: UUID


class TurnOutcome(TypedDict):
    """`outcome` is saved, corrected, linked, proposed or dropped. `by` is own_words or model."""

    turn: UUID
    outcome: str
    by: str
    reason: str | None
    record: UUID | None


class Extracted(TypedDict):
    """`model_failures` counts the turns on which the model failed, so that the person's own words were used."""

    counts: dict[str, int]
    outcomes: list[TurnOutcome]
    model_failures: int


class Job(TypedDict):
    id: UUID
    kind: str
    status: str
    record: UUID | None
    error: str | None
    result: Extracted | None
    purpose: str
    attempts: int
    created_at: datetime
    finished_at: datetime | None


def _job(job: models.Job) -> Job:
    result = job.result and job.result | {"counts": counts(job.result["outcomes"])} if job.kind == "extract" else None
    return shaped(Job, job, record=job.record_id, result=result)


@route("POST", "/summaries", 202)
def create_summary(call: Call, body: NewSummary) -> Queued:
    """Have Wellkept write a summary, and keep it current as its sources change."""
    return {"job": request_summary(actor=call.actor, new=body, now=call.now).id}


@route("GET", "/jobs")
def list_jobs(call: Call, query: JobFilter) -> Listing[Job]:
    """Background work: the person's own or, for an admin, the tenant's."""
    return listing_of(call, queries.list_jobs(call.actor, query), _job)


@route("GET", "/jobs/{id}")
def get_job(call: Call, id: UUID) -> Job:
    """One job."""
    return _job(queries.get_job(call.actor, id))


@route("POST", "/jobs/{id}/retry")
def retry_job(call: Call, id: UUID) -> Job:
    """Queue a failed job again."""
    return _job(retry(actor=call.actor, job_id=id, now=call.now))

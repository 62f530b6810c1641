"""Background work: all of it for admins, and one job's progress for whoever asked for it."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse

from memoryapp.access.browsing import browsable
from memoryapp.common.choices import OPEN_JOBS
from memoryapp.common.sql import in_ids
from memoryapp.extraction.found import counts
from memoryapp.indexing.queries import index_status
from memoryapp.jobs.queries import JobFilter, get_job, list_jobs
from memoryapp.jobs.queue import retry_job
from memoryapp.panel import wording
from memoryapp.panel.fields import Filters, any_of
from memoryapp.panel.page import Visit, page
from memoryapp.records.cards import card_page


class JobFilters(Filters):
    status = any_of("Status", wording.choices("job_status"))


@page(admin=True)
def jobs(visit: Visit) -> HttpResponse:
    filters = JobFilters(visit)
    found = filters.find(JobFilter, lambda wanted: list_jobs(visit.actor, wanted))
    return visit.show("jobs/jobs", filters=filters, found=found, index=index_status(visit.actor))


@page()
def job(visit: Visit, job_id: UUID) -> HttpResponse:
    found = get_job(visit.actor, job_id)
    outcomes = (found.result or {}).get("outcomes", [])
    ids = {UUID(outcome["record"]) for outcome in outcomes if outcome["record"]}
    written = card_page(
        visit, browsable(visit.actor, visit.now, Q(id=found.record_id) | Q(id__in=in_ids(ids))), "cursor"
    )
    drawn = counts(outcomes) if outcomes else None
    return visit.show("jobs/job", job=found, written=written, drawn=drawn, working=found.status in OPEN_JOBS)


@page("POST")
def retry(visit: Visit, job_id: UUID) -> HttpResponse:
    retry_job(actor=visit.actor, job_id=job_id, now=visit.now)
    return visit.done("Trying again.", "job", job_id)

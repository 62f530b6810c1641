"""Background work: all of it for admins, and one job's progress for whoever asked for it."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse

from memoryapp.operations.jobs import retry_job
from memoryapp.panel.cards import card_page
from memoryapp.panel.filters import JobFilters
from memoryapp.panel.page import Visit, page
from memoryapp.queries.embeddings import index_status
from memoryapp.queries.jobs import get_job, list_jobs
from memoryapp.queries.records import browsable
from memoryapp.rules.filters import JobFilter
from memoryapp.rules.vocabulary import OPEN_JOBS


@page(admin=True)
def jobs(visit: Visit) -> HttpResponse:
    filters = JobFilters(visit)
    found = filters.find(JobFilter, lambda wanted: list_jobs(visit.actor, wanted))
    return visit.show("jobs", filters=filters, found=found, index=index_status(visit.actor))


@page()
def job(visit: Visit, job_id: UUID) -> HttpResponse:
    found = get_job(visit.actor, job_id)
    written = card_page(visit, browsable(visit.actor, visit.now, Q(id=found.record_id)), "cursor")
    return visit.show("job", job=found, written=written, working=found.status in OPEN_JOBS)


@page("POST")
def retry(visit: Visit, job_id: UUID) -> HttpResponse:
    retry_job(actor=visit.actor, job_id=job_id, now=visit.now)
    return visit.done("Trying again.", "job", job_id)

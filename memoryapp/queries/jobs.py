from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from memoryapp.models import Job
from memoryapp.queries.access import within_purposes
from memoryapp.queries.paging import Page, exactly, paginate
from memoryapp.rules.filters import JobFilter


def visible_jobs(actor: Actor) -> QuerySet[Job]:
    """A person's own, and the shared scope's for those who maintain it. An admin sees all: a job holds only ids."""
    actor.refuse_agent()
    actor.require_party()
    jobs = Job.objects.filter(within_purposes(actor, "scope__purpose"), scope__tenant_id=actor.tenant_id)
    if not actor.is_admin:
        whose = Q(scope__owner_id=actor.person_id)
        jobs = jobs.filter(whose | Q(scope__owner=None) if actor.is_reviewer else whose)
    return jobs.select_related("scope")


def get_job(actor: Actor, job_id: UUID) -> Job:
    job = visible_jobs(actor).filter(id=job_id).first()
    if job is None:
        raise NotFound("job")
    return job


def list_jobs(actor: Actor, filters: JobFilter) -> Page[Job]:
    return paginate(visible_jobs(actor).filter(exactly(scope__purpose=filters.purpose, status=filters.status)), filters)

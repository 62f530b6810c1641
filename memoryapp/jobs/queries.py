"""Reading jobs."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from accounts.inputs import Slug
from memoryapp.access.records import within_purposes
from memoryapp.common.choices import OPEN_JOBS, JobStatus, Status
from memoryapp.common.paging import Page, Paging, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.models import Job, Record
from memoryapp.scopes.names import shown_purpose


class JobFilter(Paging):
    purpose: Slug | None = None
    status: JobStatus | None = None


def visible_jobs(actor: Actor) -> QuerySet[Job]:
    """Return a person's jobs, and the shared scope's for a reviewer. An admin sees all: a job holds only ids."""
    actor.refuse_agent()
    actor.require_party()
    jobs = Job.objects.filter(within_purposes(actor, "scope__purpose"), scope__tenant_id=actor.tenant_id)
    if not actor.is_admin:
        whose = Q(scope__owner_id=actor.person_id)
        jobs = jobs.filter(whose | Q(scope__owner=None) if actor.is_reviewer else whose)
    return jobs.select_related("scope").annotate(purpose=shown_purpose(actor, "scope__purpose"))


def get_job(actor: Actor, job_id: UUID) -> Job:
    return _as_shown(actor, or_not_found(visible_jobs(actor).filter(id=job_id).first(), "job"))


def list_jobs(actor: Actor, filters: JobFilter) -> Page[Job]:
    jobs = visible_jobs(actor).filter(given_filters(purpose=filters.purpose, status=filters.status))
    return paginate(jobs, filters).map(lambda page: [_as_shown(actor, job) for job in page])


def _as_shown(actor: Actor, job: Job) -> Job:
    """Keep the cause of a failed import for its owner, as it can name what is in their file."""
    if job.kind == "import" and job.error and job.scope.owner_id != actor.person_id:
        job.error = "The import failed. Only its owner is shown why."
    return job


def being_rebuilt(stale: Iterable[UUID]) -> set[UUID]:
    """Return those of these stale summaries that a job will rebuild, or has rebuilt since they were read."""
    scopes = Q(scope=OuterRef("scope")) | Q(scope__owner=None, scope__settings=OuterRef("scope__settings"))
    under_way = Exists(Job.objects.filter(scopes, kind__in=("repair", "rebuild"), status__in=OPEN_JOBS))
    summaries = Record.objects.filter(under_way | Q(status=Status.ACTIVE), id__in=in_ids(stale), recipe__isnull=False)
    return set(summaries.values_list("id", flat=True))

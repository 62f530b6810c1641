"""The job that puts an assessment to its provider. If it fails or is cancelled, the assessment holds."""

from django.utils import timezone

from gate.models import Assessment
from gate.operations.decide import take_reply
from gate.queries import requests
from memoryapp.models import Job
from memoryapp.operations import asking, jobs, worker
from memoryapp.queries.currency import currencies


def send(job: Job) -> None:
    waiting = Assessment.objects.filter(job=job, decided_at=None).select_related("policy", "context__owner")
    row = waiting.filter(question__isnull=False).first()
    if row is None:
        raise jobs.JobCancelled
    payload = requests.rebuilt(row) if _is_current(row) else None
    # Asked again, as the request was read from the records' present versions.
    if payload is None or not _is_current(row):
        raise jobs.JobCancelled
    response = asking.send(job, row.provider, payload)
    now = timezone.now()
    with jobs.saving(job, now) as place:
        take_reply(waiting.get(), place, response, now)


def _is_current(row: Assessment) -> bool:
    return currencies([row.context], timezone.now())[row.context_id].current


worker.HANDLERS["assess"] = send

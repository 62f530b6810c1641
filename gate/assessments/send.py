"""The job that puts an assessment to its provider. If it fails or is cancelled, the assessment holds."""

from django.utils import timezone

from gate.assessments import requests
from gate.assessments.decide import take_reply
from gate.models import Assessment
from memoryapp.access.freshness import freshness_of
from memoryapp.jobs import queue as jobs
from memoryapp.models import Job
from memoryapp.records import model_calls

# The seconds for which an outage is waited out. Someone is waiting for the decision.
PATIENCE = 60


def send(job: Job) -> None:
    waiting = Assessment.objects.filter(job=job, decided_at=None).select_related("policy", "context__owner")
    row = waiting.filter(question__isnull=False).first()
    if row is None:
        raise jobs.JobCancelled
    payload = requests.rebuilt(row) if _is_current(row) else None
    # Asked again, as the request was read from the records' present versions.
    if payload is None or not _is_current(row):
        raise jobs.JobCancelled
    response = model_calls.send(job, row.provider, payload, PATIENCE)
    now = timezone.now()
    with jobs.saving(job, now) as pair:
        take_reply(waiting.get(), pair, response, now)


def _is_current(row: Assessment) -> bool:
    return freshness_of([row.context], timezone.now())[row.context_id].current

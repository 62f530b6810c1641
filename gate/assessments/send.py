"""The job that puts an assessment to its provider. If it fails or is cancelled, the assessment holds."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from gate.assessments import compaction, requests, stored, tracing
from gate.assessments.decide import Reading, next_request, read_reply, take_reply
from gate.models import Assessment
from memoryapp.access.freshness import freshness_of
from memoryapp.jobs import queue as jobs
from memoryapp.llm import providers
from memoryapp.models import Job
from memoryapp.records import model_calls
from memoryapp.scopes.queries import find_scopes

# The seconds for which an outage is waited out. Someone is waiting for the decision.
PATIENCE = 60


def send(job: Job) -> None:
    """Make the assessment's next call. Any call after it has a job of its own."""
    waiting = Assessment.objects.filter(job=job).select_related("policy", "context__owner")
    row = waiting.filter(question__isnull=False).first()
    if row is None or requests.step(row) is None or not _may_send(row):
        raise jobs.JobCancelled
    payload, start = requests.rebuilt(row), timezone.now()
    try:
        reading = _ask(job, row, payload)
    except jobs.JobFailed as failure:
        if isinstance(failure, jobs.ProviderDown) or not _can_do_without(row, payload):
            raise
        refused = None if row.chain == stored.CONTINUED else compaction.Checked(compaction.REFUSED)
        reading = Reading(None, requests.step(row), refused, chain_lost=refused is None)
    try:
        _save(job, replace(reading, sent_at=start))
    except jobs.JobCancelled:
        if reading.response is not None:
            reply = providers.read(row.provider, reading.response, payload)
            tracing.export_call(row, reading.step, reply, start, timezone.now())
        raise


def _save(job: Job, reading: Reading) -> None:
    now, waiting = timezone.now(), Assessment.objects.filter(job=job).select_related("policy", "context__owner")
    with jobs.saving(job, now) as pair:
        row = waiting.get()
        take_reply(row, pair, reading, now)
        if next_request(row, pair, now):
            inputs = [each.record for each in job.inputs.select_related("record")]
            waiting.update(job=jobs.enqueue(job.scope, job.kind, now, inputs=inputs))


def _ask(job: Job, row: Assessment, payload: requests.Payload) -> Reading:
    expected = stored.expect(row) if payload.get("store") else None
    try:
        # Asked again, as the request was read from the records' present versions.
        if not _may_send(row):
            raise jobs.JobCancelled
        response: Any = model_calls.send(job, row.provider, payload, PATIENCE)
    except (jobs.JobCancelled, jobs.JobFailed) as failure:
        # With no answer at all, the provider may have stored a response all the same.
        if expected and not (isinstance(failure, jobs.ProviderDown) and failure.outage.status is None):
            stored.forget(expected)
        raise
    # Bound before the job saves anything, so that an erasure meanwhile still has the response deleted.
    foreign = expected is not None and not stored.bind(expected, response, expected.account, timezone.now())
    return replace(read_reply(row, response, timezone.now()), foreign=foreign)


def _can_do_without(row: Assessment, payload: requests.Payload) -> bool:
    """Tell whether a refused request asked for a stored response or a summary, which the turns can replace."""
    return "previous_response_id" in payload or requests.step(row) == requests.COMPACTION


def _may_send(row: Assessment) -> bool:
    context = row.context
    if row.chain and find_scopes(context.tenant_id, context.owner, context.purpose).capture_paused:
        return False
    has_words = Assessment.objects.filter(id=row.id, question__isnull=False).exists()
    return has_words and freshness_of([context], timezone.now())[context.id].current

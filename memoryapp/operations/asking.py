"""Calling a model from a job. No lock is held meanwhile."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from memoryapp.llm import providers
from memoryapp.models import Job
from memoryapp.operations import jobs

TIME_TO_SAVE = timedelta(seconds=60)


def send(job: Job, provider: str, payload: dict[str, Any]) -> Any:
    """The provider's raw reply. The job's lease is first stretched, so that no other worker asks again."""
    lease = timedelta(seconds=settings.LLM_TIMEOUT_TOTAL) + TIME_TO_SAVE
    if not jobs.this_attempt(job).update(due_at=timezone.now() + lease):
        raise jobs.JobCancelled
    try:
        return providers.send(provider, payload)
    except providers.SendFailed as failure:
        raise jobs.JobFailed(str(failure)) from None

"""One span for each call that a job makes to a model, whether or not a reply comes."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from memoryapp.common import spans
from memoryapp.llm import providers
from memoryapp.llm.interface import given
from memoryapp.models import Job

SPAN_NAME = "wellkept.model_call"
# Each provider's name for the allowance.
ALLOWANCES = ("max_output_tokens", "max_completion_tokens", "max_tokens")
# By a job's kind, finds the assessment that awaits its reply. The gate traces that reply, so tokens count once.
AWAITED_BY: dict[str, Callable[[Job], UUID | None]] = {}


def export(job: Job, provider: str, payload: dict[str, Any], start: datetime, outcome: Any) -> None:
    """`outcome` is the raw reply, or the SendFailed that came in its place."""
    spans.export(f"job {job.id}", lambda: _span(job, provider, payload, start, outcome))


def _span(job: Job, provider: str, payload: dict[str, Any], start: datetime, outcome: Any) -> spans.Span | None:
    end = timezone.now()
    assessment = AWAITED_BY[job.kind](job) if job.kind in AWAITED_BY else None
    ours = {"job.id": str(job.id), "job.kind": job.kind, "assessment.id": assessment and str(assessment)}
    allowance = next((payload[name] for name in ALLOWANCES if name in payload), None)
    parameters = given(max_output_tokens=allowance, temperature=payload.get("temperature"), top_p=payload.get("top_p"))
    model = spans.of_model(provider, payload["model"], parameters)
    if isinstance(outcome, providers.SendFailed):
        model["error.type"] = "outage" if outcome.outage else "send_failed"
        return spans.Span(SPAN_NAME, start, end, ours, model, error=str(outcome))
    if assessment:
        return None
    reply = providers.read(provider, outcome, payload)
    model |= spans.of_usage(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
    return spans.Span(SPAN_NAME, start, end, ours | {"fault": reply.fault}, model, warning=reply.fault is not None)

"""A span for each decision and each other call: ids, versions and codes, never a person's words or name."""

from datetime import datetime
from typing import Any
from uuid import UUID

from gate.models import Assessment
from memoryapp.common import spans
from memoryapp.llm.interface import Completion
from memoryapp.models import Job
from memoryapp.records import model_spans

SPAN_NAME = "wellkept.assessment"


def export(assessment_id: UUID, reply: Completion | None = None) -> None:
    """Send the trace of a decision and the reply that ended it, if the operator has named a collector. Never raises."""
    spans.export(f"assessment {assessment_id}", lambda: _span(assessment_id, reply))


def export_call(row: Assessment, step: str | None, reply: Completion, start: datetime, end: datetime) -> None:
    """Send the trace of a reply that ended no assessment: a summary, citations, or one that came too late."""
    ours = {"assessment.id": str(row.id), "step": step}
    model = spans.of_model(row.provider, row.model or "", row.settings)
    model |= spans.of_usage(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
    spans.export(f"assessment {row.id}", lambda: spans.Span(model_spans.SPAN_NAME, start, end, ours, model))


def _span(assessment_id: UUID, reply: Completion | None) -> spans.Span:
    row = Assessment.objects.select_related("policy").get(id=assessment_id)
    ours = {
        "assessment.id": str(row.id),
        "context.id": str(row.context_id),
        "policy.name": row.policy.name,
        "policy.version": row.policy.version,
        "prompt.version": row.prompt_version,
        "digest": row.digest,
        "records": [f"{entry.record_id}@{entry.version}" for entry in row.context.entries],
        "evidence_ids": row.evidence_ids,
        "counted_by": row.counted_by,
        "valid_response": row.valid_response,
        "model_verdict": row.model_verdict,
        "decision": row.decision,
        "reasons": list(dict.fromkeys(reason["code"] for reason in row.reasons)),
    }
    model = _model_attributes(row, row.model, reply) if row.model else {}
    end = row.decided_at or row.created_at
    return spans.Span(SPAN_NAME, row.created_at, end, ours, model, warning=row.valid_response is False)


def _model_attributes(row: Assessment, model: str, reply: Completion | None) -> dict[str, Any]:
    prompt, _, version = (row.prompt_version or "").rpartition(".v")
    read, written, cached = (reply.input_tokens, reply.output_tokens, reply.cached_tokens) if reply else (None,) * 3
    # An estimate errs high on purpose, and a cost dashboard would take it for usage.
    if reply and read is None and row.counted_by != "estimate":
        read = row.input_tokens
    return (
        spans.of_model(row.provider, model, row.settings)
        | spans.of_usage(read, written, cached)
        | {"langfuse.observation.prompt.name": prompt, "langfuse.observation.prompt.version": int(version)}
    )


def _awaiting(job: Job) -> UUID | None:
    return Assessment.objects.filter(job=job).values_list("id", flat=True).first()


model_spans.AWAITED_BY["assess"] = _awaiting

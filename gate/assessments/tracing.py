"""One OpenTelemetry span for each decision: ids, versions and codes, never a person's words or name."""

from typing import Any
from uuid import UUID

from gate.models import Assessment
from memoryapp.common import spans
from memoryapp.models import Job
from memoryapp.records import model_spans

SPAN_NAME = "wellkept.assessment"


def export(assessment_id: UUID) -> None:
    """Send the trace of a decision, if the operator has named a collector. Never raises."""
    spans.export(f"assessment {assessment_id}", lambda: _span(assessment_id))


def _span(assessment_id: UUID) -> spans.Span:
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
    model = _model_attributes(row, row.model) if row.model else {}
    end = row.decided_at or row.created_at
    return spans.Span(SPAN_NAME, row.created_at, end, ours, model, warning=row.valid_response is False)


def _model_attributes(row: Assessment, model: str) -> dict[str, Any]:
    prompt, _, version = (row.prompt_version or "").rpartition(".v")
    read = row.reported_input_tokens
    # An estimate errs high on purpose, and a cost dashboard would take it for usage.
    if read is None and row.counted_by != "estimate":
        read = row.input_tokens
    return (
        spans.of_model(row.provider, model, row.settings)
        | spans.of_usage(read, row.output_tokens, row.cached_tokens)
        | {"langfuse.observation.prompt.name": prompt, "langfuse.observation.prompt.version": int(version)}
    )


def _awaiting(job: Job) -> UUID | None:
    return Assessment.objects.filter(job=job, decided_at=None).values_list("id", flat=True).first()


model_spans.AWAITED_BY["assess"] = _awaiting

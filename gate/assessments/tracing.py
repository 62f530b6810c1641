"""One OpenTelemetry span for each decision: ids, versions and codes, never a person's words or name."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.conf import settings

from gate.models import Assessment
from memoryapp.llm.interface import given

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

SPAN_NAME = "wellkept.assessment"
EXPORT_SECONDS = 5
BATCH_MILLISECONDS = 1000

logger = logging.getLogger(__name__)
# Loads the SDK and queues spans, so that no request waits for either. The SDK's own thread does the sending.
_background = ThreadPoolExecutor(1, thread_name_prefix="tracing")


def export(assessment_id: UUID) -> None:
    """Send the trace of a decision, if the operator has named a collector. Never raises."""
    if not settings.OTLP_URL:
        return
    try:
        row = Assessment.objects.select_related("policy").get(id=assessment_id)
        collector = (settings.OTLP_URL, tuple(settings.OTLP_HEADERS.items()))
        _background.submit(_record, collector, _attributes(row), row.created_at, row.decided_at or row.created_at)
    except Exception as error:  # noqa: BLE001 - the decision is saved, and its caller must still get it
        _note_loss(assessment_id, error)


def _attributes(row: Assessment) -> dict[str, Any]:
    entries = row.context.entries.order_by("position").values_list("record_id", "version")
    ours = {
        "assessment.id": str(row.id),
        "context.id": str(row.context_id),
        "policy.name": row.policy.name,
        "policy.version": row.policy.version,
        "prompt.version": row.prompt_version,
        "digest": row.digest,
        "records": [f"{record}@{version}" for record, version in entries],
        "evidence_ids": row.evidence_ids,
        "counted_by": row.counted_by,
        "valid_response": row.valid_response,
        "model_verdict": row.model_verdict,
        "decision": row.decision,
        "reasons": list(dict.fromkeys(reason["code"] for reason in row.reasons)),
    }
    ours = given(**ours)
    return {f"wellkept.{name}": value for name, value in ours.items()} | {
        "langfuse.trace.name": SPAN_NAME,
        "langfuse.observation.type": "generation" if row.model else "span",
        "langfuse.observation.level": "WARNING" if row.valid_response is False else "DEFAULT",
        "langfuse.observation.metadata": json.dumps(ours),
        **(_model_attributes(row) if row.model else {}),
    }


def _model_attributes(row: Assessment) -> dict[str, Any]:
    prompt, _, version = (row.prompt_version or "").rpartition(".v")
    # An estimate errs high on purpose, and a cost dashboard would take it for usage.
    usage = given(input=None if row.counted_by == "estimate" else row.input_tokens, output=row.output_tokens)
    return given(
        **{
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": row.provider,
            "gen_ai.request.model": row.model,
            "gen_ai.request.max_tokens": row.settings.get("max_output_tokens"),
            "gen_ai.request.temperature": row.settings.get("temperature"),
            "gen_ai.request.top_p": row.settings.get("top_p"),
            "gen_ai.usage.input_tokens": usage.get("input"),
            "gen_ai.usage.output_tokens": usage.get("output"),
            "langfuse.observation.model.name": row.model,
            "langfuse.observation.model.parameters": json.dumps(row.settings),
            "langfuse.observation.usage_details": json.dumps(usage),
            "langfuse.observation.prompt.name": prompt,
            "langfuse.observation.prompt.version": int(version),
        }
    )


def _record(collector: tuple[Any, ...], attributes: dict[str, Any], start: datetime, end: datetime) -> None:
    try:
        tracer = _pipeline(*collector).get_tracer("wellkept")
        tracer.start_span(SPAN_NAME, attributes=attributes, start_time=_nanoseconds(start)).end(_nanoseconds(end))
    except Exception as error:  # noqa: BLE001 - nobody reads this thread's result
        _note_loss(attributes["wellkept.assessment.id"], error)


@cache
def _pipeline(url: str, headers: tuple[tuple[str, str], ...]) -> "TracerProvider":
    """Build a private tracer provider. Were it the global one, other libraries would add spans with words in them."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    exporter = OTLPSpanExporter(url, headers=dict(headers), timeout=EXPORT_SECONDS)
    pipeline = TracerProvider(resource=Resource({"service.name": "wellkept"}))
    pipeline.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=BATCH_MILLISECONDS))
    return pipeline


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000


def _note_loss(assessment_id: UUID | str, error: Exception) -> None:
    logger.warning("The trace of assessment %s was not exported (%s).", assessment_id, type(error).__name__)

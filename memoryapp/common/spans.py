"""Sending OpenTelemetry spans to the operator's collector. They hold ids, versions, counts and codes, never words."""

import json
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

EXPORT_SECONDS = 5
BATCH_MILLISECONDS = 1000

logger = logging.getLogger(__name__)
# Loads the SDK and queues spans, so that no request waits for either. The SDK's own thread does the sending.
_background = ThreadPoolExecutor(1, thread_name_prefix="tracing")


@dataclass(frozen=True)
class Span:
    """`ours` go under `wellkept.`, and `model` is from `of_model`. `error` says in our words why a call failed."""

    name: str
    start: datetime
    end: datetime
    ours: Mapping[str, Any]
    model: Mapping[str, Any]
    warning: bool = False
    error: str | None = None


def of_model(provider: str, name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": name,
        "gen_ai.request.max_tokens": parameters.get("max_output_tokens"),
        "gen_ai.request.temperature": parameters.get("temperature"),
        "gen_ai.request.top_p": parameters.get("top_p"),
        "langfuse.observation.model.name": name,
        "langfuse.observation.model.parameters": json.dumps(parameters),
    }


def of_usage(read: int | None, written: int | None, cached: int | None) -> dict[str, Any]:
    """The cached tokens are among those `read`. Langfuse adds up its details, so there they stand apart."""
    uncached = None if read is None else max(0, read - (cached or 0))
    details = {"input": uncached, "input_cached_tokens": cached, "output": written}
    return {
        "gen_ai.usage.input_tokens": read,
        "gen_ai.usage.output_tokens": written,
        "gen_ai.usage.cache_read.input_tokens": cached,
        "langfuse.observation.usage_details": json.dumps(_known(details)),
    }


def export(subject: str, describe: Callable[[], Span | None]) -> None:
    """Send the span that `describe` gives, if the operator has named a collector. Never raises."""
    if not settings.OTLP_URL:
        return
    try:
        if span := describe():
            _background.submit(_record, (settings.OTLP_URL, tuple(settings.OTLP_HEADERS.items())), subject, span)
    except Exception as error:  # noqa: BLE001 - the work is done, and its caller must still get it
        _note_loss(subject, error)


def _attributes(span: Span) -> dict[str, Any]:
    ours = _known(span.ours)
    langfuse = {
        "langfuse.trace.name": span.name,
        "langfuse.observation.type": "generation" if span.model else "span",
        "langfuse.observation.level": "ERROR" if span.error else "WARNING" if span.warning else "DEFAULT",
        "langfuse.observation.metadata": json.dumps(ours),
    }
    return {f"wellkept.{name}": value for name, value in ours.items()} | langfuse | _known(span.model)


def _known(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _record(collector: tuple[Any, ...], subject: str, span: Span) -> None:
    try:
        from opentelemetry.trace import StatusCode

        tracer = _pipeline(*collector).get_tracer("wellkept")
        started = tracer.start_span(span.name, attributes=_attributes(span), start_time=_nanoseconds(span.start))
        if span.error:
            started.set_status(StatusCode.ERROR, span.error)
        started.end(_nanoseconds(span.end))
    except Exception as error:  # noqa: BLE001 - nobody reads this thread's result
        _note_loss(subject, error)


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


def _note_loss(subject: str, error: Exception) -> None:
    logger.warning("The trace of %s was not exported (%s).", subject, type(error).__name__)

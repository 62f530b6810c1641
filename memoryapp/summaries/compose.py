"""The words of a summary: a model's where one may be asked, and otherwise the sources' own."""

import json
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

from django.utils import timezone

from accounts.actor import zone_of
from memoryapp.common.choices import Kind, Origin
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import JobFailed
from memoryapp.llm import prompts, providers
from memoryapp.models import Job, Record, Revision
from memoryapp.records import model_calls, turns
from memoryapp.records.draft import new_revision
from memoryapp.records.parents import subjects
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked_scope
from memoryapp.summaries import by_model, by_quoting
from memoryapp.summaries.lines import SummaryLine
from memoryapp.summaries.sections import role_of
from memoryapp.text.sentences import sentences

SPEAKER = "Wellkept"
EXTRACTIVE = {"model": "extractive", "prompt_version": "1"}
PROMPT = Path(__file__).with_name("summarise.v1.md")


def compose(
    job: Job, records: Sequence[Record], max_tokens: int, change: str, *, ask: bool = True, insist: bool = False
) -> Revision:
    """An unsaved revision. With `insist`, a model's failed or flagged attempt gives way to the sources' own words."""
    if len(about := subjects(records)) > 1:
        raise JobFailed("The sources now apply to different subjects, so one summary would mix them.")
    zone = zone_of(job.scope.owner)
    sources = [_as_source(record, zone) for record in records]
    try:
        fields = _attempt(job, sources, max_tokens, insist=insist) if ask else None
        if fields is None:
            summary = by_quoting.summarise(sources, max_tokens)
            fields = {"text": summary.text, "qualifications": summary.qualifications, **EXTRACTIVE}
    except by_quoting.TooSmall as error:
        raise JobFailed(f"max_tokens is too small: the shortest source needs {error.needed_tokens}.") from None
    now = timezone.now()
    subject = next(iter(about), None)
    return new_revision(
        None, change, now, applies_to=subject, origin=Origin.MODEL, speaker=SPEAKER, said_at=now, **fields
    )


def _attempt(
    job: Job, sources: Sequence[by_quoting.SummarySource], max_tokens: int, *, insist: bool
) -> dict[str, Any] | None:
    try:
        fields = _by_model(job, sources, max_tokens)
    except (JobFailed, by_quoting.TooSmall):
        if insist:
            return None
        raise
    return None if insist and fields and fields["flags"] else fields


def _by_model(job: Job, sources: Sequence[by_quoting.SummarySource], max_tokens: int) -> dict[str, Any] | None:
    """None if there is no model, or if recall is paused before the last batch has gone."""
    if (model := providers.default_model()) is None:
        return None
    lines: list[SummaryLine] = []
    for batch in _batches(model, sources):
        with locked_scope(job.scope) as pair:
            if pair.recall_paused:
                return None
            if jobs.is_outdated(job) or not jobs.this_attempt(job).exists():
                raise jobs.JobCancelled
            payload = _payload(model, batch.rows, list(batch.sources))
            sent = by_ids(source.id for source in batch.sources.values())
            model_calls.account(pair, list(sent.values()), model.provider, payload, timezone.now())
        lines += _ask(job, model, batch, payload)
    if not lines:
        raise JobFailed("The model wrote no line that names its sources.")
    summary = by_model.assemble(lines, sources, max_tokens)
    return {
        "text": summary.text,
        "qualifications": summary.qualifications,
        "flags": summary.flags,
        "metadata": {"lines": summary.lines},
        "model": model.name,
        "prompt_version": prompts.load(PROMPT).version,
    }


def _batches(model: providers.Model, sources: Sequence[by_quoting.SummarySource]) -> list[by_model.Batch]:
    longest_ids = [f"s{len(sources)}"] * by_model.BATCH_SOURCES
    room = model.context_window - model.max_output_tokens - providers.estimate(_payload(model, [], longest_ids))
    try:
        return by_model.batches(sources, room)
    except by_model.NoRoom:
        raise JobFailed("The model's context window is too small for these sources.") from None


def _payload(model: providers.Model, rows: Sequence[str], ids: Sequence[str]) -> dict[str, Any]:
    schema = by_model.schema(ids)
    if model.provider == "compatible":
        # Only a local server's grammar can keep a small model from going on until it is cut off.
        answer = schema["properties"]["lines"]
        answer |= {"minItems": 1, "maxItems": sum(len(sentences(row)) for row in rows) or 1}
        answer["items"]["properties"]["sources"] |= {"minItems": 1, "maxItems": len(ids)}
    prompt = providers.Prompt(prompts.load(PROMPT).text, ["\n".join(rows)], "summary", schema)
    return providers.build(model, prompt)


def _ask(job: Job, model: providers.Model, batch: by_model.Batch, payload: dict[str, Any]) -> list[SummaryLine]:
    text = model_calls.answer(job, model.provider, payload)
    try:
        return by_model.read(text, batch.sources)
    except ValueError:
        raise JobFailed("The model's reply was not in the form asked for.") from None


def _as_source(record: Record, zone: tzinfo) -> by_quoting.SummarySource:
    head = record.current
    calls = turns.tool_calls(head.value) if record.kind == Kind.MESSAGE else []
    called = (f"Calls {call.get('name')} {json.dumps(call.get('arguments'), ensure_ascii=False)}." for call in calls)
    return by_quoting.SummarySource(
        id=record.id,
        text=head.text or " ".join(called),
        speaker=head.speaker,
        at=head.said_at.astimezone(zone),
        undated=head.undated,
        ref=head.source_ref,
        qualifications=head.qualifications,
        is_summary=record.kind == Kind.SUMMARY and head.speaker == SPEAKER and head.origin == Origin.MODEL,
        role=role_of(record.kind, head.origin, head.value),
    )

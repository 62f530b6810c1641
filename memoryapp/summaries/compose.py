"""The words of a summary: a model's where one may be asked, and otherwise the sources' own."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.utils import timezone

from accounts.actor import zone_of
from memoryapp.common.choices import Origin
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import JobFailed
from memoryapp.llm import prompts, providers
from memoryapp.models import Job, Record, Revision
from memoryapp.records import model_calls
from memoryapp.records.draft import new_revision
from memoryapp.records.parents import subjects
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked_scope
from memoryapp.summaries import by_model, by_quoting
from memoryapp.summaries.lines import SummaryLine
from memoryapp.summaries.sources import SPEAKER, SummarySource, as_source
from memoryapp.text.sentences import sentences

PROMPT = Path(__file__).with_name("summarise.v1.md")


def compose(
    job: Job, records: Sequence[Record], max_tokens: int, change: str, *, ask: bool = True, insist: bool = False
) -> Revision:
    """Write an unsaved revision. With `insist`, a model's failed or flagged attempt gives way to quoting."""
    if len(about := subjects(records)) > 1:
        raise JobFailed("The sources now apply to different subjects, so one summary would mix them.")
    zone = zone_of(job.scope.owner)
    sources = [as_source(record, zone) for record in records]
    try:
        summary = _by_model(job, sources, max_tokens) if ask else None
    except JobFailed:
        if not insist:
            raise
        summary = None
    if summary is None or (insist and summary.flags):
        summary = by_quoting.summarise(sources, max_tokens)
    now = timezone.now()
    subject = next(iter(about), None)
    return new_revision(
        None, change, now, applies_to=subject, origin=Origin.MODEL, speaker=SPEAKER, said_at=now, **vars(summary)
    )


def _by_model(job: Job, sources: Sequence[SummarySource], max_tokens: int) -> by_quoting.Summary | None:
    """Ask the model for a summary. Return None if there is no model, or if recall is paused before the last call."""
    if (model := providers.default_model()) is None:
        return None
    longest_ids = [f"s{len(sources)}"] * by_model.BATCH_SOURCES
    room = model.context_window - model.max_output_tokens - providers.estimate(_payload(model, [], longest_ids))
    lines: list[SummaryLine] = []
    waiting = deque(by_model.batches(sources, room))
    while waiting:
        batch = waiting.popleft()
        payload = _payload(model, [row.json() for row in batch], list(dict.fromkeys(row.label for row in batch)))
        with locked_scope(job.scope) as pair:
            if pair.recall_paused:
                return None
            if jobs.is_outdated(job) or not jobs.this_attempt(job).exists():
                raise jobs.JobCancelled
            sent = by_ids(row.source.id for row in batch)
            model_calls.account(pair, list(sent.values()), model.provider, payload, timezone.now())
        raw = model_calls.send(job, model.provider, payload)
        try:
            lines += by_model.read(model_calls.text_of(raw, model.provider, payload), batch)
        except model_calls.TooLong:
            if len(halves := by_model.halves(batch)) == 1:
                raise
            waiting.extendleft(reversed(halves))
    if not lines:
        raise JobFailed("The model wrote no line that names its sources.")
    summary = by_model.assemble(lines, sources, max_tokens)
    return replace(summary, model=model.name, prompt_version=prompts.load(PROMPT).version)


def _payload(model: providers.Model, rows: Sequence[str], ids: Sequence[str]) -> dict[str, Any]:
    schema = by_model.schema(ids)
    if model.provider == "compatible":
        # Only a local server's grammar can keep a small model from going on until it is cut off.
        answer = schema["properties"]["lines"]
        answer |= {"minItems": 1, "maxItems": sum(len(sentences(row)) for row in rows) or 1}
        answer["items"]["properties"]["sources"] |= {"minItems": 1, "maxItems": len(ids)}
    prompt = providers.Prompt(prompts.load(PROMPT).text, ["\n".join(rows)], "summary", schema)
    return providers.build(model, prompt)

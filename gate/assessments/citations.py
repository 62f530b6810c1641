"""The prose pass: native citations, each mapped to a record and version. It follows the decision, and changes none."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from typing_extensions import TypedDict

from accounts.inputs import storable
from gate.assessments import judging
from gate.models import Assessment
from memoryapp.access.freshness import entries_of
from memoryapp.llm import anthropic_messages, prompts, providers
from memoryapp.models import ContextEntry, Record
from memoryapp.records.prompt import quoted
from memoryapp.text.checks import Original
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import sentence_spans

PENDING, DONE, FAILED, SKIPPED = "pending", "done", "failed", "skipped"
# A reply with more is refused, as each takes the judge's time.
MOST = 200


class Cited(TypedDict):
    """`start` and `end` are those of its sentence in the prose. `record` is null if it points at nothing given."""

    start: int
    end: int
    record: str | None
    version: int | None
    finding: str
    judge_score: float | None


@dataclass(frozen=True)
class Prose:
    status: str
    text: str | None = None
    citations: list[Cited] = field(default_factory=list)


def request(row: Assessment, model: providers.Model) -> dict[str, Any]:
    zone = ZoneInfo(row.context.timezone)
    documents = [{"text": _document(entry.record), "context": _about(entry.record, zone)} for entry in _entries(row)]
    parts = [
        quoted({"question": row.question, "subject": row.applies_to}),
        quoted({"decision": row.decision, "reasons": [reason["detail"] for reason in row.reasons]}),
    ]
    how = prompts.load(Path(__file__).with_name("cite.v1.md")).text
    return anthropic_messages.citing(model, f"{how}\n\n{row.policy.instructions}", documents, parts)


def _entries(row: Assessment) -> list[ContextEntry]:
    return entries_of([row.context])[row.context_id]


def _text(record: Record) -> str:
    said = record.given
    return said.text if said.value is None else f"{said.text}\nThe value of {said.key or 'it'} is {quoted(said.value)}."


def _document(record: Record) -> str:
    return "\n".join([_text(record), *record.given.qualifications])


def _about(record: Record, zone: ZoneInfo) -> str:
    said = record.given
    return quoted({"kind": record.kind, "origin": said.origin, "speaker": said.speaker, "date": said.said_on(zone)})


def check(row: Assessment, response: Any) -> Prose:
    """Map and judge a reply's citations, while the assessment's context is current. Hold no lock."""
    text = providers.read(row.provider, response).text
    if text is None or not storable(text) or len(found := list(anthropic_messages.citations_in(response))) > MOST:
        return Prose(FAILED)
    entries, sentences, cited = dict(enumerate(_entries(row))), list(sentence_spans(text)), {}
    for each in found:
        entry = entries.get(each.document) if type(each.document) is int else None
        quote = plain(each.quote) if isinstance(each.quote, str) else ""
        if not (entry and quote and quote in plain(_document(entry.record))):
            entry = None
        touched = [span for span in sentences if span[0] < each.end and each.start < span[1]]
        start, end = (touched[0][0], touched[-1][1]) if touched else (each.start, each.end)
        if (key := (start, end, entry and entry.record_id)) not in cited:
            cited[key] = _judged(text, start, end, entry)
    return Prose(DONE, text, list(cited.values()))


def _judged(text: str, start: int, end: int, entry: ContextEntry | None) -> Cited:
    if entry is None:
        return Cited(start=start, end=end, record=None, version=None, finding="unknown_source", judge_score=None)
    said = entry.record.given
    source = Original(_text(entry.record), said.qualifications, said.speaker or "")
    finding, score = judging.check_citation(text[start:end], source)
    return Cited(
        start=start, end=end, record=str(entry.record_id), version=entry.version, finding=finding, judge_score=score
    )

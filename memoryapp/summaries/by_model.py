"""Summaries in sections: what a model is given, how its answer is read, and how the lines are set out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ValidationError

from memoryapp.jobs.queue import JobFailed
from memoryapp.llm.replies import ANY_CASE
from memoryapp.summaries.by_quoting import NOT_CITED, Summary, TooSmall
from memoryapp.summaries.lines import HEADINGS, Section, SummaryLine, check
from memoryapp.summaries.sources import SummarySource
from memoryapp.text import secrets, tokens
from memoryapp.text.normalise import one_line, plain

# Few enough that a line for each fits in a small model's answer.
BATCH_SOURCES = 20
SHORTEST_PIECE = 100


class _Claimed(BaseModel):
    sources: list[Annotated[str, ANY_CASE]]
    text: str
    section: Annotated[Section, ANY_CASE]


class _Answer(BaseModel):
    lines: list[_Claimed]


@dataclass(frozen=True)
class Row:
    """A source, or a piece of a long one, under the id that the model is given for it."""

    label: str
    source: SummarySource
    text: str

    def json(self) -> str:
        fields = {"id": self.label, "role": self.source.weight, "speaker": self.source.speaker, "text": self.text}
        notes = {"qualifications": list(self.source.qualifications)} if self.source.qualifications else {}
        return json.dumps(fields | notes, ensure_ascii=False)

    def cost(self) -> int:
        return tokens.in_json(f"{self.json()}\n")


def schema(ids: Sequence[str]) -> dict[str, Any]:
    line = _object(
        sources={"type": "array", "items": {"type": "string", "enum": list(ids)}},
        text={"type": "string"},
        section={"type": "string", "enum": [section.value for section in Section]},
    )
    return _object(lines={"type": "array", "items": line})


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def batches(sources: Sequence[SummarySource], room: int) -> list[list[Row]]:
    """Group the sources in order, with at most `room` tokens to a call. A longer source goes in pieces under one id."""
    rows = (row for number, source in enumerate(sources, 1) for row in _rows(f"s{number}", source, room))
    return tokens.batches(rows, room, BATCH_SOURCES, Row.cost)


def halves(batch: Sequence[Row]) -> list[list[Row]]:
    """Divide a batch that proved too long. A single source is cut into pieces, unless it is short already."""
    if len(batch) > 1:
        return [list(batch[: len(batch) // 2]), list(batch[len(batch) // 2 :])]
    [row] = batch
    pieces = tokens.pieces(row.text, max(SHORTEST_PIECE, len(row.text) * 2 // 3), len)
    return [[replace(row, text=piece)] for piece in pieces]


def _rows(label: str, source: SummarySource, room: int) -> list[Row]:
    row = partial(Row, label, source)
    if row(source.text[:SHORTEST_PIECE]).cost() > room:
        raise JobFailed("The model's context window is too small for these sources.")
    return list(map(row, tokens.pieces(source.text, room, lambda text: row(text).cost())))


def read(answer: str, batch: Sequence[Row]) -> list[SummaryLine]:
    """Return the answer's lines, checked, less any that names no source or one that was not in the batch."""
    try:
        claims = _Answer.model_validate_json(answer).lines
    except ValidationError:
        raise JobFailed("The model's reply was not in the form asked for.") from None
    given = {row.label: row.source for row in batch}
    lines = []
    for claimed in claims:
        text = secrets.redact("".join(filter(str.isprintable, one_line(claimed.text))))
        if text and claimed.sources and all(label in given for label in claimed.sources):
            lines.append(check(claimed.section, text, [given[label] for label in dict.fromkeys(claimed.sources)]))
    return lines


def assemble(lines: Sequence[SummaryLine], sources: Sequence[SummarySource], max_tokens: int) -> Summary:
    """Set out the lines that fit, uncut. The latest are kept first, as they may take back earlier ones."""
    order = {source.id: at for at, source in enumerate(sources)}
    distinct = {(plain(line.text), *(source.id for source in line.sources)): line for line in lines}
    ordered = sorted(distinct.values(), key=lambda line: max(order[source.id] for source in line.sources))
    reserve = tokens.estimate(NOT_CITED.format(len(sources), len(sources))) if len(sources) > 1 else 0
    kept: list[SummaryLine] = []
    room = max_tokens - reserve
    for line in reversed(ordered):
        cost = _line_cost(line, with_heading=all(other.section != line.section for other in kept))
        if cost <= room:
            kept.insert(0, line)
            room -= cost
    if not kept:
        raise TooSmall(reserve + min(_line_cost(line, with_heading=True) for line in ordered))
    kept.sort(key=lambda line: list(Section).index(line.section))
    rows = []
    for section in dict.fromkeys(line.section for line in kept):
        rows += [HEADINGS[section], *(_render(line) for line in kept if line.section == section)]
    cited = {source.id: source for line in kept for source in line.sources}
    if len(cited) < len(sources):
        rows.append(NOT_CITED.format(len(sources) - len(cited), len(sources)))
    outline = [{"section": line.section.value, "sources": [str(source.id) for source in line.sources]} for line in kept]
    return Summary(
        text="\n".join(rows),
        qualifications=list(dict.fromkeys(note for source in cited.values() for note in source.qualifications)),
        flags=sorted({flag for line in kept for flag in line.flags}),
        judge_score=min((line.judge_score for line in kept if line.judge_score is not None), default=None),
        metadata={"lines": outline},
    )


def _line_cost(line: SummaryLine, *, with_heading: bool) -> int:
    return tokens.estimate(f"{HEADINGS[line.section]}\n{_render(line)}" if with_heading else _render(line)) + 1


def _render(line: SummaryLine) -> str:
    said_by = "; ".join(dict.fromkeys(source.attribution for source in line.sources))
    caveat = f" [{line.caveat}]" if line.caveat else ""
    return f"- {said_by}: {line.text}{caveat} [from {', '.join(source.id.hex[-8:] for source in line.sources)}]"

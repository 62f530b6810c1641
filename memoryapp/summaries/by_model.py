"""Summaries in sections: what a model is given, how its answer is read, and how the lines are set out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memoryapp.summaries import by_quoting
from memoryapp.summaries.by_quoting import SummarySource, TooSmall
from memoryapp.summaries.lines import SummaryLine, check
from memoryapp.summaries.sections import HEADINGS, Section
from memoryapp.text import secrets, tokens
from memoryapp.text.normalise import plain

# Few enough that a line for each fits in a small model's answer.
BATCH_SOURCES = 20
SHORTEST_PIECE = 200


class _Claimed(BaseModel):
    sources: list[str]
    text: str
    section: Section


class _Answer(BaseModel):
    lines: list[_Claimed]


class NoRoom(Exception):
    """The model's window cannot hold even a short piece of a source."""


@dataclass(frozen=True)
class Batch:
    """One call's worth of sources: `rows` as the model reads them, and `sources` by the ids it is given."""

    rows: list[str]
    sources: dict[str, SummarySource]


@dataclass(frozen=True)
class Sectioned:
    """`lines` has the section and the sources' ids for each line of the text, in order."""

    text: str
    qualifications: list[str]
    flags: list[str]
    lines: list[dict[str, Any]]


def schema(ids: Sequence[str]) -> dict[str, Any]:
    line = _object(
        sources={"type": "array", "items": {"type": "string", "enum": list(ids)}},
        text={"type": "string"},
        section={"type": "string", "enum": [section.value for section in Section]},
    )
    return _object(lines={"type": "array", "items": line})


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def batches(sources: Sequence[SummarySource], room: int) -> list[Batch]:
    """Every source, in order, at most `room` tokens to a batch. A longer source goes in pieces under one id."""
    made: list[Batch] = []
    left = 0
    for number, source in enumerate(sources, 1):
        label = f"s{number}"
        for row in _rows(label, source, source.text, room):
            if _cost(row) > left or len(made[-1].rows) == BATCH_SOURCES:
                made.append(Batch([], {}))
                left = room
            made[-1].rows.append(row)
            made[-1].sources[label] = source
            left -= _cost(row)
    return made


def _cost(row: str) -> int:
    return tokens.estimate(json.dumps(f"{row}\n", ensure_ascii=False))


def _rows(label: str, source: SummarySource, text: str, room: int) -> Iterator[str]:
    fields: dict[str, object] = {"id": label, "role": source.role, "speaker": source.speaker, "text": text}
    if source.qualifications:
        fields["qualifications"] = list(source.qualifications)
    row = json.dumps(fields, ensure_ascii=False)
    if _cost(row) <= room:
        yield row
        return
    if len(text) < SHORTEST_PIECE:
        raise NoRoom
    middle = len(text) // 2
    cut = text.rfind(". ", middle // 2, middle) + 1 or text.rfind(" ", middle // 2, middle) + 1 or middle
    yield from _rows(label, source, text[:cut], room)
    yield from _rows(label, source, text[cut:], room)


def read(answer: str, given: Mapping[str, SummarySource]) -> list[SummaryLine]:
    """The checked lines, less any that names no source or one that was not given. Raises ValueError on another form."""
    lines = []
    for claimed in _Answer.model_validate_json(answer).lines:
        text = secrets.redact("".join(filter(str.isprintable, " ".join(claimed.text.split()))))
        if text and claimed.sources and all(label in given for label in claimed.sources):
            lines.append(check(claimed.section, text, [given[label] for label in dict.fromkeys(claimed.sources)]))
    return lines


def assemble(lines: Sequence[SummaryLine], sources: Sequence[SummarySource], max_tokens: int) -> Sectioned:
    """The lines that fit, each whole. The latest are kept first, as they may take back earlier ones."""
    order = {source.id: at for at, source in enumerate(sources)}
    distinct = {(plain(line.text), *(source.id for source in line.sources)): line for line in lines}
    ordered = sorted(distinct.values(), key=lambda line: max(order[source.id] for source in line.sources))
    reserve = tokens.estimate(by_quoting.not_cited(len(sources), len(sources))) if len(sources) > 1 else 0
    kept: list[SummaryLine] = []
    room = max_tokens - reserve
    for line in reversed(ordered):
        cost = _line_cost(line, with_heading=all(each.section != line.section for each in kept))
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
        rows.append(by_quoting.not_cited(len(sources) - len(cited), len(sources)))
    return Sectioned(
        text="\n".join(rows),
        qualifications=list(dict.fromkeys(each for source in cited.values() for each in source.qualifications)),
        flags=sorted({flag for line in kept for flag in line.flags}),
        lines=[{"section": line.section.value, "sources": [str(each.id) for each in line.sources]} for line in kept],
    )


def _line_cost(line: SummaryLine, *, with_heading: bool) -> int:
    return tokens.estimate(f"{HEADINGS[line.section]}\n{_render(line)}" if with_heading else _render(line)) + 1


def _render(line: SummaryLine) -> str:
    said_by = "; ".join(dict.fromkeys(map(by_quoting.attribution, line.sources)))
    caveat = f" [{line.caveat}]" if line.caveat else ""
    return f"- {said_by}: {line.text}{caveat} [from {', '.join(source.id.hex[-8:] for source in line.sources)}]"

"""Summaries made of their sources' own sentences, so that no model is needed and nothing is reworded."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memoryapp.summaries.sections import HEADINGS, Role
from memoryapp.text import tokens
from memoryapp.text.checks import qualifications
from memoryapp.text.terms import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z0-9])|(?<=[。\uff01\uff1f])")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|No|vs|e\.g|i\.e)\.$")
# A sentence that opens like this, or that denies something, may take back the one before it.
_LEANS_BACK = re.compile(
    r"^\W*(?:but|however|though|although|yet|actually|instead|otherwise|sorry|wait|correction|that|this|it|they)\b"
    r"|\b(?:no|not|never|cannot)\b|n['\u2019]t\b|[不没]",
    re.IGNORECASE,
)
_ATTRIBUTED = re.compile(r"- (?:.{1,255}?, )?(?:\d{4}-\d\d-\d\d|date unknown)(?: \(.*?\))?: (?P<words>.*)")
_LEFT_OUT = re.compile(r"\(\d+ of \d+ sources (?:did not fit|are not cited)\.\)")
_GAP = "[…]"


@dataclass(frozen=True)
class SummarySource:
    id: UUID
    text: str
    speaker: str | None
    at: datetime
    ref: str | None = None
    qualifications: Sequence[str] = ()
    is_summary: bool = False
    undated: bool = False
    role: Role = Role.STATEMENT


@dataclass(frozen=True)
class Summary:
    text: str
    qualifications: list[str]
    used: list[UUID]


class TooSmall(Exception):
    """Not even one source fits."""

    def __init__(self, needed_tokens: int) -> None:
        super().__init__(f"The shortest summary needs {needed_tokens} tokens.")
        self.needed_tokens = needed_tokens


@dataclass(frozen=True, eq=False)
class _Line:
    """One attributed line. Each passage is kept or dropped whole; `notes` qualify all of them."""

    source: SummarySource
    prefix: str
    passages: list[str]
    notes: list[str]

    def render(self, kept: Iterable[int]) -> str:
        parts, expected = [self.prefix], 0
        for at in sorted(kept):
            parts += [_GAP, self.passages[at]] if at > expected else [self.passages[at]]
            expected = at + 1
        if expected < len(self.passages):
            parts.append(_GAP)
        if self.notes:
            parts.append(f"[{'; '.join(self.notes)}]")
        return " ".join(filter(None, parts))


def summarise(sources: Sequence[SummarySource], max_tokens: int) -> Summary:
    """The most informative passages that fit, in the order given, each line with its speaker, date and source."""
    lines = [line for source in sources for line in _lines(source)]
    whole = _assemble(sources, {line: set(range(len(line.passages))) for line in lines})
    needed = tokens.estimate(whole.text)
    if needed <= max_tokens:
        return whole
    reserve = tokens.estimate(_left_out(len(sources), len(sources))) + 1 if len(sources) > 1 else 0
    kept = _choose(lines, max_tokens - reserve)
    if not kept:
        cheapest = min((_first_cost(line, at) for line in lines for at in range(len(line.passages))), default=needed)
        raise TooSmall(min(needed, cheapest + reserve))
    return _assemble(sources, {line: kept[line] for line in lines if line in kept})


def _lines(source: SummarySource) -> list[_Line]:
    rows = source.text.splitlines() if source.is_summary else []
    rows = _with_sections(row for row in rows if row.strip() and not _LEFT_OUT.fullmatch(row))
    text = _flat(source.text)
    notes = [_flat(each) for each in source.qualifications if _flat(each) not in text]
    if rows and all(_ATTRIBUTED.fullmatch(row) for row in rows):
        return [_Line(source, "", [_flat(row)], notes) for row in rows]
    prefix = f"- {attribution(source)}:"
    return [_Line(source, prefix, _passages(text, source.qualifications), notes)] if text else []


def _with_sections(rows: Iterable[str]) -> list[str]:
    """Each line takes its heading with it, so that a request is still one when it stands alone."""
    marked, section = [], ""
    for row in rows:
        if row in HEADINGS.values():
            section = f" [under {row.rstrip(':')}]"
        else:
            marked.append(row + section)
    return marked


def attribution(source: SummarySource) -> str:
    speaker = f"{_flat(source.speaker)}, " if source.speaker else ""
    ref = f" ({_flat(source.ref)})" if source.ref else ""
    return f"{speaker}{'date unknown' if source.undated else source.at.date().isoformat()}{ref}"


def _passages(text: str, declared: Sequence[str]) -> list[str]:
    """Split between sentences, but never next to one that holds a qualification, nor before a denial."""
    stated = [each for each in map(_flat, declared) if each in text]
    if any(_SENTENCE_END.search(each) for each in stated):
        return [text]
    passages: list[list[str]] = []
    binds_next = False
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        qualified = bool(qualifications.find(sentence)) or any(each in sentence for each in stated)
        if passages and (binds_next or qualified or _LEANS_BACK.search(sentence)):
            passages[-1].append(sentence)
        else:
            passages.append([sentence])
        binds_next = qualified or sentence.endswith("?") or bool(_ABBREVIATION.search(sentence[-8:]))
    return [" ".join(sentences) for sentences in passages]


def _choose(lines: list[_Line], room: int) -> dict[_Line, set[int]]:
    kept: dict[_Line, set[int]] = {}
    for line, at in _best_first(lines):
        # A further passage opens at most one more gap in its line.
        cost = tokens.estimate(f"{line.passages[at]} {_GAP}") if line in kept else _first_cost(line, at)
        if cost <= room:
            kept.setdefault(line, set()).add(at)
            room -= cost
    return kept


def _first_cost(line: _Line, at: int) -> int:
    return tokens.estimate(line.render([at])) + 1


def _best_first(lines: list[_Line]) -> list[tuple[_Line, int]]:
    """Every line's best passage before any line's second. Rare words count for most, and later beats earlier."""
    vocabulary = {line: [set(terms(_unattributed(line, each))) for each in line.passages] for line in lines}
    spread = Counter(term for passages in vocabulary.values() for passage in passages for term in passage)
    total = sum(map(len, vocabulary.values()))
    ranked = []
    for order, line in enumerate(lines):
        worth = [
            math.fsum(math.log(1 + total / spread[term]) for term in passage) / math.sqrt(len(passage) + 1)
            for passage in vocabulary[line]
        ]
        pairs = sorted(range(len(worth)), key=worth.__getitem__, reverse=True)
        ranked += [(turn, -worth[at], -order, at) for turn, at in enumerate(pairs)]
    return [(lines[-order], at) for _, _, order, at in sorted(ranked)]


def _unattributed(line: _Line, passage: str) -> str:
    attributed = None if line.prefix else _ATTRIBUTED.fullmatch(passage)
    return attributed["words"] if attributed else passage


def _assemble(sources: Sequence[SummarySource], kept: dict[_Line, set[int]]) -> Summary:
    rendered = {line: line.render(passages) for line, passages in kept.items()}
    used = list(dict.fromkeys(line.source.id for line in kept))
    rows = list(dict.fromkeys(rendered.values()))
    if len(used) < len(sources):
        rows.append(_left_out(len(sources) - len(used), len(sources)))
    held = [each for line, row in rendered.items() for each in line.source.qualifications if _flat(each) in row]
    return Summary("\n".join(rows), list(dict.fromkeys(held)), used)


def _left_out(count: int, total: int) -> str:
    return f"({count} of {total} sources did not fit.)"


def not_cited(count: int, total: int) -> str:
    return f"({count} of {total} sources are not cited.)"


def _flat(text: str) -> str:
    """On one line, so that a source cannot start a line in someone else's name."""
    return " ".join(text.split())

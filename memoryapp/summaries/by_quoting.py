"""Summaries made of their sources' own sentences, so that no model is needed and nothing is reworded."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from memoryapp.jobs.queue import JobFailed
from memoryapp.summaries.lines import HEADINGS
from memoryapp.summaries.sources import SummarySource
from memoryapp.text import tokens
from memoryapp.text.checks import Qualifier
from memoryapp.text.normalise import one_line
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.terms import terms

# A sentence that opens like this, or that denies something, may continue or take back the one before it.
_LEANS_BACK = re.compile(
    r"^\W*(?:but|however|though|although|yet|actually|instead|otherwise|sorry|wait|correction|that|this|it|they)\b"
    r"|^(?-i:[a-z0-9])|\b(?:no|not|never|cannot)\b|n['\u2019]t\b|[不没]",
    re.IGNORECASE,
)
_LIMITING = set(Qualifier) - {
    Qualifier.NEGATION,
    Qualifier.ATTRIBUTION,
    Qualifier.REQUEST,
    Qualifier.PAST,
    Qualifier.UNREAL,
}
_ATTRIBUTED = re.compile(r"- (?:.{1,255}?, )?(?:\d{4}-\d\d-\d\d|date unknown)(?: \(.*?\))?: (?P<words>.*)")
DID_NOT_FIT = "({} of {} sources did not fit.)"
NOT_CITED = "({} of {} sources are not cited.)"
_LEFT_OUT = re.compile(r"\(\d+ of \d+ sources (?:did not fit|are not cited)\.\)")
_GAP = "[…]"


@dataclass(frozen=True)
class Summary:
    """The fields of a summary's revision that depend on how it was written."""

    text: str
    qualifications: list[str]
    model: str = "extractive"
    prompt_version: str = "1"
    flags: list[str] = field(default_factory=list)
    judge_score: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


class TooSmall(JobFailed):
    def __init__(self, needed_tokens: int) -> None:
        super().__init__(f"max_tokens is too small: the shortest source needs {needed_tokens}.")
        self.needed_tokens = needed_tokens


@dataclass(frozen=True, eq=False)
class _Quotation:
    """One attributed line. A passage is never cut; `notes` qualify all of them."""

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

    def cost_alone(self, at: int) -> int:
        return tokens.estimate(self.render([at])) + 1


def summarise(sources: Sequence[SummarySource], max_tokens: int) -> Summary:
    """Quote the most informative passages that fit, in the order given, with their speaker, date and source."""
    lines = [line for source in sources for line in _lines(source)]
    complete = _assemble(sources, {line: set(range(len(line.passages))) for line in lines})
    needed = tokens.estimate(complete.text)
    if needed <= max_tokens:
        return complete
    reserve = tokens.estimate(DID_NOT_FIT.format(len(sources), len(sources))) + 1 if len(sources) > 1 else 0
    kept = _choose(lines, max_tokens - reserve)
    if not kept:
        cheapest = min((line.cost_alone(at) for line in lines for at in range(len(line.passages))), default=needed)
        raise TooSmall(min(needed, cheapest + reserve))
    return _assemble(sources, {line: kept[line] for line in lines if line in kept})


def _lines(source: SummarySource) -> list[_Quotation]:
    rows = source.text.splitlines() if source.is_summary else []
    rows = _with_sections(row for row in rows if row.strip() and not _LEFT_OUT.fullmatch(row))
    # On one line, so that a source cannot start a line in someone else's name.
    text = one_line(source.text)
    notes = [note for note in map(one_line, source.qualifications) if note not in text]
    if rows and all(_ATTRIBUTED.fullmatch(row) for row in rows):
        return [_Quotation(source, "", [one_line(row)], notes) for row in rows]
    prefix = f"- {source.attribution}:"
    return [_Quotation(source, prefix, _passages(text, source.qualifications), notes)] if text else []


def _with_sections(rows: Iterable[str]) -> list[str]:
    """Add its heading to each line, so that a request is still one when it is quoted alone."""
    marked, section = [], ""
    for row in rows:
        if row in HEADINGS.values():
            section = f" [under {row.rstrip(':')}]"
        else:
            marked.append(row + section)
    return marked


def _passages(text: str, declared: Sequence[str]) -> list[str]:
    """Split between sentences, but never next to one that holds a qualification, nor before a denial."""
    stated = [note for note in map(one_line, declared) if note in text]
    if any(len(list(sentence_spans(note))) > 1 for note in stated):
        return [text]
    passages: list[tuple[int, int]] = []
    binds_next = False
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        qualified = any(kind.stated_in(sentence) for kind in _LIMITING) or any(note in sentence for note in stated)
        joins = passages and (binds_next or qualified or _LEANS_BACK.search(sentence))
        passages.append((passages.pop()[0] if joins else start, end))
        binds_next = qualified or sentence.endswith(("?", "\uff1f"))
    return [text[start:end] for start, end in passages]


def _choose(lines: list[_Quotation], room: int) -> dict[_Quotation, set[int]]:
    kept: dict[_Quotation, set[int]] = {}
    for line, at in _best_first(lines):
        # A further passage opens at most one more gap in its line.
        cost = tokens.estimate(f"{line.passages[at]} {_GAP}") if line in kept else line.cost_alone(at)
        if cost <= room:
            kept.setdefault(line, set()).add(at)
            room -= cost
    return kept


def _best_first(lines: list[_Quotation]) -> list[tuple[_Quotation, int]]:
    """Rank every line's best passage before any line's second. Rare words count most, and later beats earlier."""
    vocabulary = {line: [set(terms(_unattributed(line, text))) for text in line.passages] for line in lines}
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


def _unattributed(line: _Quotation, passage: str) -> str:
    attributed = None if line.prefix else _ATTRIBUTED.fullmatch(passage)
    return attributed["words"] if attributed else passage


def _assemble(sources: Sequence[SummarySource], kept: dict[_Quotation, set[int]]) -> Summary:
    rendered = {line: line.render(passages) for line, passages in kept.items()}
    used = {line.source.id for line in kept}
    rows = list(dict.fromkeys(rendered.values()))
    if len(used) < len(sources):
        rows.append(DID_NOT_FIT.format(len(sources) - len(used), len(sources)))
    held = [note for line, row in rendered.items() for note in line.source.qualifications if one_line(note) in row]
    return Summary("\n".join(rows), list(dict.fromkeys(held)))

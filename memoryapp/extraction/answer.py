"""What an extracting model is sent, and what its answer is taken to mean."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, ConfigDict

from memoryapp.common.choices import Kind
from memoryapp.extraction import grounding
from memoryapp.records.review_policy import examine_quoted
from memoryapp.records.support import Findings
from memoryapp.text import checks, relative_dates, tokens
from memoryapp.text.normalise import one_line
from memoryapp.text.sentences import gist

TURNS_A_BATCH = 6
MEMORIES_A_BATCH = 200
_KINDS = {"fact": Kind.REPORT, "preference": Kind.PREFERENCE, "request": Kind.WORKING, "inference": Kind.INFERENCE}


class Memory(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    turn: int
    quote: str
    text: str
    kind: Literal["fact", "preference", "request", "inference"]
    relation: Literal["new", "same", "replaces", "differs"]
    other: str | None


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    memories: list[Memory]


@dataclass(frozen=True)
class SaidTurn:
    id: UUID
    day: date
    text: str
    qualifications: Sequence[str] = ()


@dataclass(frozen=True)
class Piece:
    """A turn, or as much of a long one as fits."""

    turn: SaidTurn
    text: str


@dataclass(frozen=True)
class Known:
    """A fact that the model may name: a usable record, or one found in an earlier batch."""

    id: UUID
    text: str


@dataclass(frozen=True)
class FoundFact:
    """A memory from the model's answer. `text` is checked against the quote, and `dated` is stored."""

    turn: UUID
    quote: str
    passage: str
    text: str
    dated: str
    kind: Kind
    findings: Findings
    relation: str
    other: UUID | None
    id: UUID = field(default_factory=uuid4)

    @property
    def grounded(self) -> bool:
        return not self.findings.flags


def batches(turns: Sequence[SaidTurn], room: int) -> list[list[Piece]]:
    pieces = (Piece(turn, text) for turn in turns for text in tokens.pieces(turn.text, room))
    return tokens.batches(pieces, room, TURNS_A_BATCH, lambda piece: tokens.in_json(piece.text))


def most_memories(batch: Sequence[Piece]) -> int:
    """Bound the answer: a turn cannot make more statements than it has words of substance after the first."""
    return min(sum(max(1, len(gist(piece.text)) - 1) for piece in batch), MEMORIES_A_BATCH)


def question(batch: Sequence[Piece], known: Sequence[Known]) -> str:
    data = {
        "known": [{"id": f"k{number}", "text": fact.text} for number, fact in enumerate(known, 1)],
        "turns": [{"turn": n, "day": f"{cut.turn.day:%A %F}", "text": cut.text} for n, cut in enumerate(batch, 1)],
    }
    return json.dumps(data, ensure_ascii=False)


def candidates(answer: Answer, batch: Sequence[Piece], known: Sequence[Known], handle: str) -> list[FoundFact]:
    """Return the memories whose quote is in one of the turns, and drop the others."""
    ids = {f"k{number}": fact.id for number, fact in enumerate(known, 1)}
    found = []
    for number, memory in enumerate(answer.memories, 1):
        named_first = (piece.turn for _, piece in sorted(enumerate(batch, 1), key=lambda pair: pair[0] != memory.turn))
        quoted = next(((turn, quote) for turn in named_first if (quote := _verbatim(memory.quote, turn.text))), None)
        if quoted and (fact := _found_fact(memory, *quoted, ids.get(memory.other or ""), handle)):
            ids[f"m{number}"] = fact.id
            found.append(fact)
    return found


def _verbatim(quote: str, message: str) -> str | None:
    """Return the quote as the message has it. Case, spacing, apostrophes and a final stop may differ."""
    letters = "".join(quote.split()).rstrip(".。")
    pattern = r"\s*".join("['\u2019]" if letter in "'\u2019" else re.escape(letter) for letter in letters)
    match = re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", message, re.IGNORECASE) if letters else None
    return match[0] if match else None


def _found_fact(memory: Memory, turn: SaidTurn, quote: str, other: UUID | None, handle: str) -> FoundFact | None:
    text = one_line(memory.text)
    if not (grounding.says_something(quote) and grounding.says_something(text)):
        return None
    message = checks.Original(turn.text, turn.qualifications, handle)
    said = message.around(quote)
    passage, clauses = " ".join(said.sentences), [clause.text for clause in checks.drawn_on(text, [said])]
    kind = _kind(_KINDS[memory.kind], clauses, passage)
    if kind == Kind.WORKING:
        # A working note is never reviewed, so it holds the person's own sentence and none of the model's words.
        dated = relative_dates.dated(passage, turn.day)
        return FoundFact(turn.id, quote, passage, passage, dated, kind, Findings([]), "new", None)
    dated = relative_dates.dated(text, turn.day)
    if dated == text and len(days := relative_dates.days_named(" ".join(clauses), turn.day)) == 1:
        dated = f"{text.rstrip('.。')} ({days[0]})"
    findings = examine_quoted(text, (), quote, message)
    return FoundFact(turn.id, quote, passage, text, dated, kind, findings, memory.relation, other)


def _kind(claimed: Kind, clauses: Sequence[str], passage: str) -> Kind:
    if claimed == Kind.REPORT and clauses and all(map(checks.is_question, clauses)):
        return Kind.WORKING
    if claimed != Kind.PREFERENCE:
        return claimed
    if grounding.is_for_once(clauses):
        return Kind.WORKING
    if grounding.may_be_lasting(passage):
        return claimed
    return _kind(Kind.REPORT, clauses, passage)

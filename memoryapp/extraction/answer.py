"""What an extracting model is sent, and what its answer is taken to mean."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, ConfigDict

from memoryapp.common.choices import Kind
from memoryapp.extraction import grounding
from memoryapp.text import relative_dates, tokens
from memoryapp.text.checks import retelling
from memoryapp.text.sentences import gist, sentences

TURNS_A_BATCH = 6
MEMORIES_A_BATCH = 200
# A character costs at most four tokens.
_DEAREST_CHARACTER = 4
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


@dataclass(frozen=True)
class Piece:
    """A turn, or as much of a long one as fits."""

    turn: SaidTurn
    text: str


@dataclass(frozen=True)
class Known:
    """A standing record, or a candidate from an earlier batch."""

    id: UUID
    text: str


@dataclass(frozen=True)
class FoundFact:
    """`text` is what is judged against the quote, and `dated` what is stored."""

    turn: UUID
    quote: str
    passage: str
    text: str
    dated: str
    kind: Kind
    grounded: bool
    relation: str
    other: UUID | None
    id: UUID = field(default_factory=uuid4)


def batches(turns: Sequence[SaidTurn], room: int) -> Iterator[list[Piece]]:
    sized = (Piece(turn, text) for turn in turns for text in _cut(turn.text, room))
    batch: list[Piece] = []
    used = 0
    for piece in sized:
        size = cost(piece.text)
        if batch and (used + size > room or len(batch) == TURNS_A_BATCH):
            yield batch
            batch, used = [], 0
        batch.append(piece)
        used += size
    if batch:
        yield batch


def cost(text: str) -> int:
    return tokens.estimate(json.dumps(text, ensure_ascii=False))


def _cut(text: str, room: int) -> Iterator[str]:
    if cost(text) <= room:
        yield text
        return
    held: list[str] = []
    used = 0
    for sentence in sentences(text):
        for part in [sentence] if cost(sentence) <= room else textwrap.wrap(sentence, room // _DEAREST_CHARACTER - 1):
            if held and used + cost(part) > room:
                yield " ".join(held)
                held, used = [], 0
            held.append(part)
            used += cost(part)
    yield " ".join(held)


def most_memories(batch: Sequence[Piece]) -> int:
    """A turn cannot hold more statements than it has words of substance after the first."""
    return min(sum(max(1, len(gist(piece.text)) - 1) for piece in batch), MEMORIES_A_BATCH)


def question(batch: Sequence[Piece], known: Sequence[Known]) -> str:
    data = {
        "known": [{"id": f"k{number}", "text": each.text} for number, each in enumerate(known, 1)],
        "turns": [{"turn": n, "day": f"{each.turn.day:%A %F}", "text": each.text} for n, each in enumerate(batch, 1)],
    }
    return json.dumps(data, ensure_ascii=False)


def candidates(answer: Answer, batch: Sequence[Piece], known: Sequence[Known], handle: str) -> list[FoundFact]:
    """The memories whose quote stands in one of the turns. The others are dropped."""
    ids = {f"k{number}": each.id for number, each in enumerate(known, 1)}
    found = []
    for number, memory in enumerate(answer.memories, 1):
        named_first = sorted(enumerate(batch, 1), key=lambda pair: pair[0] != memory.turn)
        quoted = (
            (piece.turn, quote) for _, piece in named_first if (quote := _verbatim(memory.quote, piece.turn.text))
        )
        if (source := next(quoted, None)) and (
            each := _candidate(memory, *source, ids.get(memory.other or ""), handle)
        ):
            ids[f"m{number}"] = each.id
            found.append(each)
    return found


def _verbatim(quote: str, message: str) -> str | None:
    """The quote as the message has it. Case, spacing, the shape of apostrophes and a final stop may differ."""
    letters = "".join(quote.split()).rstrip(".。")
    pattern = r"\s*".join("['\u2019]" if each in "'\u2019" else re.escape(each) for each in letters)
    match = re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", message, re.IGNORECASE) if letters else None
    return match[0] if match else None


def _candidate(memory: Memory, turn: SaidTurn, quote: str, other: UUID | None, handle: str) -> FoundFact | None:
    text = " ".join(memory.text.split())
    if not (grounding.says_something(quote) and grounding.says_something(text)):
        return None
    said = retelling.around(quote, turn.text)
    passage, clauses = " ".join(said), grounding.drawn_on(text, said)
    kind = _kind(_KINDS[memory.kind], clauses, passage)
    if kind == Kind.WORKING:
        # A working note is never reviewed, so it holds the person's own sentence and none of the model's words.
        return FoundFact(
            turn.id, quote, passage, passage, relative_dates.dated(passage, turn.day), kind, True, "new", None
        )
    dated = relative_dates.dated(text, turn.day)
    if dated == text and len(days := relative_dates.days_named(" ".join(clauses), turn.day)) == 1:
        dated = f"{text.rstrip('.。')} ({days[0]})"
    grounded = grounding.is_grounded(text, said, handle, preference=kind == Kind.PREFERENCE)
    return FoundFact(turn.id, quote, passage, text, dated, kind, grounded, memory.relation, other)


def _kind(claimed: Kind, clauses: Sequence[str], passage: str) -> Kind:
    if claimed == Kind.REPORT and clauses and all(map(retelling.is_question, clauses)):
        return Kind.WORKING
    if claimed != Kind.PREFERENCE:
        return claimed
    if grounding.is_for_once(clauses):
        return Kind.WORKING
    if grounding.may_be_standing(passage):
        return claimed
    return _kind(Kind.REPORT, clauses, passage)

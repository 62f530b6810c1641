"""What a person has stated in one scope, in memories and in their own turns, as part of that scope's index."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np

from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.search.corpus import Corpus, Floats
from memoryapp.text.marks import is_episode, marks_of
from memoryapp.text.succession import READ_CHARACTERS, Reading
from memoryapp.text.terms import terms

# What Python spends, roughly, on a statement and on what is worked out from it.
_STATEMENT_BYTES = 600
_LATEST_WITH_A_WORD = 20


@dataclass(eq=False)
class Stated:
    """One record. A change to the record makes a new one, so whatever is worked out from it stays true."""

    id: UUID
    # Its opening, withheld sentences included. Only the database's words ever reach a model.
    text: str
    turn: bool
    active: bool
    said_at: datetime
    position: int
    conversation: str | None
    speaker: str | None
    # The speaker's own words, and not a note about them.
    spoken: bool
    applies_to: str | None
    keyed: bool
    quote: str | None
    # A standing preference that was captured from a chat in the person's own words.
    captured_preference: bool

    @cached_property
    def marks(self) -> frozenset[str]:
        return marks_of(self.text)

    @cached_property
    def episode(self) -> bool:
        return is_episode(self.text)

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))


@dataclass
class Statements:
    """Not thread-safe: `ScopeIndex` holds the lock. Adding is cheap, and the reading is put off until it is needed."""

    memories: Corpus
    turns: Corpus
    by_id: dict[UUID, Stated] = field(default_factory=dict)
    size_in_bytes: int = 0
    # The profile's: those that it has yet to sort, and the topic of each that is a constraint.
    unsorted: dict[UUID, Stated] = field(default_factory=dict)
    constraints: dict[Stated, str] = field(default_factory=dict)
    _unmarked: dict[UUID, Stated] = field(default_factory=dict)
    _marked: dict[str, dict[UUID, Stated]] = field(default_factory=lambda: defaultdict(dict))
    _turns_at: dict[datetime, dict[UUID, Stated]] = field(default_factory=lambda: defaultdict(dict))
    _worked_out: dict[object, Any] = field(default_factory=dict)

    def put(self, row: dict[str, Any]) -> None:
        self.remove(row["id"])
        turn, origin = row["kind"] == Kind.MESSAGE, row["head__origin"]
        others = origin == Origin.SOURCE or (turn and origin == Origin.MODEL)
        if others or row["kind"] in (Kind.SUMMARY, Kind.WORKING) or row["status"] not in (Status.ACTIVE, Status.STALE):
            return
        quote = row["head__quote"]
        stated = Stated(
            id=row["id"],
            text=row["head__text"][:READ_CHARACTERS],
            turn=turn,
            active=row["status"] == Status.ACTIVE and not row["withheld"],
            said_at=row["head__said_at"],
            position=row["position"],
            conversation=row["conversation"],
            speaker=row["head__speaker"],
            spoken=origin == Origin.PERSON,
            applies_to=row["head__applies_to"],
            keyed=row["head__key"] is not None,
            quote=quote and quote[:READ_CHARACTERS],
            captured_preference=row["kind"] == Kind.PREFERENCE and origin == Origin.PERSON and bool(quote),
        )
        self.by_id[stated.id] = self.unsorted[stated.id] = self._unmarked[stated.id] = stated
        if turn:
            self._turns_at[stated.said_at][stated.id] = stated
        self.size_in_bytes += _STATEMENT_BYTES + sys.getsizeof(stated.text)

    def remove(self, record_id: UUID) -> None:
        """Drop a record's words, and all that was worked out from them."""
        if stated := self.by_id.pop(record_id, None):
            for held in (self.unsorted, self._unmarked, self._turns_at.get(stated.said_at, {}), *self._marked.values()):
                held.pop(record_id, None)
            self.constraints.pop(stated, None)
            self._worked_out.clear()
            self.size_in_bytes -= _STATEMENT_BYTES + sys.getsizeof(stated.text)

    def marked(self, mark: str) -> list[Stated]:
        """Return the active statements that have this mark."""
        self._mark()
        return list(self._marked[mark].values())

    def worked_out(self) -> dict[object, Any]:
        """Return a cache that lasts until a statement goes, or a marked one comes."""
        self._mark()
        return self._worked_out

    def source(self, stated: Stated) -> Stated:
        """Return the turn that a memory's words come from, or else the statement itself."""
        if stated.turn:
            return stated
        words = (stated.quote or stated.text).rstrip(".!")
        return next((turn for turn in self._turns_at.get(stated.said_at, {}).values() if words in turn.text), stated)

    def order(self, stated: Stated) -> tuple[datetime, int]:
        """Return when it was said. A memory is written after the turns that were posted with its own."""
        return stated.said_at, self.source(stated).position

    def frequency(self, term: str) -> int:
        return self.memories.frequency(term) + self.turns.frequency(term)

    def sharing_words(self, wanted: Iterable[str]) -> set[Stated]:
        """Return the active memories that were last written with each of these terms."""
        slots = (slot for term in wanted for slot in self.memories.occurrences(term)[0][-_LATEST_WITH_A_WORD:].tolist())
        found = (self.by_id.get(self.memories.ids[slot]) for slot in slots)
        return {stated for stated in found if stated and stated.active and not stated.episode}

    def vectors(self, statements: Sequence[Stated]) -> Floats:
        """Return a row of length one for each statement, or of zeros where it has no vector."""
        rows = np.zeros((len(statements), self.memories.width or self.turns.width), np.float32)
        for corpus, turn in ((self.memories, False), (self.turns, True)):
            places = [place for place, stated in enumerate(statements) if stated.turn == turn]
            if places and corpus.width == rows.shape[1]:
                rows[places] = corpus.vectors([statements[place].id for place in places])
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))

    def _mark(self) -> None:
        for stated in self._unmarked.values():
            for mark in stated.marks if stated.active else ():
                self._marked[mark][stated.id] = stated
                self._worked_out.clear()
        self._unmarked.clear()

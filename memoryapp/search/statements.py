"""What a person has stated in one scope, in memories and in their own turns, as part of that scope's index."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any
from uuid import UUID

import numpy as np

from memoryapp.common.choices import Origin
from memoryapp.search.analysis import ANY_MARK, EPISODE, MARK_BITS
from memoryapp.search.arrays import Floats, Mask, Slots
from memoryapp.search.corpus import Corpus, label, micros, moment_at
from memoryapp.search.loading import Details
from memoryapp.text.marks import marks_of
from memoryapp.text.succession import READ_CHARACTERS, Reading
from memoryapp.text.terms import terms

# What Python spends, roughly, on a statement and on what is worked out from it.
_STATEMENT_BYTES = 600
_LATEST_WITH_A_WORD = 20


@dataclass(eq=False)
class Stated:
    """One record. A change to the record makes a new one, so whatever is worked out from it stays true."""

    id: UUID
    slot: int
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
    # It only reports something that happened.
    episode: bool

    @cached_property
    def marks(self) -> frozenset[str]:
        return marks_of(self.text)

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))


class Statements:
    """Not thread-safe: `ScopeIndex` holds the lock. The columns choose records, and each is read when first needed."""

    def __init__(self, memories: Corpus, turns: Corpus) -> None:
        self.memories, self.turns = memories, turns
        self.size_in_bytes = 0
        # The profile's: the topic of each statement that is a constraint.
        self.constraints: dict[Stated, str] = {}
        self._count = 0
        self._read: dict[Corpus, dict[int, Stated]] = {memories: {}, turns: {}}
        self._unsorted: dict[Corpus, list[Slots]] = {memories: [], turns: []}
        self._worked_out: dict[object, Any] = {}
        self._turns_by_time: tuple[Slots, Slots] | None = None

    def __len__(self) -> int:
        return self._count

    def add(self, corpus: Corpus, slots: Slots) -> None:
        """Take in slots that the corpus has just filled."""
        slots = slots[corpus.column("stated")[slots]]
        self._count += len(slots)
        if len(slots):
            self._unsorted[corpus].append(slots)
        if (corpus.column("marks")[slots][corpus.column("active")[slots]] & ANY_MARK).any():
            self._worked_out.clear()
        if corpus is self.turns:
            self._turns_by_time = None

    def remove(self, corpus: Corpus, slots: list[int]) -> None:
        """Drop all that was worked out from slots that the corpus is about to empty or fill again."""
        if removed := int(np.count_nonzero(corpus.column("stated")[slots])):
            self._count -= removed
            self._worked_out.clear()
            self._turns_by_time = None
        for slot in slots:
            if stated := self._read[corpus].pop(slot, None):
                self.constraints.pop(stated, None)
                self.size_in_bytes -= _STATEMENT_BYTES + sys.getsizeof(stated.text)

    def get(self, record_id: UUID, *, episodes: bool = True) -> Stated | None:
        for corpus in self._read:
            for slot in corpus.slots_of([record_id.int]):
                wanted = corpus.cell("stated", slot) and (episodes or not corpus.cell("marks", slot) & EPISODE)
                return self.one_at(corpus, slot) if wanted else None
        return None

    def at(self, corpus: Corpus, slots: Slots) -> list[Stated]:
        """Return the statements in slots that are known to hold one."""
        return [self.one_at(corpus, slot) for slot in slots.tolist()]

    def active(self, *, turns: bool) -> list[Stated]:
        corpus = self.turns if turns else self.memories
        return self.at(corpus, np.flatnonzero(_active(corpus)))

    def unsorted(self) -> Iterator[tuple[Corpus, Slots]]:
        """Yield the slots of the active statements, less episodes, that are new since the last call."""
        for corpus, added in self._unsorted.items():
            if added:
                is_new = np.zeros(corpus.slot_count, np.bool_)
                is_new[np.concatenate(added)] = True
                slots = np.flatnonzero(is_new)
                yield corpus, slots[_active(corpus)[slots] & (corpus.column("marks")[slots] & EPISODE == 0)]
                added.clear()

    def slots_marked(self, corpus: Corpus, mark: str) -> Slots:
        return np.flatnonzero(_active(corpus) & (corpus.column("marks") & MARK_BITS[mark] != 0))

    def marked(self, mark: str) -> list[Stated]:
        """Return the active statements that have this mark, in the order of writing."""
        if mark not in self._worked_out:
            found = (self.at(corpus, self.slots_marked(corpus, mark)) for corpus in self._read)
            self._worked_out[mark] = sorted(chain.from_iterable(found), key=lambda stated: stated.position)
        return list(self._worked_out[mark])

    def worked_out(self) -> dict[object, Any]:
        """Return a cache that lasts until a statement goes, or a marked one comes."""
        return self._worked_out

    def source(self, stated: Stated) -> Stated:
        """Return the turn that a memory's words come from, or else the statement itself."""
        if stated.turn or not self.turns:
            return stated
        words = (stated.quote or stated.text).rstrip(".!")
        return next((turn for turn in self._turns_at(stated.said_at) if words in turn.text), stated)

    def order(self, stated: Stated) -> tuple[datetime, int]:
        """Return when it was said. A memory is written after the turns that were posted with its own."""
        return stated.said_at, self.source(stated).position

    def has_turn_between(self, earlier: Stated, later: Stated) -> bool:
        position, together = (
            self.turns.column("position"),
            self.turns.column("conversation") == label(earlier.conversation),
        )
        return bool(
            (self.turns.column("stated") & together & (earlier.position < position) & (position < later.position)).any()
        )

    def frequency(self, term: str) -> int:
        return self.memories.frequency(term) + self.turns.frequency(term)

    def sharing_words(self, wanted: Iterable[str]) -> set[Stated]:
        """Return the active memories that were last written with each of these terms."""
        latest = (self.memories.occurrences(term)[0][-_LATEST_WITH_A_WORD:] for term in wanted)
        found = (self.at(self.memories, slots[self.memories.column("stated")[slots]]) for slots in latest)
        return {stated for stated in chain.from_iterable(found) if stated.active and not stated.episode}

    def vectors(self, statements: Sequence[Stated]) -> Floats:
        """Return a row of length one for each statement, or of zeros where it has no vector."""
        rows = np.zeros((len(statements), self.memories.width or self.turns.width), np.float32)
        for corpus, turn in ((self.memories, False), (self.turns, True)):
            places = [place for place, stated in enumerate(statements) if stated.turn == turn]
            if places:
                rows[places] = self.vectors_at(corpus, [statements[place].slot for place in places])
        return rows

    def vectors_at(self, corpus: Corpus, slots: Slots | list[int]) -> Floats:
        width = self.memories.width or self.turns.width
        return corpus.unit_vectors(slots) if corpus.width == width else np.zeros((len(slots), width), np.float32)

    def _turns_at(self, said_at: datetime) -> Iterator[Stated]:
        if self._turns_by_time is None:
            slots, times = np.flatnonzero(self.turns.column("stated")), self.turns.column("said_at")
            slots = slots[np.argsort(times[slots], kind="stable")]
            self._turns_by_time = slots, times[slots]
        slots, times = self._turns_by_time
        moment = micros(said_at)
        start, end = times.searchsorted([moment, moment + 1]).tolist()
        return (self.one_at(self.turns, slot) for slot in slots[start:end].tolist())

    def one_at(self, corpus: Corpus, slot: int) -> Stated:
        if slot not in self._read[corpus]:
            details = Details(*corpus.details[slot])
            stated = self._read[corpus][slot] = Stated(
                id=corpus.id_at(slot),
                slot=slot,
                text=details.text[:READ_CHARACTERS],
                turn=corpus is self.turns,
                active=corpus.cell("active", slot),
                said_at=moment_at(corpus.cell("said_at", slot)),
                position=corpus.cell("position", slot),
                conversation=details.conversation,
                speaker=details.speaker,
                spoken=details.origin == Origin.PERSON,
                applies_to=details.applies_to,
                keyed=details.key is not None,
                quote=details.quote and details.quote[:READ_CHARACTERS],
                captured_preference=corpus.cell("captured", slot),
                episode=bool(corpus.cell("marks", slot) & EPISODE),
            )
            self.size_in_bytes += _STATEMENT_BYTES + sys.getsizeof(stated.text)
        return self._read[corpus][slot]


def _active(corpus: Corpus) -> Mask:
    return np.asarray(corpus.column("stated") & corpus.column("active"))

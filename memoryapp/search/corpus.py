"""The searchable form of a set of records: columns, keyword postings and vectors, with one slot for each record."""

import math
import sys
from array import array
from bisect import bisect_left, insort
from collections import Counter
from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

import numpy as np
import simsimd
from numpy.typing import NDArray

from memoryapp.search import traits
from memoryapp.text.terms import is_unspaced, terms_of, words

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Slots = NDArray[np.intp]
Columns = dict[str, NDArray[Any]]

# Times are microseconds since 1970. Names are held as their `label`.
_FLAGS = ("searched", "active", "pinned", "preference", "working", "by_model")
_NUMBERS = ("position", "written_at", "said_at", "valid_from", "expires_at", "conversation", "applies_to", "speaker")
COLUMNS: dict[str, type] = {
    **dict.fromkeys(_FLAGS, np.bool_),
    **dict.fromkeys(_NUMBERS, np.int64),
    "length": np.float32,
    "norm": np.float32,
    "asking": np.float32,
    "answers": np.uint8,
}
NO_LABEL = 0
# A posting is one number: the slot, then the term's count in this many bits.
_COUNT_BITS = 6
_MAX_COUNT = (1 << _COUNT_BITS) - 1
# What Python itself spends, roughly, on each record's id and on each distinct term.
_SLOT_BYTES = 200
_TERM_BYTES = 200


def label(name: str | None) -> int:
    """Turn a name into a number, valid within this process, so that a column of names compares at once."""
    return NO_LABEL if name is None else hash(name) or 1


@dataclass(frozen=True)
class IndexedRecord:
    id: UUID
    text: str
    vector: bytes | None
    columns: dict[str, int]


class Corpus:
    """Indexes a set of records. Not thread-safe: `ScopeIndex` holds the lock. A slot is never moved or reused."""

    def __init__(self) -> None:
        self.ids: list[UUID] = []
        self.slots: dict[UUID, int] = {}
        self.texts: list[str] = []
        self._words: list[str] = []
        self._postings: dict[str, array[int]] = {}
        self._columns: Columns = {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}
        self._vectors: NDArray[np.int8] = np.zeros((0, 0), np.int8)
        self._order: Slots | None = None
        self._lent = False
        self._text_bytes = 0

    @property
    def size_in_bytes(self) -> int:
        arrays = self._vectors.nbytes + sum(column.nbytes for column in self._columns.values())
        return arrays + self._text_bytes + len(self.ids) * _SLOT_BYTES + len(self._postings) * _TERM_BYTES

    @property
    def width(self) -> int:
        """Return the length of its vectors, or 0 before it has any."""
        return int(self._vectors.shape[1])

    def put(self, record: IndexedRecord) -> None:
        self._own_columns()
        slot = self.slots[record.id] if record.id in self.slots else self._add_slot(record.id)
        for name, value in record.columns.items():
            self._columns[name][slot] = value
        self._set_text(slot, record.text)
        self._set_vector(slot, record.vector)

    def remove(self, record_id: UUID) -> None:
        """Drop a record's words, terms and vector."""
        slot = self.slots.pop(record_id, None)
        if slot is None:
            return
        self._own_columns()
        self._set_text(slot, "")
        self._set_vector(slot, None)
        for column in self._columns.values():
            column[slot] = 0

    def columns(self) -> Columns:
        """Return the columns, for reading only. Later changes leave them alone."""
        self._lent = True
        return {name: column[: len(self.ids)] for name, column in self._columns.items()}

    def conversation_order(self) -> Slots:
        """Return the slots that belong to a conversation: each conversation together, in the order of writing."""
        if self._order is None:
            conversation, position = self._columns["conversation"], self._columns["position"]
            slots = np.flatnonzero(conversation != NO_LABEL)
            self._order = slots[np.lexsort((position[slots], conversation[slots]))]
        return self._order

    def occurrences(self, term: str) -> tuple[Slots, Slots]:
        """Return the slots that hold a term, and how often each does."""
        postings = np.array(self._postings.get(term, ()), dtype=np.intp)
        return postings >> _COUNT_BITS, postings & _MAX_COUNT

    def frequency(self, term: str) -> int:
        """Return how many records hold a term."""
        return len(self._postings.get(term, ()))

    def vectors(self, ids: list[UUID]) -> NDArray[np.int8]:
        """Return these records' vectors, with zeros for those that have none."""
        return self._vectors[[self.slots[record_id] for record_id in ids]]

    def terms_starting(self, starts: tuple[str, ...]) -> list[str]:
        return [term for term in self._postings if term.startswith(starts)]

    def cosines(self, query: bytes, count: int) -> Floats:
        """Return the first `count` slots' likeness to a vector; NaN for those that have none."""
        target = np.frombuffer(query, np.int8)
        if not count or self._vectors.shape[1] != len(target):
            return np.full(count, np.nan, np.float32)
        dots = np.asarray(simsimd.cdist(target[None], self._vectors[:count], metric="dot"), np.float32).reshape(count)
        norms = self._columns["norm"][:count] * _length(target)
        # A slot with no vector holds zeros, which makes this 0 / 0.
        with np.errstate(invalid="ignore"):
            return np.asarray(dots / norms)

    def holding(self, query_words: list[str]) -> set[UUID]:
        """Return the records with every word in some form, the last perhaps unfinished."""
        slots = list(self.slots.values())
        for word in dict.fromkeys(query_words):
            if is_unspaced(word):
                needle, inflected = word, set()
            else:
                needle = f" {word}" if word == query_words[-1] else f" {word} "
                inflected = {slot for term in terms_of([word]) for slot in self.occurrences(term)[0].tolist()}
            slots = [slot for slot in slots if slot in inflected or needle in self._words[slot]]
        return {self.ids[slot] for slot in slots}

    def _own_columns(self) -> None:
        """Copy on write: a request may still be reading the old ones."""
        if self._lent:
            self._columns, self._lent = {name: column.copy() for name, column in self._columns.items()}, False

    def _add_slot(self, record_id: UUID) -> int:
        slot = len(self.ids)
        if slot == len(self._vectors):
            extra = slot // 4 + 16
            self._columns = {name: _grown(column, extra) for name, column in self._columns.items()}
            self._vectors = _grown(self._vectors, extra)
        self.ids.append(record_id)
        self.slots[record_id] = slot
        self.texts.append("")
        self._words.append("")
        self._order = None
        return slot

    def _set_text(self, slot: int, text: str) -> None:
        old_text, old = self.texts[slot], self._words[slot]
        if text == old_text:
            return
        folded = words(text)
        new = f" {' '.join(folded)} "
        old_terms = {*terms_of(old.split()), *traits.extra_terms(old_text)} if old_text else set()
        counts = Counter(terms_of(folded))
        self._columns["length"][slot] = counts.total()
        self._columns["asking"][slot] = traits.asking_share(text)
        self._columns["answers"][slot] = traits.answers_held(text, folded)
        counts.update(traits.extra_terms(text))
        for term in old_terms:
            postings = self._postings[term]
            del postings[bisect_left(postings, slot << _COUNT_BITS)]
            if not postings:
                del self._postings[term]
        for term, count in counts.items():
            posting = slot << _COUNT_BITS | min(count, _MAX_COUNT)
            if term not in self._postings:
                self._postings[term] = array("I", [posting])
            elif slot < len(self.ids) - 1:
                insort(self._postings[term], posting)
            else:
                self._postings[term].append(posting)
        self.texts[slot], self._words[slot] = text, new
        self._text_bytes += sys.getsizeof(text) - sys.getsizeof(old_text)
        self._text_bytes += sys.getsizeof(new) - sys.getsizeof(old) + 4 * (len(counts) - len(old_terms))

    def _set_vector(self, slot: int, vector: bytes | None) -> None:
        if vector and not self._vectors.shape[1]:
            self._vectors = np.zeros((len(self._vectors), len(vector)), np.int8)
        fits = vector and len(vector) == self._vectors.shape[1]
        self._vectors[slot] = np.frombuffer(vector, np.int8) if vector and fits else 0
        self._columns["norm"][slot] = _length(self._vectors[slot]) if fits else 0


def _length(vector: NDArray[np.int8]) -> float:
    return math.sqrt(cast(float, simsimd.dot(vector, vector)))


def _grown(values: NDArray[Any], extra: int) -> NDArray[Any]:
    return np.concatenate([values, np.zeros((extra, *values.shape[1:]), values.dtype)])

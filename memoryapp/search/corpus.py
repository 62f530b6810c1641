"""The searchable form of a set of records: columns, keyword postings and vectors, with one slot for each record."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, cast
from uuid import UUID

import numpy as np
import simsimd
from numpy.typing import NDArray

from accounts.rows import id_of
from memoryapp.search import analysis
from memoryapp.search.arrays import AT_ONCE, Columns, Floats, Slots
from memoryapp.search.postings import Postings
from memoryapp.text.terms import is_unspaced, terms_of, words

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
# Only `Statements` reads these, so a view leaves them out.
_ALL_COLUMNS = COLUMNS | {"stated": np.bool_, "captured": np.bool_, "marks": np.uint32}
_COLUMN_BYTES = sum(np.dtype(kind).itemsize for kind in _ALL_COLUMNS.values())
NO_LABEL = 0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# What Python itself spends, roughly, on each record. Its words are kept up to three times, in different forms.
_SLOT_BYTES, _COPIES = 450, 3


def label(name: str | None) -> int:
    """Turn a name into a number, valid within this process, so that a column of names compares at once."""
    return NO_LABEL if name is None else hash(name) or 1


def moment_at(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


@dataclass(frozen=True)
class Batch:
    """Some records, field by field. A record goes by its id's `int`, which is much quicker to make and look up."""

    numbers: Sequence[int]
    texts: Sequence[str]
    analyses: Sequence[bytes]
    vectors: Sequence[bytes | None]
    columns: Columns
    # Whatever else is to be kept of each, for as long as its words are.
    details: Sequence[Any]


class Corpus:
    """Indexes a set of records. Not thread-safe: `ScopeIndex` holds the lock. A slot is never moved or reused."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.details: list[Any] = []
        # The label of everyone who has ever spoken in it.
        self.speakers: set[int] = set()
        self._numbers: list[int] = []
        self._slots: dict[int, int] = {}
        self._analyses: list[bytes] = []
        self._words: dict[int, str] = {}
        self._postings = Postings()
        self._columns: Columns = {name: np.zeros(0, kind) for name, kind in _ALL_COLUMNS.items()}
        self._vectors: NDArray[np.int8] = np.zeros((0, 0), np.int8)
        self._order: Slots | None = None
        self._lent = False
        self._text_bytes = 0

    def __len__(self) -> int:
        """Return how many records it holds."""
        return len(self._slots)

    @property
    def slot_count(self) -> int:
        """Return how many slots it has, the emptied ones included."""
        return len(self._numbers)

    @property
    def size_in_bytes(self) -> int:
        arrays = self._vectors.nbytes + len(self._vectors) * _COLUMN_BYTES
        return arrays + self._text_bytes + self.slot_count * _SLOT_BYTES + self._postings.size_in_bytes

    @property
    def width(self) -> int:
        """Return the length of its vectors, or 0 before it has any."""
        return int(self._vectors.shape[1])

    def id_at(self, slot: int) -> UUID:
        return id_of(self._numbers[slot])

    def slots_of(self, numbers: Iterable[int]) -> list[int]:
        """Return the slots of those of these records that it holds."""
        return [slot for slot in map(self._slots.get, numbers) if slot is not None]

    def put(self, batch: Batch) -> Slots:
        """Add or replace records, and return their slots."""
        self._own_columns()
        known = self.slot_count
        slots = self._take_slots(batch.numbers)
        for name, values in batch.columns.items():
            self._columns[name][slots] = values
        self.speakers.update(np.unique(batch.columns["speaker"]).tolist())
        headers = analysis.headers(batch.analyses)
        for name in ("length", "asking", "answers", "marks"):
            self._columns[name][slots] = headers[name]
        self._set_vectors(slots, batch.vectors)
        if slots.min() >= known:
            self._postings.add(slots, batch.analyses)
            self.texts[known:], self._analyses[known:] = batch.texts, batch.analyses
            self.details[known:] = batch.details
            self._text_bytes += _COPIES * sum(map(len, batch.analyses))
        else:
            self._replace_words(slots.tolist(), batch.texts, batch.analyses, batch.details)
        return slots

    def remove(self, numbers: Iterable[int]) -> None:
        """Drop records' words, terms and vectors."""
        slots = [self._slots.pop(number) for number in numbers if number in self._slots]
        if not slots:
            return
        self._own_columns()
        self._replace_words(slots, [""] * len(slots), [b""] * len(slots), [None] * len(slots))
        for column in (*self._columns.values(), self._vectors):
            column[slots] = 0

    def columns(self) -> Columns:
        """Return the columns, for reading only. Later changes leave them alone."""
        self._lent = True
        columns, filled = self._columns, slice(self.slot_count)
        return {name: columns[name][filled] for name in COLUMNS}

    def column(self, name: str) -> NDArray[Any]:
        """Return one column, for reading under the lock."""
        return self._columns[name][: self.slot_count]

    def cell(self, name: str, slot: int) -> Any:
        return self._columns[name].item(slot)

    def conversation_order(self) -> Slots:
        """Return the slots that belong to a conversation: each conversation together, in the order of writing."""
        if self._order is None:
            conversation, position = self._columns["conversation"], self._columns["position"]
            slots = np.flatnonzero(conversation != NO_LABEL)
            self._order = slots[np.lexsort((position[slots], conversation[slots]))]
        return self._order

    def occurrences(self, term: str) -> tuple[Slots, Slots]:
        """Return the slots that hold a term, and how often each does."""
        return self._postings.occurrences(term)

    def terms_at(self, slot: int) -> list[str]:
        return analysis.terms_of_one(self._analyses[slot])

    def frequency(self, term: str) -> int:
        """Return how many records hold a term."""
        return self._postings.frequency(term)

    def unit_vectors(self, slots: Slots | list[int]) -> Floats:
        """Return a row of length one for each slot, or of zeros where it has no vector."""
        rows = self._vectors[slots].astype(np.float32)
        rows /= np.maximum(self._columns["norm"][slots], 1)[:, None]
        return rows

    def terms_starting(self, starts: tuple[str, ...]) -> list[str]:
        return [term for term in self._postings if term.startswith(starts)]

    def cosines(self, query: bytes, count: int) -> Floats:
        """Return the first `count` slots' likeness to a vector; NaN for those that have none."""
        target = np.frombuffer(query, np.int8)
        if not count or self._vectors.shape[1] != len(target):
            return np.full(count, np.nan, np.float32)
        dots = np.asarray(simsimd.cdist(target[None], self._vectors[:count], metric="dot"), np.float32).reshape(count)
        norms = self._columns["norm"][:count] * math.sqrt(cast(float, simsimd.dot(target, target)))
        # A slot with no vector holds zeros, which makes this 0 / 0.
        with np.errstate(invalid="ignore"):
            return np.asarray(dots / norms)

    def holding(self, query_words: list[str]) -> set[UUID]:
        """Return the records with every word in some form, the last perhaps unfinished."""
        slots = list(self._slots.values())
        for word in dict.fromkeys(query_words):
            if is_unspaced(word):
                needle, inflected = word, set()
            else:
                needle = f" {word}" if word == query_words[-1] else f" {word} "
                inflected = {slot for term in terms_of([word]) for slot in self.occurrences(term)[0].tolist()}
            slots = [slot for slot in slots if slot in inflected or needle in self._words_at(slot)]
        return set(map(self.id_at, slots))

    def _words_at(self, slot: int) -> str:
        if slot not in self._words:
            self._words[slot] = f" {' '.join(words(self.texts[slot]))} "
        return self._words[slot]

    def _own_columns(self) -> None:
        """Copy on write: a request may still be reading the old ones."""
        if self._lent:
            self._columns, self._lent = {name: column.copy() for name, column in self._columns.items()}, False

    def _take_slots(self, numbers: Sequence[int]) -> Slots:
        if new := [number for number in numbers if number not in self._slots]:
            first, end = self.slot_count, self.slot_count + len(new)
            if end > len(self._vectors):
                extra = max(end - len(self._vectors), first // 4) + 16
                self._columns = {name: _grown(column, extra) for name, column in self._columns.items()}
                self._vectors = _grown(self._vectors, extra)
            self._numbers += new
            self._slots.update(zip(new, range(first, end), strict=True))
            self.texts += [""] * len(new)
            self._analyses += [b""] * len(new)
            self.details += [None] * len(new)
            self._order = None
        return np.fromiter(map(self._slots.__getitem__, numbers), np.intp, len(numbers))

    def _replace_words(
        self, slots: list[int], texts: Sequence[str], analyses: Sequence[bytes], details: Sequence[Any]
    ) -> None:
        old: dict[int, bytes] = {}
        new: dict[int, bytes] = {}
        for slot, text, analysed, detail in zip(slots, texts, analyses, details, strict=True):
            if analysed != self._analyses[slot]:
                old[slot], new[slot] = self._analyses[slot], analysed
                self._text_bytes += _COPIES * (len(analysed) - len(old[slot]))
            self.texts[slot], self._analyses[slot], self.details[slot] = text, analysed, detail
            self._words.pop(slot, None)
        for change, by_slot in ((self._postings.remove, old), (self._postings.add, new)):
            worded = {slot: analysed for slot, analysed in by_slot.items() if analysed}
            change(np.array(list(worded), np.intp), list(worded.values()))

    def _set_vectors(self, slots: Slots, vectors: Sequence[bytes | None]) -> None:
        if not self.width:
            self._vectors = np.zeros((len(self._vectors), len(next(filter(None, vectors), b""))), np.int8)
        nothing = bytes(width := self.width)
        for start in range(0, len(slots) if width else 0, AT_ONCE):
            piece = slice(start, start + AT_ONCE)
            joined = b"".join([vector if vector and len(vector) == width else nothing for vector in vectors[piece]])
            rows = self._vectors[slots[piece]] = np.frombuffer(joined, np.int8).reshape(-1, width)
            self._columns["norm"][slots[piece]] = np.sqrt(np.asarray(simsimd.dot(rows, rows)))


def _grown(values: NDArray[Any], extra: int) -> NDArray[Any]:
    grown = np.zeros((len(values) + extra, *values.shape[1:]), values.dtype)
    grown[: len(values)] = values
    return grown

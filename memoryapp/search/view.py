"""What one request may see of some indexes, as one set of columns."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import accumulate, product
from uuid import UUID

import numpy as np

from memoryapp.search.arrays import Columns, Floats, Mask, Slots
from memoryapp.search.corpus import COLUMNS, NO_LABEL, Corpus, label, micros

_NOWHERE: Slots = np.zeros(0, np.intp)
_NO_ROWS: Columns = {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}


@dataclass(frozen=True)
class Ask:
    query: str
    now: datetime
    applies_to: str | None
    conversation: str | None
    hidden: frozenset[UUID]
    zone: tzinfo
    # Someone is looking through the records, so those of every status and conversation are searched.
    browsing: bool = False


class _Part:
    """One corpus as it was when the request came."""

    def __init__(self, corpus: Corpus, lock: threading.Lock, ask: Ask) -> None:
        self.corpus, self.lock = corpus, lock
        with lock:
            self.count = corpus.slot_count
            self.columns = corpus.columns()
            self.order = corpus.conversation_order()
            if ask.browsing:
                self.columns["searched"] = self.columns["written_at"] != 0
            if hidden := ask.hidden:
                searched = self.columns["searched"] = self.columns["searched"].copy()
                searched[corpus.slots_of(record_id.int for record_id in hidden)] = False


class View:
    """`visible` rows take part in scores. `usable` ones also look fit for a context, going by their own fields."""

    def __init__(self, corpora: Sequence[tuple[Corpus, threading.Lock]], ask: Ask) -> None:
        self._parts = [_Part(corpus, lock, ask) for corpus, lock in corpora if corpus.slot_count]
        self._starts = [0, *accumulate(part.count for part in self._parts)]
        self._placed = list(zip(self._parts, self._starts, strict=False))
        self.size = self._starts[-1]
        self.columns = _joined([part.columns for part in self._parts])
        columns, now = self.columns, micros(ask.now)
        self.visible: Mask = columns["searched"]
        if not ask.browsing and np.count_nonzero(columns["working"]):
            self.visible = self.visible & ~(columns["working"] & (columns["conversation"] != label(ask.conversation)))
        self.visible_count = int(np.count_nonzero(self.visible))
        applies = columns["applies_to"] == NO_LABEL
        if ask.applies_to is not None:
            applies |= columns["applies_to"] == label(ask.applies_to)
        in_date = (columns["valid_from"] <= now) & (now < columns["expires_at"])
        self.usable: Mask = self.visible & columns["active"] & applies & in_date

    def id_at(self, row: int) -> UUID:
        corpus, slot = self._place(row)
        return corpus.id_at(slot)

    def text_at(self, row: int) -> str:
        corpus, slot = self._place(row)
        return corpus.texts[slot]

    def terms_at(self, row: int) -> list[str]:
        corpus, slot = self._place(row)
        return corpus.terms_at(slot)

    def _place(self, row: int) -> tuple[Corpus, int]:
        part, start = self._placed[bisect_right(self._starts, row) - 1]
        return part.corpus, row - start

    def terms_starting(self, starts: tuple[str, ...]) -> set[str]:
        found: set[str] = set()
        for part in self._parts:
            with part.lock:
                found.update(part.corpus.terms_starting(starts))
        return found

    def occurrences(self, forms: Sequence[str]) -> tuple[Slots, Slots]:
        """Return the visible rows that hold any of a word's forms, and how often each does."""
        rows, counts = [], []
        for (part, start), term in product(self._placed, forms):
            with part.lock:
                if not part.corpus.frequency(term):
                    continue
                slots, times = part.corpus.occurrences(term)
                has_grown = part.corpus.slot_count > part.count
            if has_grown:
                known = slice(slots.searchsorted(part.count))
                slots, times = slots[known], times[known]
            rows.append(slots + start if start else slots)
            counts.append(times)
        if not rows:
            return _NOWHERE, _NOWHERE
        found, times = (rows[0], counts[0]) if len(rows) == 1 else (np.concatenate(rows), np.concatenate(counts))
        if len(rows) > 1 and len(forms) > 1:
            found, times = np.unique(found.repeat(times), return_counts=True)
        if self.visible_count == self.size:
            return found, times
        seen = self.visible[found]
        return found[seen], times[seen]

    def is_common(self, term: str, most: int) -> bool:
        """Tell cheaply that more than so many visible rows hold a term. It may fail to tell."""
        held = sum(part.corpus.frequency(term) - part.corpus.slot_count + part.count for part in self._parts)
        return held - (self.size - self.visible_count) > most

    def speakers_among(self, names: Collection[str]) -> set[str]:
        """Return those of these names that said a visible row."""
        likely = (name for part in self._parts for name in names if label(name) in part.corpus.speakers)
        return {name for name in likely if (self.visible & (self.columns["speaker"] == label(name))).any()}

    def fits(self, vector: bytes) -> bool:
        return all(part.corpus.width in (0, len(vector)) for part in self._parts)

    def cosines(self, vector: bytes) -> Floats:
        found = []
        for part in self._parts:
            with part.lock:
                found.append(part.corpus.cosines(vector, part.count))
        return found[0] if len(found) == 1 else np.concatenate([np.zeros(0, np.float32), *found])

    def conversations(self) -> Iterator[Slots]:
        """Yield, for each scope, its visible rows that are in a conversation, grouped and in the order of writing."""
        for part, start in self._placed:
            rows = part.order + start if start else part.order
            if self.visible_count < self.size:
                rows = rows[self.visible[rows]]
            if len(rows):
                yield rows


def _joined(tables: list[Columns]) -> Columns:
    if len(tables) < 2:
        return tables[0] if tables else _NO_ROWS
    return {name: np.concatenate([table[name] for table in tables]) for name in COLUMNS}

"""For each term, the slots that hold it and how often, in the order of the slots."""

from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from memoryapp.search import analysis
from memoryapp.search.arrays import Slots

# A posting is one number: the slot, then the term's count in this many bits.
_COUNT_BITS = 6
_MAX_COUNT = (1 << _COUNT_BITS) - 1
# What Python itself spends, roughly, on each distinct term.
_TERM_BYTES = 200


class Postings:
    def __init__(self) -> None:
        self._by_term: dict[str, array[int]] = {}
        self._total = 0

    def __repr__(self) -> str:
        return f"Postings({list(self)})"

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_term)

    @property
    def size_in_bytes(self) -> int:
        return len(self._by_term) * _TERM_BYTES + 4 * self._total

    def occurrences(self, term: str) -> tuple[Slots, Slots]:
        postings = np.array(self._by_term.get(term, ()), dtype=np.intp)
        return postings >> _COUNT_BITS, postings & _MAX_COUNT

    def frequency(self, term: str) -> int:
        return len(self._by_term.get(term, ()))

    def add(self, slots: Slots, analyses: Sequence[bytes]) -> None:
        if not self._by_term:
            self._by_term = dict(_by_term(slots, analyses))
            self._total = sum(map(len, self._by_term.values()))
            return
        for term, added in _by_term(slots, analyses):
            self._total += len(added)
            held = self._by_term.setdefault(term, added)
            if held is added:
                continue
            if held[-1] < added[0]:
                held.extend(added)
            else:
                self._by_term[term] = array("I", np.sort(held + added, kind="stable").tobytes())

    def remove(self, slots: Slots, analyses: Sequence[bytes]) -> None:
        """Take out what `add` put in for these."""
        for term, removed in _by_term(slots, analyses):
            self._total -= len(removed)
            held = np.asarray(self._by_term.pop(term))
            if len(held) > len(removed):
                self._by_term[term] = array("I", np.delete(held, held.searchsorted(np.asarray(removed))).tobytes())


def _by_term(slots: Slots, analyses: Sequence[bytes]) -> Iterator[tuple[str, "array[int]"]]:
    if not analyses:
        return iter(())
    terms, numbers, places = analysis.terms_in(analyses)
    pairs, counts = np.unique(numbers << 32 | slots[places], return_counts=True)
    # The cast keeps the slot, and drops the term's number above it.
    postings = array("I", (pairs << _COUNT_BITS | counts.clip(max=_MAX_COUNT)).astype(np.uint32).tobytes())
    edges = (pairs >> 32).searchsorted(np.arange(len(terms) + 1)).tolist()
    return zip(terms, map(postings.__getitem__, map(slice, edges, edges[1:])), strict=True)

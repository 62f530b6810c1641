"""The records that may state a claim, picked from a scope's index by their terms and vectors."""

import math
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

import numpy as np

from memoryapp.changes.claims import Claim
from memoryapp.search.arrays import Floats, Mask, Slots
from memoryapp.search.corpus import Corpus

# Every record is read that has this share of a claim's weight, or is this like it.
_STRONG_COVER, _STRONG_COSINE = 0.5, 0.62
# Of those with less, the best few of each corpus are read too.
_WEAK_SCORE, _WEAK_COUNT = 0.3, 16
# Beyond this many claims, each is looked up by its rarest terms alone, so that none costs a pass over the scope.
BULK = 64
# Rarity is reckoned as if a small scope had at least this many records.
_ASSUMED_RECORDS = 50


class Shelves:
    """The corpora of a scope, each with its lock."""

    def __init__(self, corpora: Sequence[tuple[Corpus, threading.Lock]], counted: Sequence[Corpus] = ()) -> None:
        """Take the corpora to search, and any that only help to tell how rare a term is."""
        self._corpora = corpora
        self._counted = [*counted, *(corpus for corpus, _ in corpora)]
        self._size = sum(len(corpus) for corpus in self._counted) + _ASSUMED_RECORDS

    def rarity(self, terms: Collection[str]) -> float:
        count = sum(corpus.frequency(term) for corpus in self._counted for term in terms)
        return max(0, 1 - math.log(1 + count) / math.log(self._size))

    def candidates(self, claims: Sequence[Claim], ignored: Collection[UUID]) -> dict[UUID, list[Claim]]:
        found = defaultdict(list)
        for corpus, lock in self._corpora:
            with lock:
                wanted = np.ones(corpus.slot_count, np.bool_)
                wanted[corpus.slots_of(record_id.int for record_id in ignored)] = False
            postings = _Postings(corpus, lock, wanted)
            for claim in claims if wanted.any() else ():
                for slot in (postings.by_rare_terms(claim) if len(claims) > BULK else postings.alike(claim)).tolist():
                    found[corpus.id_at(slot)].append(claim)
        return found

    def without_vectors(self, count: int) -> list[UUID]:
        """Return the newest records of each corpus that wait for a vector."""
        found = []
        for corpus, lock in self._corpora:
            with lock:
                columns = corpus.columns()
            waiting = np.flatnonzero((columns["norm"] == 0) & (columns["length"] > 0))
            found += [corpus.id_at(slot) for slot in waiting[np.argsort(columns["position"][waiting])][-count:]]
        return found


class _Postings:
    def __init__(self, corpus: Corpus, lock: threading.Lock, wanted: Mask) -> None:
        self._corpus, self._lock, self._wanted = corpus, lock, wanted
        self._known: dict[str, Slots] = {}

    def alike(self, claim: Claim) -> Slots:
        size = len(self._wanted)
        covers = np.zeros(size)
        cosines: Floats = np.zeros(size)
        for term, weight in claim.weights.items():
            credits = np.zeros(size)
            for form, credit in sorted(claim.look_ups(term).items(), key=lambda pair: pair[1]):
                credits[self._holding(form)] = credit
            covers += weight * credits
        if claim.vector:
            with self._lock:
                cosines = np.nan_to_num(self._corpus.cosines(claim.vector, size)) * self._wanted
        # A model that finds all texts alike must not make a candidate of each.
        usual = float(np.median(cosines)) if size > _ASSUMED_RECORDS else 0
        strong = (covers >= _STRONG_COVER) | (cosines >= max(_STRONG_COSINE, (1 + usual) / 2))
        scores: Floats = np.where(strong, 0, covers + cosines)
        weak = np.argsort(-scores)[:_WEAK_COUNT]
        return np.concatenate([np.flatnonzero(strong), weak[scores[weak] >= _WEAK_SCORE]])

    def by_rare_terms(self, claim: Claim) -> Slots:
        """Return the slots with a strong cover that hold one of the claim's values, or else one of its rare terms."""
        held = {
            term: [(self._holding(form), credit) for form, credit in claim.look_ups(term).items()]
            for term in claim.weights
        }
        by_rarity = sorted(held, key=lambda term: sum(len(slots) for slots, _ in held[term]))
        needed, left = [], 1.0
        for term in by_rarity:
            if left >= _STRONG_COVER:
                needed.append(term)
                left -= claim.weights[term]
        needed = [term for term in by_rarity if term in claim.statement.numbers][:1] or needed
        slots = np.unique(np.concatenate([slots for term in needed for slots, _ in held[term]]))
        covers = np.zeros(len(slots))
        for term, forms in held.items() if len(slots) else ():
            credits = [credit * _among(slots, holding) for holding, credit in forms if len(holding)]
            covers += claim.weights[term] * np.max(credits, axis=0) if credits else 0
        return slots[covers >= _STRONG_COVER]

    def _holding(self, term: str) -> Slots:
        if term not in self._known:
            with self._lock:
                slots = self._corpus.occurrences(term)[0]
            slots = slots[slots < len(self._wanted)]
            self._known[term] = slots[self._wanted[slots]]
        return self._known[term]


def _among(slots: Slots, ordered: Slots) -> Mask:
    return np.asarray(ordered[np.searchsorted(ordered, slots).clip(max=len(ordered) - 1)] == slots)

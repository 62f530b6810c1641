"""Orders the records of some scopes for a request. It only suggests: the database decides what may be used."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memoryapp.models import Scope
from memoryapp.search import cues, embedder
from memoryapp.search.corpus import Floats, Mask, Slots, label
from memoryapp.search.indexes import index_of
from memoryapp.search.scoring import Query, score
from memoryapp.search.view import Ask as Ask
from memoryapp.search.view import View
from memoryapp.text.terms import words

logger = logging.getLogger(__name__)

MAX_UNUSABLE = 100
_FIRST_SORTED = 256


class Hit(NamedTuple):
    id: UUID
    score: float | None


@dataclass(frozen=True)
class Ranking:
    """Each list holds every record that looks usable and, ranked among them, the best hundred that do not.

    The lists are worked out as they are read. They can be read more than once, and never touch the database.
    """

    pinned: Iterable[Hit]
    preferences: Iterable[Hit]
    relevant: Iterable[Hit]
    turns: Iterable[Hit]
    unindexed: int
    semantic: bool
    # The query's, if it was embedded.
    vector: bytes | None

    def within(self, ids: set[UUID]) -> "Ranking":
        """Keep only these records, and only in the lists that go by relevance."""

        def kept(hits: Iterable[Hit]) -> Iterable[Hit]:
            return _Lazy(lambda: islice((hit for hit in hits if hit.id in ids), len(ids)))

        return replace(self, pinned=(), preferences=(), relevant=kept(self.relevant), turns=kept(self.turns))


@dataclass(frozen=True)
class _Lazy:
    hits: Callable[[], Iterator[Hit]]

    def __iter__(self) -> Iterator[Hit]:
        return self.hits()


def rank(scopes: Sequence[Scope], ask: Ask) -> Ranking:
    indexes = [index_of(scope) for scope in scopes]
    memories = View([(index.memories, index.lock) for index in indexes], ask)
    turns = View([(index.turns, index.lock) for index in indexes], ask)
    query = _understand(ask, [memories, turns]) if ask.query.strip() else None
    scores, relevant = score(memories, query)
    return Ranking(
        pinned=_Lazy(lambda: _hits(memories, scores, memories.columns["pinned"])),
        preferences=_Lazy(lambda: _hits(memories, scores, memories.columns["preference"])),
        relevant=_Lazy(lambda: _hits(memories, scores, relevant)),
        turns=_Lazy(lambda: _own_turns(turns, query)),
        unindexed=_unindexed(memories) + _unindexed(turns),
        semantic=query is not None and query.vector is not None,
        vector=query.vector if query else None,
    )


def matching(scopes: Sequence[Scope], query: str) -> set[UUID]:
    """Return the records, of any kind and status, that hold every word of the query; the last may be unfinished."""
    wanted = words(query)
    if query.strip() and not wanted:
        return set()
    found: set[UUID] = set()
    for index in map(index_of, scopes):
        with index.lock:
            found |= index.memories.holding(wanted) | index.turns.holding(wanted)
    return found


def _understand(ask: Ask, views: list[View]) -> Query:
    known = set().union(*(view.speakers() for view in views))
    speakers = {name for name in cues.possible_names(ask.query) if label(name) in known} if known else set()
    subject = cues.without_names(ask.query, speakers)
    vector = embedder.embed_query(subject) if embedder.understands(subject) else None
    if vector and not all(view.fits(vector) for view in views):
        logger.warning(
            "The embedding model's vectors have changed in length, so keywords stand in. "
            "If another model has taken its name, change WELLKEPT_EMBEDDING_EDITION to embed everything again."
        )
        vector = None
    return Query(cues.word_forms(ask.query), vector, speakers, cues.named_dates(ask.query, ask.now, ask.zone))


def _own_turns(view: View, query: Query | None) -> Iterator[Hit]:
    scores, relevant = score(view, query)
    return _hits(view, scores, relevant & ~view.columns["by_model"])


def _unindexed(view: View) -> int:
    if embedder.model_name() == embedder.NO_MODEL:
        return 0
    return int(np.count_nonzero(view.visible & (view.columns["norm"] == 0)))


def _hits(view: View, scores: Floats | None, chosen: Mask) -> Iterator[Hit]:
    allowance = MAX_UNUSABLE
    for rows in _best_first(view, scores, np.flatnonzero(chosen & view.visible)):
        unusable = ~view.usable[rows]
        for row in rows[~unusable | (np.cumsum(unusable) <= allowance)].tolist():
            yield Hit(view.id_at(row), None if scores is None else round(float(scores[row]), 4))
        allowance -= int(np.count_nonzero(unusable))


def _best_first(view: View, scores: Floats | None, rows: Slots) -> Iterator[Slots]:
    """Sort rows by score, then newest first. Most callers stop early, so the top is sorted before the rest is."""
    keys = [view.columns["position"], view.columns["written_at"], *([] if scores is None else [scores])]
    stages = [rows]
    if len(rows) > _FIRST_SORTED:
        leading = keys[-1][rows]
        top = leading >= np.partition(leading, -_FIRST_SORTED)[-_FIRST_SORTED]
        stages = [rows[top], rows[~top]]
    for stage in stages:
        yield stage[np.lexsort([key[stage] for key in keys])[::-1]]

"""Orders the records of some scopes for a request. It only suggests: the database decides what may be used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memoryapp.models import Scope
from memoryapp.search import embedder, reranker
from memoryapp.search.arrays import Floats, Mask, Slots
from memoryapp.search.indexes import index_of
from memoryapp.search.query import understand
from memoryapp.search.scoring import Scores, own_scores, score
from memoryapp.search.view import Ask as Ask
from memoryapp.search.view import View
from memoryapp.text.terms import terms, words

MAX_UNUSABLE = 100
# Most callers stop early, so this many rows are sorted first, then this many, and only then the rest.
_SORTED_FIRST = (32, 256)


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
    readings = understand(ask, [memories, turns])
    scored = score(memories, readings)

    scored_turns: Scores | None = None

    def own_turns() -> Scores:
        nonlocal scored_turns
        if scored_turns is None:
            found = score(turns, readings, scored.links)
            scored_turns = Scores(found.values, found.relevant & ~turns.columns["by_model"], found.links)
        return scored_turns

    if readings and readings[0].english and not readings[0].dates.alone and reranker.available():
        # The turns too are scored now, as the lists are read under a lock.
        _rerank(memories, scored, readings[0].text)
        _rerank(turns, own_turns(), readings[0].text)
    return Ranking(
        pinned=_Lazy(lambda: _hits(memories, scored.values, memories.columns["pinned"])),
        preferences=_Lazy(lambda: _hits(memories, scored.values, memories.columns["preference"])),
        relevant=_Lazy(lambda: _hits(memories, scored.values, scored.relevant)),
        turns=_Lazy(lambda: _hits(turns, own_turns().values, own_turns().relevant)),
        unindexed=_unindexed(memories) + _unindexed(turns),
        semantic=any(query.vector is not None or query.dates.alone for query in readings),
        vector=readings[0].vector if readings else None,
    )


def resembling(scopes: Sequence[Scope], ask: Ask) -> list[UUID]:
    """Return the records, of any kind and status, that share a word with the query or are near it, the best first.

    A last word that no record holds is taken as unfinished. A query of stop words finds the records with them all.
    """
    ask = replace(ask, browsing=True)
    view = View([(part, index.lock) for index in map(index_of, scopes) for part in (index.memories, index.turns)], ask)
    if not view.visible_count:
        return []
    query = understand(ask, [view])[-1]
    wanted = query.words
    if wanted and not len(view.occurrences(wanted[-1])[0]):
        wanted = [*wanted[:-1], tuple(view.terms_starting(wanted[-1]))]
    values, relevant = own_scores(view, replace(query, words=wanted))
    found = [view.id_at(row) for rows in _best_first(view, values, np.flatnonzero(relevant)) for row in rows.tolist()]
    return found if terms(ask.query) else list(dict.fromkeys([*found, *sorted(matching(scopes, ask.query))]))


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


def _rerank(view: View, scored: Scores, query: str) -> None:
    """Give the reranker a say in the order of the best rows, which stay ahead of the rest."""
    if (values := scored.values) is None:
        return
    ordered = chain.from_iterable(_best_first(view, values, np.flatnonzero(scored.relevant & view.usable)))
    best = np.fromiter(islice(ordered, reranker.CANDIDATES), np.intp)
    if len(best) > 1:
        values[best] += reranker.gains(query, [view.text_at(row) for row in best.tolist()])
        values /= max(1, values.max())


def _unindexed(view: View) -> int:
    if embedder.model_name() == embedder.NO_MODEL:
        return 0
    return int(np.count_nonzero(view.visible & (view.columns["norm"] == 0)))


def _hits(view: View, scores: Floats | None, chosen: Mask) -> Iterator[Hit]:
    allowance = MAX_UNUSABLE
    for rows in _best_first(view, scores, (chosen & view.visible).nonzero()[0]):
        usable = view.usable[rows]
        if unusable := len(rows) - int(np.count_nonzero(usable)):
            rows = rows[usable | (np.cumsum(~usable) <= allowance)]
            allowance -= unusable
        for row in rows.tolist():
            yield Hit(view.id_at(row), None if scores is None else round(scores.item(row), 4))


def _best_first(view: View, scores: Floats | None, rows: Slots) -> Iterator[Slots]:
    """Sort rows by score, then newest first, in stages."""
    keys = [view.columns["position"], view.columns["written_at"], *([] if scores is None else [scores])]

    def in_order(stage: Slots) -> Slots:
        return stage[np.lexsort([key[stage] for key in keys])[::-1]]

    for count in _SORTED_FIRST:
        if len(rows) > 2 * count:
            leading = keys[-1][rows]
            top = leading >= np.partition(leading, -count)[-count]
            yield in_order(rows[top])
            rows = rows[~top]
    if len(rows):
        yield in_order(rows)

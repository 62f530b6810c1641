"""Each process's bounded cache of per-scope indexes, which catch up with the database by the scope's counter."""

import threading
from collections import OrderedDict
from itertools import chain
from uuid import UUID

from django.conf import settings
from django.db import connection

from memoryapp.models import Scope
from memoryapp.search import embedder, loading
from memoryapp.search.corpus import Corpus
from memoryapp.search.statements import Statements

_EMPTY_INDEX_BYTES = 8192


class ScopeIndex:
    """A scope's memories and its conversation turns, apart, so that a long chat slows no search for facts."""

    def __init__(self, model: str) -> None:
        self.lock = threading.Lock()
        self.model = model
        self.seen = -1
        self.memories = Corpus()
        self.turns = Corpus()
        self.statements = Statements(self.memories, self.turns)

    @property
    def size_in_bytes(self) -> int:
        return _EMPTY_INDEX_BYTES + sum(part.size_in_bytes for part in (self.memories, self.turns, self.statements))

    @property
    def mostly_erased(self) -> bool:
        return self.memories.slot_count + self.turns.slot_count > 2 * (len(self.memories) + len(self.turns))

    def catch_up(self, scope: Scope) -> None:
        with self.lock:
            if self.seen >= scope.counter:
                return
            first = not (self.memories.slot_count or self.turns.slot_count)
            for gone, *batches in loading.changes(scope, self.seen, self.model, first=first):
                for corpus, batch in zip((self.memories, self.turns), batches, strict=True):
                    self.statements.remove(corpus, corpus.slots_of(chain(gone, batch.numbers if batch else ())))
                    corpus.remove(gone)
                    if batch:
                        self.statements.add(corpus, corpus.put(batch))
            # Rows newer than this counter may have been read too. Reading them again does no harm.
            self.seen = scope.counter


class _Cache:
    """Drops the least recently used index first, but never the two that one recall reads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._indexes: OrderedDict[UUID, ScopeIndex] = OrderedDict()
        self._sizes: dict[UUID, int] = {}
        self._total = 0

    def get(self, scope_id: UUID, model: str) -> ScopeIndex:
        with self._lock:
            index = self._indexes.get(scope_id)
            if index is None or index.model != model:
                index = self._indexes[scope_id] = ScopeIndex(model)
            self._indexes.move_to_end(scope_id)
            return index

    def weigh(self, scope_id: UUID, index: ScopeIndex) -> None:
        limit = settings.SEARCH_CACHE_BYTES
        with self._lock:
            if self._indexes.get(scope_id) is not index:
                return
            size = index.size_in_bytes
            self._total += size - self._sizes.get(scope_id, 0)
            self._sizes[scope_id] = size
            if index.mostly_erased:
                self._drop(scope_id)
            while self._total > limit and len(self._indexes) > 2:
                self._drop(next(iter(self._indexes)))

    def _drop(self, scope_id: UUID) -> None:
        del self._indexes[scope_id]
        self._total -= self._sizes.pop(scope_id, 0)


_cache = _Cache()


def index_of(scope: Scope) -> ScopeIndex:
    """Return the scope's index, at least as new as `scope.counter`."""
    index = _cache.get(scope.id, embedder.model_name())
    if index.seen < scope.counter and connection.in_atomic_block:
        # What this transaction reads may yet be rolled back, so it goes into an index that nobody else will see.
        _cache.weigh(scope.id, index)
        index = ScopeIndex(index.model)
    index.catch_up(scope)
    _cache.weigh(scope.id, index)
    return index


def without_rebuilding(scope: Scope, since: int = -1) -> tuple[ScopeIndex, ScopeIndex]:
    """Return the cached index, and a private one of the records written after `since`, or else of those it lacks.

    Within a transaction, or with `since`, the cached index is left as it is.
    """
    as_it_is = connection.in_atomic_block or since >= 0
    cached = _cache.get(scope.id, embedder.model_name()) if as_it_is else index_of(scope)
    _cache.weigh(scope.id, cached)
    later = ScopeIndex(cached.model)
    later.seen = since if since >= 0 else cached.seen
    later.catch_up(scope)
    return cached, later


def cache_bytes() -> int:
    return _cache._total

"""Each process's bounded cache of per-scope indexes, which catch up with the database by the scope's counter."""

import threading
from collections import OrderedDict
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection

from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.models import Record, Scope
from memoryapp.search import embedder
from memoryapp.search.corpus import Corpus, IndexedRecord, label
from memoryapp.search.statements import Statements
from memoryapp.text.normalise import leaves
from memoryapp.text.terms import words

_EMPTY_INDEX_BYTES = 8192
_FOREVER = 2**62
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_RECORD_FIELDS = ("id", "kind", "status", "conversation", "pinned", "withheld", "blanked", "position")
_HEAD_FIELDS = (
    *("text", "key", "value", "applies_to", "origin", "speaker"),
    *("created_at", "said_at", "valid_from", "expires_at", "quote"),
)
_FIELDS = (*_RECORD_FIELDS, *(f"head__{name}" for name in _HEAD_FIELDS), "embedding__model", "embedding__vector")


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
        slots = len(self.memories.ids) + len(self.turns.ids)
        return slots > 2 * (len(self.memories.slots) + len(self.turns.slots))

    def catch_up(self, scope: Scope) -> None:
        with self.lock:
            if self.seen >= scope.counter:
                return
            changed = Record.objects.filter(scope_id=scope.id, seq__gt=self.seen)
            if not (self.memories.ids or self.turns.ids):
                changed = changed.exclude(status=Status.ERASED)
            for row in changed.values(*_FIELDS).iterator():
                self._apply(row, personal=scope.owner_id is not None)
            # Rows newer than this counter may have been read too. Reading them again does no harm.
            self.seen = scope.counter

    def _apply(self, row: dict[str, Any], *, personal: bool) -> None:
        corpus = self.turns if row["kind"] == Kind.MESSAGE else self.memories
        if row["status"] == Status.ERASED or row["blanked"]:
            corpus.remove(row["id"])
            self.statements.remove(row["id"])
            return
        text = " ".join([row["head__text"], row["head__key"] or "", *map(str, leaves(row["head__value"]))]).strip()
        vector = bytes(row["embedding__vector"]) if row["embedding__model"] == self.model else None
        corpus.put(IndexedRecord(row["id"], text, vector, _columns(row, personal)))
        if personal:
            self.statements.put(row)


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


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def _columns(row: dict[str, Any], personal: bool) -> dict[str, int]:
    starts, ends, speaker = row["head__valid_from"], row["head__expires_at"], row["head__speaker"]
    return {
        "searched": row["status"] not in (Status.CLEARED, Status.REJECTED),
        "active": row["status"] == Status.ACTIVE and not row["withheld"],
        "pinned": row["pinned"],
        "preference": personal and row["kind"] == Kind.PREFERENCE,
        "working": row["kind"] == Kind.WORKING,
        "by_model": row["head__origin"] in (Origin.MODEL, Origin.SOURCE),
        "position": row["position"],
        "written_at": micros(row["head__created_at"]),
        "said_at": micros(row["head__said_at"]),
        "valid_from": micros(starts) if starts else -_FOREVER,
        "expires_at": micros(ends) if ends else _FOREVER,
        "conversation": label(row["conversation"]),
        "applies_to": label(row["head__applies_to"]),
        "speaker": label(" ".join(words(speaker)) if speaker else None),
    }

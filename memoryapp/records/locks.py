"""Locking the scopes of named records, and reading the records again under the locks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.access.browsing import get_record, removable
from memoryapp.models import Record, Scope
from memoryapp.scopes.locks import locked, locked_purposes
from memoryapp.scopes.queries import ScopePair


@contextmanager
def locked_record(actor: Actor, seen: Record, now: datetime) -> Iterator[tuple[ScopePair, Record]]:
    """Take the locks of a record that was just read, and read it again under them."""
    with locked(actor, seen.purpose, shared=seen.shared) as pair:
        yield pair, get_record(actor, seen.id, now)


Grouped = dict[Scope, list[Record]]


@contextmanager
def locked_selection(
    actor: Actor, ids: Sequence[UUID], now: datetime, *, erasing: bool = False
) -> Iterator[tuple[dict[str, ScopePair], Grouped]]:
    """Take the locks of the records named, and read them again under those, by scope."""
    exclusive: dict[str, bool] = defaultdict(bool)
    for record in removable(actor, ids, now, erasing=erasing):
        exclusive[record.purpose] |= record.shared
    with locked_purposes(actor, exclusive) as pairs:
        grouped: Grouped = defaultdict(list)
        for record in removable(actor, ids, now, erasing=erasing):
            grouped[pairs[record.purpose].scope(shared=record.shared)].append(record)
        yield pairs, grouped

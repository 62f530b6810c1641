"""Whether a stored context is still current."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from accounts.models import Person
from accounts.rows import Table
from memoryapp.access.contexts import own_contexts
from memoryapp.access.usable import usable
from memoryapp.common.sql import id_list, in_ids
from memoryapp.models import Context, ContextEntry, Record, Scope

JUDGED_AT_ONCE = 2000
_RECORDS, _PEOPLE, _SCOPES = Table(Record, "head"), Table(Person), Table(Scope)


@dataclass(frozen=True)
class Freshness:
    current: bool
    changed: list[UUID]


def freshness_of(contexts: Sequence[Context], now: datetime) -> dict[UUID, Freshness]:
    return freshness_with(contexts, entries_of(contexts), now)


def entries_of(contexts: Sequence[Context]) -> dict[UUID, list[ContextEntry]]:
    """Return each context's entries, with their records as they are now."""
    entries = {context.id: context.entries for context in contexts}
    ids = {entry.record_id for theirs in entries.values() for entry in theirs}
    listed, parameter = id_list(ids)
    records = {record.id: record for record in _RECORDS.where(f"memoryapp_record.id IN ({listed})", parameter)}
    for theirs in entries.values():
        theirs[:] = [entry for entry in theirs if entry.record_id in records]
        for entry in theirs:
            entry.record = records[entry.record_id]
    return entries


def freshness_with(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, Freshness]:
    same_epoch = in_same_epoch(contexts)
    given = ((context.owner_id, entry.record) for context in contexts for entry in entries[context.id])
    unusable = _unusable(given, now)
    result = {}
    for context in contexts:
        changed = [
            entry.record_id
            for entry in entries[context.id]
            if (entry.record.version, entry.record.withheld_spans) != (entry.version, entry.withheld_spans)
            or (context.owner_id, entry.record_id) in unusable
        ]
        result[context.id] = Freshness(context.id in same_epoch and not changed, changed)
    return result


def in_same_epoch(contexts: Sequence[Context]) -> set[UUID]:
    """Return the ids of those whose scope has gone without a clear, an erasure or a pause since."""
    listed, parameter = id_list({context.owner_id for context in contexts if context.owner_id})
    scopes = _SCOPES.where(f"owner_id IN ({listed})", parameter)
    epochs = {(scope.owner_id, scope.purpose): (scope.epoch, scope.recall_epoch) for scope in scopes}
    return {
        context.id
        for context in contexts
        if epochs.get((context.owner_id, context.purpose), (0, 0)) == (context.epoch, context.recall_epoch)
    }


def outdated(contexts: QuerySet[Context], now: datetime) -> Q:
    """Match those that are not current."""
    judged = contexts.only("owner_id", "purpose", "epoch", "recall_epoch", "record_ids", "details").iterator()
    found: set[UUID] = set()
    while some := list(islice(judged, JUDGED_AT_ONCE)):
        found.update(context_id for context_id, each in freshness_of(some, now).items() if not each.current)
    return Q(id__in=in_ids(found))


def _unusable(given: Iterable[tuple[UUID | None, Record]], now: datetime) -> set[tuple[UUID | None, UUID]]:
    """Return the pairs of a person's id and a record's in which the person can no longer use the record."""
    by_owner: dict[UUID | None, set[Record]] = defaultdict(set)
    for owner_id, record in given:
        by_owner[owner_id].add(record)
    listed, parameter = id_list(filter(None, by_owner))
    people = _PEOPLE.where(f"id IN ({listed})", parameter) if any(by_owner) else []
    by_id: dict[UUID | None, Person] = {person.id: person for person in people}
    found = set()
    for owner_id, records in by_owner.items():
        reader = Actor(tenant_id=next(iter(records)).tenant_id, person=by_id.get(owner_id), via="session")
        found |= {(owner_id, record.id) for record in records.difference(usable(reader, records, now))}
    return found


def require_current(actor: Actor, context_id: UUID, purpose: str, now: datetime) -> list[ContextEntry]:
    """Return the entries of a context that late work names, or refuse the work if the context is outdated."""
    context = own_contexts(actor).filter(id=context_id, purpose=purpose).first()
    if context is None:
        raise NotFound("context")
    entries = entries_of([context])
    freshness = freshness_with([context], entries, now)[context.id]
    if not freshness.current:
        raise Conflict(
            "That context is no longer current. Recall again, and redo the work from the new one.",
            code="stale_context",
            field="context",
        )
    return entries[context.id]

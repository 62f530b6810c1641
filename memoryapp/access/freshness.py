"""Whether a stored context is still current."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from accounts.models import Person
from memoryapp.access.contexts import own_contexts
from memoryapp.access.usable import usable
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.models import Context, ContextEntry, Record, Scope

JUDGED_AT_ONCE = 2000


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
    records = {record.id: record for record in Record.objects.filter(id__in=in_ids(ids)).select_related("head")}
    for theirs in entries.values():
        theirs[:] = [entry for entry in theirs if entry.record_id in records]
        for entry in theirs:
            entry.record = records[entry.record_id]
    return entries


def freshness_with(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, Freshness]:
    same_epoch = in_same_epoch(contexts)
    return {
        context_id: Freshness(context_id in same_epoch and not changed, changed)
        for context_id, changed in _changed(contexts, entries, now).items()
    }


def _changed(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, list[UUID]]:
    """List each context's records that have changed, judging a record once for each person."""
    given = ((context.owner_id, entry.record) for context in contexts for entry in entries[context.id])
    unusable = _unusable(given, now)
    return {
        context.id: [
            entry.record_id
            for entry in entries[context.id]
            if (entry.record.version, entry.record.withheld_spans) != (entry.version, entry.withheld_spans)
            or (context.owner_id, entry.record_id) in unusable
        ]
        for context in contexts
    }


def in_same_epoch(contexts: Sequence[Context]) -> set[UUID]:
    """Return the ids of those whose scope has gone without a clear, an erasure or a pause since."""
    return ids_of(Context.objects.filter(_same_epoch(), id__in=in_ids(context.id for context in contexts)))


def _same_epoch() -> Q:
    scope = Scope.objects.filter(owner_id=OuterRef("owner_id"), purpose=OuterRef("purpose"))
    same = scope.filter(epoch=OuterRef("epoch"), recall_epoch=OuterRef("recall_epoch"))
    return Q(Exists(same)) | Q(~Exists(scope), epoch=0, recall_epoch=0)


def outdated(contexts: QuerySet[Context], now: datetime) -> Q:
    """Match those that are not current."""
    judged, found = contexts.filter(_same_epoch()).only("owner_id", "record_ids", "details").iterator(), set[UUID]()
    while some := list(islice(judged, JUDGED_AT_ONCE)):
        found.update(context_id for context_id, ids in _changed(some, entries_of(some), now).items() if ids)
    return ~_same_epoch() | Q(id__in=in_ids(found))


def _unusable(given: Iterable[tuple[UUID | None, Record]], now: datetime) -> set[tuple[UUID | None, UUID]]:
    """Return the pairs of a person's id and a record's in which the person can no longer use the record."""
    by_owner: dict[UUID | None, set[Record]] = defaultdict(set)
    for owner_id, record in given:
        by_owner[owner_id].add(record)
    people = Person.objects.filter(id__in=in_ids(filter(None, by_owner))) if any(by_owner) else []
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

"""Whether a stored context is still current."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from accounts.models import Person
from memoryapp.access.contexts import own_contexts
from memoryapp.access.usable import unusable_reasons, usable
from memoryapp.common.choices import Omission
from memoryapp.common.sql import in_ids
from memoryapp.models import Context, ContextEntry, Record, Scope


@dataclass(frozen=True)
class Freshness:
    current: bool
    changed: list[UUID]


def freshness_of(contexts: Sequence[Context], now: datetime) -> dict[UUID, Freshness]:
    return freshness_with(contexts, entries_of(contexts), now)


def entries_of(contexts: Sequence[Context]) -> dict[UUID, list[ContextEntry]]:
    entries: dict[UUID, list[ContextEntry]] = defaultdict(list)
    rows = ContextEntry.objects.filter(context_id__in=in_ids(context.id for context in contexts))
    for entry in rows.select_related("record__head").order_by("position"):
        entries[entry.context_id].append(entry)
    return entries


def freshness_with(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, Freshness]:
    stands = epochs_stand(contexts)
    by_owner: dict[UUID | None, list[Context]] = defaultdict(list)
    for context in contexts:
        by_owner[context.owner_id].append(context)
    result = {}
    for theirs in by_owner.values():
        reader = Actor(tenant_id=theirs[0].tenant_id, person=theirs[0].owner, via="session")
        standing = unusable_reasons(reader, {each.record for context in theirs for each in entries[context.id]}, now)
        for context in theirs:
            changed = [
                each.record_id
                for each in entries[context.id]
                if each.record.version != each.version or standing.get(each.record_id, Omission.STALE) is not None
            ]
            result[context.id] = Freshness(stands[context.id] and not changed, changed)
    return result


def epochs_stand(contexts: Sequence[Context]) -> dict[UUID, bool]:
    """Whether each context's scope has gone without a clear, an erasure or a pause since."""
    scopes = Scope.objects.filter(
        owner_id__in=in_ids({context.owner_id for context in contexts if context.owner_id}),
        purpose__in={context.purpose for context in contexts},
    )
    epochs = {(scope.owner_id, scope.purpose): (scope.epoch, scope.recall_epoch) for scope in scopes}
    return {
        context.id: epochs.get((context.owner_id, context.purpose), (0, 0)) == (context.epoch, context.recall_epoch)
        for context in contexts
    }


def outdated(contexts: QuerySet[Context], now: datetime) -> Q:
    scope = Scope.objects.filter(owner_id=OuterRef("owner_id"), purpose=OuterRef("purpose"))
    same_epochs = scope.filter(epoch=OuterRef("epoch"), recall_epoch=OuterRef("recall_epoch"))
    epochs_stand = Q(Exists(same_epochs)) | Q(~Exists(scope), epoch=0, recall_epoch=0)
    revised = ContextEntry.objects.filter(context=OuterRef("id")).exclude(version=F("record__version"))
    plainly = ~epochs_stand | Q(Exists(revised))
    return plainly | Q(id__in=in_ids(_holding_unusable(contexts.filter(~plainly), now)))


def _holding_unusable(contexts: QuerySet[Context], now: datetime) -> set[UUID]:
    """Each record is judged once for each person who was given it, however many contexts hold it."""
    entries = ContextEntry.objects.filter(context__in=contexts.values("id"))
    given: dict[UUID | None, set[UUID]] = defaultdict(set)
    for owner_id, record_id in entries.values_list("context__owner_id", "record_id").distinct():
        given[owner_id].add(record_id)
    rows = Record.objects.filter(id__in=in_ids(set().union(*given.values()))).select_related("head")
    records = {record.id: record for record in rows}
    people = {person.id: person for person in Person.objects.filter(id__in=in_ids(filter(None, given)))}
    unusable: dict[UUID | None, set[UUID]] = {}
    for owner, ids in given.items():
        if theirs := [records[each] for each in ids if each in records]:
            reader = Actor(tenant_id=theirs[0].tenant_id, person=people.get(owner) if owner else None, via="session")
            unusable[owner] = ids - {record.id for record in usable(reader, theirs, now)}
    suspects = entries.filter(record_id__in=in_ids(set().union(*unusable.values())))
    held = suspects.values_list("context_id", "context__owner_id", "record_id")
    return {context_id for context_id, owner_id, record_id in held if record_id in unusable.get(owner_id, ())}


def require_current(actor: Actor, context_id: UUID, purpose: str, now: datetime) -> list[ContextEntry]:
    """The entries of a context that late work names. Call it under the scope's lock."""
    context = own_contexts(actor).select_related("owner").filter(id=context_id, purpose=purpose).first()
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

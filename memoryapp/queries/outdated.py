"""Finding, among any number of contexts, those that `currency` would call no longer current."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.models import Person
from memoryapp.models import Context, ContextEntry, Record, Scope
from memoryapp.models.base import among
from memoryapp.queries.usability import usable


def outdated(contexts: QuerySet[Context], now: datetime) -> Q:
    scope = Scope.objects.filter(owner_id=OuterRef("owner_id"), purpose=OuterRef("purpose"))
    same_epochs = scope.filter(epoch=OuterRef("epoch"), recall_epoch=OuterRef("recall_epoch"))
    epochs_stand = Q(Exists(same_epochs)) | Q(~Exists(scope), epoch=0, recall_epoch=0)
    revised = ContextEntry.objects.filter(context=OuterRef("id")).exclude(version=F("record__version"))
    plainly = ~epochs_stand | Q(Exists(revised))
    return plainly | Q(id__in=among(_holding_unusable(contexts.filter(~plainly), now)))


def _holding_unusable(contexts: QuerySet[Context], now: datetime) -> set[UUID]:
    """Each record is judged once for each person who was given it, however many contexts hold it."""
    entries = ContextEntry.objects.filter(context__in=contexts.values("id"))
    given: dict[UUID | None, set[UUID]] = defaultdict(set)
    for owner_id, record_id in entries.values_list("context__owner_id", "record_id").distinct():
        given[owner_id].add(record_id)
    rows = Record.objects.filter(id__in=among(set().union(*given.values()))).select_related("head")
    records = {record.id: record for record in rows}
    people = {person.id: person for person in Person.objects.filter(id__in=among(filter(None, given)))}
    unusable: dict[UUID | None, set[UUID]] = {}
    for owner, ids in given.items():
        if theirs := [records[each] for each in ids if each in records]:
            reader = Actor(tenant_id=theirs[0].tenant_id, person=people.get(owner) if owner else None, via="session")
            unusable[owner] = ids - {record.id for record in usable(reader, theirs, now)}
    suspects = entries.filter(record_id__in=among(set().union(*unusable.values())))
    held = suspects.values_list("context_id", "context__owner_id", "record_id")
    return {context_id for context_id, owner_id, record_id in held if record_id in unusable.get(owner_id, ())}

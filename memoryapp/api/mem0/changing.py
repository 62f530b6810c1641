"""mem0's updates, which are corrections, and its deletions, which are erasures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import parse
from accounts.locks import commit_together, lock_handle, writing
from memoryapp.api.mem0.filters import Filter
from memoryapp.api.mem0.inputs import NamedUpdate, Update, said_at
from memoryapp.models import Receipt
from memoryapp.operations import erasing
from memoryapp.operations.correct import correct_record
from memoryapp.operations.locking import lock_purposes
from memoryapp.queries import owners
from memoryapp.queries.records import by_ids, get_record
from memoryapp.queries.scopes import own_scopes
from memoryapp.rules.inputs import Correction
from memoryapp.rules.vocabulary import Kind


@contextmanager
def _locked_owners(app: Actor, ids: Sequence[UUID]) -> Iterator[dict[UUID, Actor]]:
    """One transaction for a batch that may span people, with every lock taken first and in the usual order."""
    actors = owners.owners_of(app, ids)
    with writing():
        lock_purposes(app.tenant_id, {record.purpose: False for record in by_ids(ids).values()})
        for handle in sorted({actor.require_person().handle for actor in actors.values()}):
            lock_handle(app.tenant_id, handle)
        yield actors


def update(actor: Actor, record_id: UUID, change: Update, now: datetime) -> None:
    fields: dict[str, Any] = change.model_dump(include={"text", "metadata"}, exclude_none=True)
    if "expiration_date" in change.model_fields_set:
        fields["expires_at"] = change.expiration_date
    if change.timestamp is not None:
        fields["source"] = {"at": said_at(change.timestamp)}
    correction = parse(Correction, fields | {"expected_version": get_record(actor, record_id, now).version})
    with commit_together():
        if correct_record(actor=actor, record_id=record_id, correction=correction, now=now).proposal:
            detail = "This correction needs review, so nothing was changed. Make it in the panel, or through /api/v1."
            raise Conflict(detail, code="needs_review")


def update_all(app: Actor, changes: Sequence[NamedUpdate], now: datetime) -> None:
    with _locked_owners(app, [each.memory_id for each in changes]) as actors:
        for each in changes:
            update(actors[each.memory_id], each.memory_id, each, now)


def _erase(actor: Actor, ids: Sequence[UUID], now: datetime, *, sources: bool = False) -> Receipt:
    return erasing.erase_records(actor=actor, ids=[*ids, *owners.turns_copied_by(actor, ids)], sources=sources, now=now)


def delete(app: Actor, ids: Sequence[UUID], now: datetime, *, sources: bool = False) -> list[Receipt]:
    with _locked_owners(app, ids) as actors:
        by_person: dict[UUID | None, list[UUID]] = defaultdict(list)
        for record_id, actor in actors.items():
            by_person[actor.person_id].append(record_id)
        return [_erase(actors[theirs[0]], theirs, now, sources=sources) for theirs in by_person.values()]


def delete_matching(app: Actor, wanted: Filter, now: datetime) -> list[Receipt]:
    actor, purpose = owners.acting_for(app, wanted.person()), app.purpose(None)
    records = owners.own_records(actor, Q(purpose=purpose))
    if wanted.asks_only():
        used = own_scopes(actor).filter(purpose=purpose).exists()
        return [erasing.erase_scope(actor=actor, purpose=purpose, now=now)] if used else []
    if not wanted.asks_only("run_id"):
        # A turn has no labels. Erasing one for lacking a label would take the memories drawn from it.
        records = records.exclude(kind=Kind.MESSAGE)
    ids = [record.id for record in records if wanted.holds(record)]
    return [_erase(actor, ids, now)] if ids else []

"""mem0's updates, which are corrections, and its deletions, which are erasures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict, Problem
from accounts.inputs import parse
from memoryapp.access.browsing import get_record
from memoryapp.common.choices import Kind
from memoryapp.forgetting import erase
from memoryapp.mem0 import owners
from memoryapp.mem0.filters import Filter
from memoryapp.mem0.inputs import Update
from memoryapp.mem0.owners import owners_of
from memoryapp.mem0.shapes import with_metadata
from memoryapp.models import Receipt
from memoryapp.records.correct import correct_record
from memoryapp.records.inputs import Correction
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked_people
from memoryapp.scopes.queries import own_scopes
from memoryapp.search import embedder

EMBEDDED_AT_ONCE = 8


def vectors_for(texts: Iterable[str | None]) -> dict[str, bytes | None]:
    """Embed the last few texts, before any lock is taken. A job embeds the others later."""
    last = [text for text in texts if text][-EMBEDDED_AT_ONCE:]
    return dict(zip(last, embedder.embed(last), strict=True))


def correct(actor: Actor, record_id: UUID, change: Update, vectors: Mapping[str, bytes | None], now: datetime) -> None:
    """Correct one memory. The caller holds the owner's locks, in a transaction that a refusal undoes."""
    record = get_record(actor, record_id, now)
    fields: dict[str, Any] = change.model_dump(include={"text"}, exclude_none=True)
    if change.metadata is not None:
        fields["metadata"] = with_metadata(record.current, change.metadata)
    if "expiration_date" in change.model_fields_set:
        fields["expires_at"] = change.expiration_date
    if change.timestamp:
        fields["source"] = {"at": change.timestamp}
    correction = parse(Correction, fields | {"expected_version": record.version})
    if correct_record(actor=actor, record_id=record_id, correction=correction, now=now, vectors=vectors).proposal:
        detail = "This correction needs review, so nothing was changed. Make it in the panel, or through /api/v1."
        raise Conflict(detail, code="needs_review")


def update(app: Actor, changes: Sequence[tuple[UUID, Update]], now: datetime) -> None:
    """Correct all of the memories, or none."""
    vectors = vectors_for(change.text for _, change in changes)
    with locked_owners(app, [record_id for record_id, _ in changes]) as actors:
        for record_id, change in changes:
            try:
                correct(actors[record_id], record_id, change, vectors, now)
            except Problem as problem:
                problem.detail = f"Memory {record_id}: {problem.detail}"
                raise


def _erase(actor: Actor, ids: Sequence[UUID], now: datetime, *, sources: bool = False) -> Receipt:
    return erase.erase_records(actor=actor, ids=[*ids, *owners.turns_copied_by(actor, ids)], sources=sources, now=now)


def delete(app: Actor, ids: Sequence[UUID], now: datetime, *, sources: bool = False) -> list[Receipt]:
    with locked_owners(app, ids) as actors:
        by_person: dict[UUID | None, list[UUID]] = defaultdict(list)
        for record_id, actor in actors.items():
            by_person[actor.person_id].append(record_id)
        return [_erase(actors[theirs[0]], theirs, now, sources=sources) for theirs in by_person.values()]


def delete_matching(app: Actor, wanted: Filter, now: datetime) -> list[Receipt]:
    actor, purpose = owners.acting_for(app, wanted.person()), app.purpose(None)
    records = owners.own_records(actor, Q(purpose=purpose))
    if wanted.asks_only():
        used = own_scopes(actor).filter(purpose=purpose).exists()
        return [erase.erase_scope(actor=actor, purpose=purpose, now=now)] if used else []
    if not wanted.asks_only("run_id"):
        # A turn has no labels. Erasing one for lacking a label would take the memories drawn from it.
        records = records.exclude(kind=Kind.MESSAGE)
    ids = [record.id for record in records if wanted.holds(record)]
    return [_erase(actor, ids, now)] if ids else []


@contextmanager
def locked_owners(app: Actor, ids: Sequence[UUID]) -> Iterator[dict[UUID, Actor]]:
    """Lock the owners of these records in one transaction, and yield an actor for each record."""
    actors = owners_of(app, ids)
    purposes = {record.purpose: False for record in by_ids(ids).values()}
    with locked_people(app.tenant_id, purposes, (actor.require_person().handle for actor in actors.values())):
        yield actors

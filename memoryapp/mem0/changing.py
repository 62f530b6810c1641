"""mem0's updates, which are corrections, and its deletions, which are erasures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict, Problem
from accounts.inputs import parse
from memoryapp.access.browsing import get_record
from memoryapp.changes import finding
from memoryapp.changes.plan import Cause
from memoryapp.common.choices import Kind
from memoryapp.forgetting import erase
from memoryapp.mem0 import owners
from memoryapp.mem0.filters import Filter
from memoryapp.mem0.inputs import Update
from memoryapp.mem0.owners import owners_of
from memoryapp.mem0.shapes import with_metadata
from memoryapp.models import Receipt
from memoryapp.records.correct import commit_correction, prepare_correction
from memoryapp.records.draft import Draft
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


def draft_of(actor: Actor, record_id: UUID, change: Update, now: datetime, *, models: bool = False) -> Draft:
    record = get_record(actor, record_id, now)
    fields: dict[str, Any] = change.model_dump(include={"text"}, exclude_none=True)
    if change.metadata is not None:
        fields["metadata"] = with_metadata(record.current, change.metadata)
    if "expiration_date" in change.model_fields_set:
        fields["expires_at"] = change.expiration_date
    if change.timestamp:
        fields["source"] = {"at": change.timestamp}
    correction = parse(Correction, fields | {"expected_version": record.version})
    return prepare_correction(actor, record_id, correction, now, models=models)


def correct(actor: Actor, draft: Draft, now: datetime) -> None:
    """Correct one memory. The caller holds the owner's locks, in a transaction that a refusal undoes."""
    if commit_correction(actor, draft, now).proposal:
        detail = "This correction needs review, so nothing was changed. Make it in the panel, or through /api/v1."
        raise Conflict(detail, code="needs_review")


def update(app: Actor, changes: Sequence[tuple[UUID, Update]], now: datetime) -> None:
    """Correct all of the memories, or none. The last few are embedded and judged, before any lock is taken."""
    ids = [record_id for record_id, _ in changes]
    ahead, actors = {}, owners_of(app, ids)
    for record_id, change in changes[-EMBEDDED_AT_ONCE:]:
        with _blaming(record_id):
            ahead[record_id] = draft_of(actors[record_id], record_id, change, now, models=True)
    with locked_owners(app, ids) as actors:
        for record_id, change in changes:
            with _blaming(record_id):
                draft = draft_of(actors[record_id], record_id, change, now)
                if (early := ahead.get(record_id)) and early.revision.text == draft.revision.text:
                    draft.vector, draft.found = early.vector, early.found
                correct(actors[record_id], draft, now)


@contextmanager
def _blaming(record_id: UUID) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.detail = f"Memory {record_id}: {problem.detail}"
        raise


def _with_turns(actor: Actor, ids: Sequence[UUID]) -> list[UUID]:
    return [*ids, *owners.turns_copied_by(actor, ids)]


def delete(app: Actor, ids: Sequence[UUID], now: datetime, *, sources: bool = False) -> list[Receipt]:
    by_person: dict[UUID | None, list[UUID]] = defaultdict(list)
    for record_id, actor in (actors := owners_of(app, ids)).items():
        by_person[actor.person_id].append(record_id)
    if len(by_person) > 1:
        app.require_erasing_across_people("These memories are several people's. Send a batch for each person.")
    everything = [record_id for theirs in by_person.values() for record_id in _with_turns(actors[theirs[0]], theirs)]
    ahead = finding.find_in_each_scope(Cause.ERASED, by_ids(everything).values())
    with locked_owners(app, ids) as actors:
        asked = ((actors[theirs[0]], _with_turns(actors[theirs[0]], theirs)) for theirs in by_person.values())
        return [
            erase.erase_records(actor=actor, ids=ids, sources=sources, now=now, ahead=ahead) for actor, ids in asked
        ]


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
    return [erase.erase_records(actor=actor, ids=_with_turns(actor, ids), now=now)] if ids else []


@contextmanager
def locked_owners(app: Actor, ids: Sequence[UUID]) -> Iterator[dict[UUID, Actor]]:
    """Lock the owners of these records in one transaction, and yield an actor for each record."""
    actors = owners_of(app, ids)
    purposes = {record.purpose: False for record in by_ids(ids).values()}
    with locked_people(app.tenant_id, purposes, {actor.require_person().handle for actor in actors.values()}):
        yield actors

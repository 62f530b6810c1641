"""Records and their revisions, as the API gives them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.activity.log import Read, note_all_shown, note_shown
from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Call, handle_of, shaped
from memoryapp.records.queries import Links, as_written, links


class RecordSource(TypedDict):
    ref: str | None
    speaker: str | None
    at: datetime | None
    quote: str | None


class Pin(TypedDict):
    id: UUID
    version: int


class Words(TypedDict):
    text: str | None
    origin: str | None
    key: str | None
    value: Any
    applies_to: str | None
    qualifications: list[str]
    source: RecordSource
    depends_on: list[Pin]
    valid_from: datetime | None
    expires_at: datetime | None
    review_at: datetime | None
    metadata: dict[str, Any]
    flags: list[str]
    model: str | None
    prompt_version: str | None


class Record(Words):
    """A memory. `text` is null only inside a context, where it was erased or is not the reader's to see.

    `withheld` says that none of it reaches a model. GET /withholdings lists the single sentences that do not.
    """

    id: UUID
    version: int
    status: str
    purpose: str
    shared: bool
    kind: str
    conversation: str | None
    pinned: bool
    withheld: bool
    readers: list[str]
    tags: list[str]
    proposal: UUID | None
    created_at: datetime
    updated_at: datetime


class Revision(Words):
    """One version of a record, with who made it and why."""

    id: UUID
    version: int | None
    change: str
    reason: str | None
    editor: str | None
    editor_key: UUID | None
    created_at: datetime


def words(revision: models.Revision | None, found: Links) -> Words:
    head = revision or models.Revision()
    at = None if head.undated else head.said_at
    parents = found.parents[head.id] if head.parent_count else ()
    return {
        "text": head.text or None,
        "origin": head.origin or None,
        "key": head.key,
        "value": head.value,
        "applies_to": head.applies_to,
        "qualifications": head.qualifications,
        "source": {"ref": head.source_ref, "speaker": head.speaker, "at": at, "quote": head.quote},
        "depends_on": [{"id": parent, "version": version} for parent, version in parents],
        "valid_from": head.valid_from,
        "expires_at": head.expires_at,
        "review_at": head.review_at,
        "metadata": head.metadata,
        "flags": head.flags,
        "model": head.model,
        "prompt_version": head.prompt_version,
    }


def record_at(record: models.Record, version: int, revision: models.Revision | None, found: Links) -> Record:
    """Shape a record at one version. With no revision, leave out all that anyone typed."""
    return {
        **words(revision, found),
        "id": record.id,
        "version": version,
        "status": record.status,
        "purpose": record.purpose,
        "shared": record.shared,
        "kind": record.kind,
        "conversation": record.conversation if revision else None,
        "pinned": record.pinned,
        "withheld": record.withheld,
        "readers": found.readers[record.id] if record.restricted else [],
        "tags": record.tags if revision else [],
        "proposal": found.proposals.get(record.id) if found.proposals else None,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }


def records(rows: Sequence[models.Record]) -> list[Record]:
    note_all_shown(Read.RECORDS, rows)
    found = links([(row, row.current) for row in rows])
    heads = (row.given if row.for_model else row.current.given() for row in rows)
    return [shown("record", record_at(row, row.version, head, found)) for row, head in zip(rows, heads, strict=True)]


def as_they_were(versions: Sequence[models.Revision]) -> list[Record]:
    note_all_shown(Read.RECORDS, (version.record for version in versions))
    found = links([(version.record, version) for version in versions])
    return [record_at(version.record, version.version or 0, version, found) for version in versions]


def record(row: models.Record) -> Record:
    note_shown(Read.RECORD, row.id, row)
    return records([row])[0]


def revisions(row: models.Record, rows: Sequence[models.Revision]) -> list[Revision]:
    note_shown(Read.HISTORY, row.id, row)
    found = links([(row, revision) for revision in rows])
    return [
        shaped(
            Revision,
            revision,
            **words(revision, found),
            id=row.id,
            editor=handle_of(revision.editor),
            editor_key=revision.editor_key_id,
        )
        for revision in rows
    ]


@loads("record")
def _again(call: Call, ids: list[UUID]) -> Iterable[Record]:
    return records(as_written(call.actor, ids, call.now))


class Batch(TypedDict):
    results: list[Record]


class Proposed(TypedDict):
    """Nothing has changed yet: the proposal waits for review."""

    proposal: UUID

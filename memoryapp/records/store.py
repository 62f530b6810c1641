"""Writing records and revisions. The callers have made every check, and hold the scope's lock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import Permission
from django.db.models import F

from accounts.errors import TooLarge
from accounts.people import teams_named
from accounts.rows import insert, update
from memoryapp.common import limits
from memoryapp.common.choices import KINDS_THAT_REPEAT, Kind
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Dependency, Embedding, Record, RecordReader, Revision, Scope
from memoryapp.search import embedder
from memoryapp.search.updates import update_records
from memoryapp.text import normalise


@dataclass
class Draft:
    """A revision that is ready to be saved, with the record it belongs to and those it rests on."""

    record: Record
    revision: Revision
    parents: Sequence[Record] = ()
    readers: Sequence[str] = field(default_factory=list)
    vector: bytes | None = None
    # Kept by the caller, once the draft is final, to save working it out again.
    content_digest: UUID | None = None


def new_record(scope: Scope, *, kind: str, now: datetime, **fields: object) -> Record:
    return Record(
        scope=scope,
        tenant_id=scope.tenant_id,
        owner_id=scope.owner_id,
        purpose=scope.purpose,
        kind=kind,
        created_at=now,
        updated_at=now,
        **fields,
    )


def content_digest(draft: Draft) -> UUID | None:
    """Equal for records that differ only in `source.ref`, `source.at`, tags, metadata or the text's spelling out."""
    record, revision = draft.record, draft.revision
    if record.kind in KINDS_THAT_REPEAT:
        return None
    # A working note's default expiry moves with the clock, and would make each repeat a new record.
    expires_at = None if record.kind == Kind.WORKING else revision.expires_at
    return normalise.digest(
        [record.scope_id, record.kind, record.conversation, normalise.plain(revision.text)],
        [revision.origin, revision.key, revision.value, revision.applies_to, revision.qualifications],
        [revision.speaker, revision.quote, revision.valid_from, expires_at, revision.review_at],
        sorted((parent.id, parent.version) for parent in draft.parents),
    )


def _head_fields(draft: Draft) -> dict[str, object]:
    revision = draft.revision
    return {
        "head": revision,
        "version": revision.version,
        "content_digest": draft.content_digest or content_digest(draft),
        "key_digest": normalise.key_digest(draft.record.scope_id, revision.key, revision.applies_to),
    }


def add_records(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    if not drafts:
        return
    count = len(drafts)
    room = Scope.objects.filter(id=scope.id, size__lte=limits.SCOPE_RECORDS - count)
    if not room.update(counter=F("counter") + 1, written=F("written") + count, size=F("size") + count):
        raise TooLarge(f"A scope holds at most {limits.SCOPE_RECORDS:,} records. Erase some first.", field="purpose")
    scope.refresh_from_db(fields=["counter", "written", "size"])
    for position, draft in enumerate(drafts, scope.written - count):
        draft.revision.version = 1
        fields = {"position": position, "seq": scope.counter, "restricted": bool(draft.readers)}
        _assign(draft.record, fields | _head_fields(draft))
    insert([draft.record for draft in drafts])
    save_revisions(drafts)
    for draft in drafts:
        if draft.readers:
            _add_readers(draft.record, draft.readers)
    _save_vectors(scope, drafts, now)


def save_revisions(drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        draft.revision.record = draft.record
        draft.revision.parent_count = len(draft.parents)
    insert([draft.revision for draft in drafts])
    edges = [
        Dependency(
            revision=draft.revision,
            record=draft.record,
            parent=parent,
            parent_revision_id=parent.current.id,
            parent_version=parent.version,
        )
        for draft in drafts
        for parent in draft.parents
    ]
    insert(edges)


def add_version(scope: Scope, draft: Draft, status: str, now: datetime) -> None:
    add_versions(scope, [draft], status, now)


def add_versions(scope: Scope, drafts: Sequence[Draft], status: str, now: datetime) -> None:
    """Make each draft its record's next version, in order. Its queries do not grow in number."""
    if not drafts:
        return
    texts = {draft.record.id: draft.record.current.text for draft in drafts}
    common = {"status": status, "cleared_from": None, "updated_at": now}
    for draft in drafts:
        draft.revision.version = draft.record.version + 1
        _assign(draft.record, common | _head_fields(draft))
    save_revisions(drafts)
    lasts = {draft.record.id: draft for draft in drafts}.values()
    change_each([draft.record for draft in lasts], ["head", "version", "content_digest", "key_digest"], **common)
    if reworded := [draft for draft in lasts if draft.revision.text != texts[draft.record.id]]:
        Embedding.objects.filter(record_id__in=in_ids(draft.record.id for draft in reworded)).delete()
        _save_vectors(scope, reworded, now)


def repeat_version(record: Record, revision: Revision, now: datetime, **fields: object) -> None:
    """Make the next version from the same words, resting on the same versions of the same parents."""
    edges = list(record.current.dependencies.order_by("id"))
    revision.record, revision.version, revision.parent_count = record, record.version + 1, len(edges)
    revision.save(force_insert=True)
    for edge in edges:
        edge.pk, edge.revision = None, revision
    Dependency.objects.bulk_create(edges)
    change(record, now, head=revision, version=revision.version, **fields)


def change(record: Record, now: datetime, **fields: object) -> None:
    update_records([record.id], updated_at=now, **fields)
    _assign(record, {"updated_at": now, **fields})


def change_each(records: Sequence[Record], own: Sequence[str], **common: object) -> None:
    """Save each record's `own` fields as they are on it, and give them all the `common` values."""
    update(records, own)
    update_records([record.id for record in records], **common)


def _assign(record: Record, fields: dict[str, object]) -> None:
    for name, value in fields.items():
        setattr(record, name, value)


def set_readers(record: Record, readers: Sequence[str], now: datetime) -> None:
    RecordReader.objects.filter(content_object=record).delete()
    _add_readers(record, readers)
    change(record, now, restricted=bool(readers))


def _add_readers(record: Record, readers: Sequence[str]) -> None:
    permission = Permission.objects.get(content_type__app_label="memoryapp", codename="view_record")
    RecordReader.objects.bulk_create(
        RecordReader(content_object=record, group=team, permission=permission)
        for team in teams_named(record.tenant_id, readers)
    )


def _save_vectors(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    model = embedder.model_name()
    Embedding.objects.bulk_create(
        Embedding(record=draft.record, model=model, vector=draft.vector) for draft in drafts if draft.vector
    )
    if model != "none" and not all(draft.vector for draft in drafts):
        jobs.enqueue_once(scope, "embed", now)

"""Writing the rows of records and revisions. Only this folder calls it, under the scope's lock."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from django.contrib.auth.models import Permission
from django.db.models import F

from accounts.models import Team
from accounts.people import existing_teams
from accounts.prepared import execute, select
from accounts.rows import db_id, insert, new, update
from memoryapp.changes import withholding
from memoryapp.common import limits
from memoryapp.common.choices import Change
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import rows as ledger_rows
from memoryapp.models import Embedding, Record, RecordReader, Scope, Withholding
from memoryapp.records import guards
from memoryapp.records.draft import Draft, content_digest
from memoryapp.search import embedder
from memoryapp.search.analysis import analyse
from memoryapp.search.updates import update_records
from memoryapp.text import normalise

_COUNT_IN = """UPDATE memoryapp_scope SET counter = counter + 1, written = written + %s, size = size + %s
    WHERE id = %s AND size <= %s"""
_COUNTS = "SELECT counter, written, size FROM memoryapp_scope WHERE id = %s"


def _head_fields(draft: Draft) -> dict[str, object]:
    revision = draft.revision
    return {
        "head": revision,
        "version": revision.version,
        "content_digest": draft.content_digest or content_digest(draft),
        "key_digest": normalise.key_digest(draft.record.scope_id, revision.key, revision.applies_to),
    }


def add_records(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    count = len(drafts)
    if not execute(_COUNT_IN, [[count, count, db_id(scope.id), limits.SCOPE_RECORDS - count]]):
        raise guards.scope_full()
    [(scope.counter, scope.written, scope.size)] = select(_COUNTS, db_id(scope.id))
    for position, draft in enumerate(drafts, scope.written - count):
        draft.revision.version = draft.revision.version or 1
        fields = {"position": position, "seq": scope.counter, "restricted": bool(draft.readers)}
        _assign(draft.record, fields | _head_fields(draft))
    insert([draft.record for draft in drafts])
    save_revisions(drafts)
    for draft in drafts:
        if draft.readers:
            _add_readers([draft.record], draft.readers)
    _save_vectors(scope, drafts, now)


def save_revisions(drafts: Sequence[Draft]) -> None:
    revisions, edges = [], []
    for draft in drafts:
        counts = Counter(link.revision_id for link in draft.dependencies())
        for revision in (*draft.past, draft.revision):
            revision.record, revision.parent_count = draft.record, counts[revision.id]
            revisions.append(revision)
        for link in draft.dependencies():
            link.record = draft.record
            edges.append(link)
    insert(revisions)
    insert(edges)


def add_versions(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    """Make each draft its record's next version, in a number of queries that does not grow with them."""
    reworded = [draft for draft in drafts if draft.revision.text != draft.record.current.text]
    for draft in drafts:
        draft.revision.version = draft.record.version + 1
        _assign(draft.record, {"status": draft.status, "cleared_from": None, "updated_at": now} | _head_fields(draft))
    save_revisions(drafts)
    update([draft.record for draft in drafts], ["head", "version", "content_digest", "key_digest", "status"])
    for draft in drafts:
        if draft.record.change_lost_at and draft.revision.change != Change.RESTORED:
            change(draft.record, now, change_lost_at=None)
    ids = [draft.record.id for draft in drafts]
    update_records(ids, cleared_from=None, cleared_with_scope=False, updated_at=now)
    if cut := [draft.record for draft in drafts if draft.record.withheld_spans]:
        # What is withheld of a text stays so for as long as the text does.
        same = {record.id for record in cut} - {draft.record.id for draft in reworded}
        rows = Withholding.objects.filter(record_id__in=in_ids(same), version=F("record__version") - 1)
        Withholding.objects.filter(id__in=in_ids(ids_of(rows))).update(version=F("version") + 1)
        withholding.sum_up(cut)
    if reworded:
        Embedding.objects.filter(record_id__in=in_ids(draft.record.id for draft in reworded)).delete()
        _save_vectors(scope, reworded, now)


def change(record: Record, now: datetime, **fields: object) -> None:
    update_records([record.id], updated_at=now, **fields)
    _assign(record, {"updated_at": now, **fields})


def _assign(record: Record, fields: dict[str, object]) -> None:
    for name, value in fields.items():
        setattr(record, name, value)


def set_readers(records: Sequence[Record], readers: Sequence[str], now: datetime) -> None:
    ids = [record.id for record in records]
    RecordReader.objects.filter(content_object_id__in=in_ids(ids)).delete()
    teams = _add_readers(records, readers)
    update_records(ids, restricted=bool(readers), updated_at=now)
    ledger_rows.note_set(records[0].tenant_id, Record, ids, now, groups=[team.name for team in teams])
    for record in records:
        _assign(record, {"restricted": bool(readers), "updated_at": now})


def _add_readers(records: Sequence[Record], readers: Sequence[str]) -> list[Team]:
    permission = Permission.objects.get(content_type__app_label="memoryapp", codename="view_record")
    teams = existing_teams(records[0].tenant_id, readers, field="readers")
    RecordReader.objects.bulk_create(
        RecordReader(content_object=record, group=team, permission=permission) for record in records for team in teams
    )
    return teams


def _save_vectors(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    model = embedder.model_name()
    embedded = [(draft.record.id, draft.vector, analyse(draft.revision.text)) for draft in drafts if draft.vector]
    insert([new(Embedding, record_id=of, model=model, vector=vector, analysis=terms) for of, vector, terms in embedded])
    if model != "none" and not all(draft.vector for draft in drafts):
        jobs.enqueue_once(scope, "embed", now)

"""Turning an import's items into memories."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from accounts.inputs import parse
from accounts.locks import commit_together
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.common import limits
from memoryapp.common.choices import Change, Kind, Origin
from memoryapp.common.said import Precision
from memoryapp.common.sql import in_ids
from memoryapp.imports import from_export
from memoryapp.imports.inputs import Acceptance, ImportEntry
from memoryapp.imports.queries import get_import, items_of
from memoryapp.imports.readers.base import OFFERED, SKIPPED
from memoryapp.imports.screening import Screen
from memoryapp.imports.upload import drop_file
from memoryapp.models import Import, ImportItem, Revision, Scope
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, default_speaker, new_record, new_revision
from memoryapp.records.guards import room_in, scope_full
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair, find_scopes

RECORDS_A_WRITE = 1000
ENTRIES_A_PART = 500
REF_CHARS = 2000


def accept_import(*, actor: Actor, import_id: UUID, acceptance: Acceptance, now: datetime) -> Counter[str]:
    """Store an import's items, and count the new records by kind. Accepting an item again makes nothing.

    A long import is stored in parts, between which others can write. If that is cut short, accept it again.
    """
    upload = _ready(actor, import_id)
    items = _chosen(actor, upload, acceptance)
    others = Scope.objects.filter(id__in=items.values("scope_id")).order_by("purpose")
    writes: list[tuple[Screen, list[UUID]]] = []
    for scope in (*others, upload.scope):
        refuse_if_capture_paused(find_scopes(actor.tenant_id, actor.person, scope.purpose))
        screen, parts = Screen(scope), _parts(upload, items.filter(scope=None if scope is upload.scope else scope))
        if others or len(parts) > 1:
            _refuse_overflow(scope, screen, parts)
        writes += ((screen, ids) for ids in parts)
    *earlier, last = writes
    created: Counter[str] = Counter()
    for screen, ids in earlier:
        # A block of its own, or a caller's would hold the first part's transaction open for all the rest.
        with commit_together():
            created += _accept_part(actor, upload, screen, ids, now, last=False)
    created += _accept_part(actor, upload, *last, now, last=True)
    drop_file(upload.id)
    return created


def read_again() -> Conflict:
    return Conflict("The file was read again with other choices. Look over this new preview.", code="not_ready")


def _ready(actor: Actor, import_id: UUID) -> Import:
    upload = get_import(actor, import_id)
    if upload.status not in ("ready", "accepted"):
        raise Conflict(f"This import is not ready: it is {upload.status}.", code="not_ready")
    if upload.job.epoch != upload.scope.epoch:
        raise Conflict("This purpose was cleared after the file was read. Upload it again.", code="not_ready")
    return upload


def _chosen(actor: Actor, upload: Import, acceptance: Acceptance) -> QuerySet[ImportItem]:
    items = items_of(actor, upload)
    for field, ids in acceptance:
        if ids and items.filter(id__in=in_ids(ids)).count() < len(set(ids)):
            raise Invalid(f"{field}: One of these is not an item of this import.", field=field)
    usual = Q(disposition=OFFERED) if acceptance.items is None else Q(id__in=in_ids(acceptance.items))
    wanted = items.filter(usual | Q(id__in=in_ids(acceptance.also))).exclude(id__in=in_ids(acceptance.without))
    return wanted.exclude(disposition=SKIPPED).exclude(text=None)


def _parts(upload: Import, items: QuerySet[ImportItem]) -> list[list[UUID]]:
    """Divide the items into writes. Our own export stays whole, as its records can rest on each other."""
    parts: list[list[UUID]] = [[]]
    chars = 0
    for item_id, length in items.order_by("position").values_list("id", Length("text")):
        if upload.format != "wellkept" and (len(parts[-1]) == ENTRIES_A_PART or chars > limits.BODY_BYTES):
            parts.append([])
            chars = 0
        parts[-1].append(item_id)
        chars += length
    return parts


def _worded(ids: Sequence[UUID]) -> QuerySet[ImportItem]:
    return ImportItem.objects.filter(id__in=in_ids(ids), text__isnull=False)


def _entries(ids: Sequence[UUID]) -> dict[UUID, ImportEntry]:
    rows = _worded(ids).order_by("position").values_list("id", "text", "details")
    return {item_id: parse(ImportEntry, {"text": text, **details}) for item_id, text, details in rows.iterator()}


def _refuse_overflow(scope: Scope, screen: Screen, parts: list[list[UUID]]) -> None:
    """Refuse an import that would overfill the scope, before its first part is stored."""
    room = room_in(scope)
    fresh = (screen.obstacles([*_entries(ids).values()]).count(None) for ids in parts)
    if sum(map(len, parts)) > room and sum(fresh) > room:
        raise scope_full()


def _accept_part(
    actor: Actor, upload: Import, screen: Screen, ids: list[UUID], now: datetime, *, last: bool
) -> Counter[str]:
    entries = _entries(ids)
    with locked(actor, screen.scope.purpose) as pair:
        if _ready(actor, upload.id).job_id != upload.job_id:
            raise read_again()
        refuse_if_capture_paused(pair)
        screen.catch_up(pair.scope(shared=False))
        # An erasure may have blanked some since they were read.
        worded = set(_worded(ids).values_list("id", flat=True))
        wanted = [entry for item_id, entry in entries.items() if item_id in worded]
        created = add_entries(actor, pair, screen, wanted, upload.format or "", now)
        if last:
            Import.objects.filter(id=upload.id).update(accepted_at=now)
        activity.log(actor, "import.accepted", screen.scope, now, subject=upload.id, count=created.total())
    return created


def add_entries(
    actor: Actor, pair: ScopePair, screen: Screen, entries: Sequence[ImportEntry], source: str, now: datetime
) -> Counter[str]:
    """Store those that nothing keeps out, under the scope's lock. `source` is the format that they came from."""
    fresh = [entry for entry, code in zip(entries, screen.obstacles(entries), strict=True) if code is None]
    plain = list({entry.identity: entry for entry in reversed(fresh) if entry.whole is None}.values())[::-1]
    for at in range(0, len(plain), RECORDS_A_WRITE):
        _add(actor, pair, plain[at : at + RECORDS_A_WRITE], source, now)
    exported = [entry.whole for entry in fresh if entry.whole is not None]
    copies = from_export.add_exported(actor, pair, exported, now) if exported else []
    return Counter([*(entry.kind for entry in plain), *(record.kind for record in copies)])


def _add(actor: Actor, pair: ScopePair, entries: Sequence[ImportEntry], source: str, now: datetime) -> None:
    scope, drafts = pair.scope(shared=False), []
    removed = fingerprints.removed_at(scope.id, {text for entry in entries for text in entry.earlier})
    for entry in entries:
        # Another system's summary or inference names nothing that it rests on, so here it is someone's report.
        kind = entry.kind if entry.kind in (Kind.PREFERENCE, Kind.EPISODE, Kind.MESSAGE) else Kind.REPORT
        record = new_record(scope, kind=kind, now=now, tags=entry.tags, conversation=entry.conversation)
        texts = [*(text for text in entry.earlier if text not in removed), entry.text]
        *past, head = (_revision(actor, entry, text, version, source, now) for version, text in enumerate(texts, 1))
        drafts.append(Draft(record, head, past=past))
    commit(actor, pair, drafts, now)


def _revision(actor: Actor, entry: ImportEntry, text: str, version: int, source: str, now: datetime) -> Revision:
    # A turn's origin is what says whose it is.
    by_role = Origin.MODEL if entry.role == "assistant" else Origin.PERSON
    origin = by_role if entry.kind == "message" else Origin.IMPORT
    return new_revision(
        actor,
        Change.CREATED if version == 1 else Change.CORRECTED,
        now,
        version=version,
        text=text,
        origin=origin,
        speaker=entry.speaker or default_speaker(actor, origin),
        said_at=entry.said_at or now,
        said_precision=entry.said_precision if entry.said_at else Precision.UNKNOWN,
        source_ref="; ".join([f"{source} import", *entry.places])[:REF_CHARS],
        **entry.model_dump(include={"key", "applies_to", "expires_at", "metadata"}),
    )

"""Turning an import's items into memories."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from accounts.inputs import parse
from memoryapp.formats.candidates import OFFERED, SKIPPED
from memoryapp.models import Import, ImportItem, Revision, Scope
from memoryapp.models.base import among
from memoryapp.operations import audit, drafting, fingerprints, reviving, store
from memoryapp.operations.locking import locked
from memoryapp.operations.remember import refuse_if_capture_paused
from memoryapp.operations.screening import Screen
from memoryapp.operations.store import Draft
from memoryapp.queries.imports import get_import
from memoryapp.queries.scopes import Place
from memoryapp.rules.imports import Acceptance, Entry
from memoryapp.rules.vocabulary import Change, Kind, Origin, Status

RECORDS_A_WRITE = 1000
REF_CHARS = 2000


def accept_import(*, actor: Actor, import_id: UUID, acceptance: Acceptance, now: datetime) -> int:
    """Returns how many memories it made. Accepting an item again makes nothing."""
    with locked(actor, get_import(actor, import_id).purpose) as place:
        upload = get_import(actor, import_id)
        refuse_if_capture_paused(place)
        if upload.status not in ("ready", "accepted"):
            raise Conflict(f"This import is not ready: it is {upload.status}.", code="not_ready")
        if upload.job.epoch != place.scope(shared=False).epoch:
            raise Conflict("This purpose was cleared after the file was read. Upload it again.", code="not_ready")
        entries = [parse(Entry, {"text": item.text, **item.details}) for item in _chosen(upload, acceptance)]
        created = add_entries(actor, place, entries, upload.format or "", now)
        Import.objects.filter(id=upload.id).update(accepted_at=now)
        audit.log(actor, "import.accepted", upload.scope, now, subject=upload.id, count=created)
    return created


def _chosen(upload: Import, acceptance: Acceptance) -> list[ImportItem]:
    for field, ids in acceptance:
        if ids and upload.items.filter(id__in=among(ids)).count() < len(set(ids)):
            raise Invalid(f"{field}: One of these is not an item of this import.", field=field)
    usual = Q(disposition=OFFERED) if acceptance.items is None else Q(id__in=among(acceptance.items))
    wanted = upload.items.filter(usual | Q(id__in=among(acceptance.also))).exclude(id__in=among(acceptance.without))
    return list(wanted.exclude(disposition=SKIPPED).exclude(text=None).order_by("position"))


def add_entries(actor: Actor, place: Place, entries: Sequence[Entry], source: str, now: datetime) -> int:
    """Store those that nothing keeps out, under the scope's lock. `source` is the format that they came from."""
    scope = place.scope(shared=False)
    screen = Screen(scope)
    fresh = [entry for entry, code in zip(entries, screen.obstacles(entries), strict=True) if code is None]
    plain = list({entry.identity: entry for entry in reversed(fresh) if entry.whole is None}.values())[::-1]
    for at in range(0, len(plain), RECORDS_A_WRITE):
        _add(actor, scope, plain[at : at + RECORDS_A_WRITE], source, now)
    wholes = [entry.whole for entry in fresh if entry.whole is not None]
    return len(plain) + (reviving.revive(actor, place, wholes, now) if wholes else 0)


def _add(actor: Actor, scope: Scope, entries: Sequence[Entry], source: str, now: datetime) -> None:
    removed = fingerprints.removed_at(scope.id, {text for entry in entries for text in entry.earlier})
    firsts, later = [], []
    for entry in entries:
        # Another system's summary or inference names nothing that it rests on, so here it is someone's report.
        kind = entry.kind if entry.kind in (Kind.PREFERENCE, Kind.EPISODE, Kind.MESSAGE) else Kind.REPORT
        fields = {"status": Status.ACTIVE, "tags": entry.tags, "conversation": entry.conversation}
        record = store.new_record(scope, kind=kind, now=now, **fields)
        first, *others = [*(text for text in entry.earlier if text not in removed), entry.text]
        firsts.append(Draft(record, _revision(actor, entry, first, Change.CREATED, source, now)))
        later += [Draft(record, _revision(actor, entry, text, Change.CORRECTED, source, now)) for text in others]
    store.add_records(scope, firsts, now)
    for draft in later:
        store.add_version(scope, draft, Status.ACTIVE, now)


def _revision(actor: Actor, entry: Entry, text: str, change: str, source: str, now: datetime) -> Revision:
    # A turn's origin is what says whose it is.
    by_role = Origin.MODEL if entry.role == "assistant" else Origin.PERSON
    origin = by_role if entry.kind == "message" else Origin.IMPORT
    return drafting.new_revision(
        actor,
        change,
        now,
        text=text,
        origin=origin,
        speaker=entry.speaker or drafting.default_speaker(actor, origin),
        said_at=entry.said_at or now,
        undated=entry.said_at is None,
        source_ref="; ".join([f"{source} import", *entry.places])[:REF_CHARS],
        **entry.model_dump(include={"key", "applies_to", "expires_at", "metadata"}),
    )

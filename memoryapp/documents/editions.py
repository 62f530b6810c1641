"""Putting in a shared document, or a new edition of one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.core.files import File

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid, NotFound
from accounts.inputs import parse
from accounts.people import existing_teams
from accounts.rows import update
from memoryapp.access.records import readable
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.changes.plan import Cause
from memoryapp.common.choices import Change, Kind, Origin, Status
from memoryapp.documents.files import sections_in
from memoryapp.documents.inputs import DocumentKey, NewDocument, NewEdition
from memoryapp.documents.queries import LIVE
from memoryapp.documents.sections import Section, body_of, match_sections, sections_of
from memoryapp.forgetting import clear
from memoryapp.models import Record, Scope
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, content_digest, default_speaker, new_record, new_revision
from memoryapp.records.keepers import note_keeper
from memoryapp.records.organise import give_readers
from memoryapp.records.queries import links
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes
from memoryapp.search.updates import update_records
from memoryapp.text.secrets import refuse_secrets

# If these are as they were for every section, a plan still holds.
STATE = ("id", "version", "status", "position", "restricted", "sourced")


@dataclass(frozen=True)
class Edition:
    """The ids of its sections in order, and what became of how many. One that came back counts as added."""

    purpose: str
    key: str
    records: list[UUID]
    added: int
    changed: int
    unchanged: int
    cleared: int
    # Sections that still say what was corrected, cleared or erased by hand, and that were not brought back.
    skipped: int
    # The pages of a PDF that are pictures with no text.
    unread_pages: Sequence[int] = ()


@dataclass(frozen=True)
class EditionDraft:
    """The sections that there are, the edition's in order, and the drafts for those that differ."""

    known: list[Record]
    records: list[Record]
    added: list[Draft]
    changed: list[Draft]
    returned: list[Draft]
    skipped: int


def put_document(*, actor: Actor, key: str, new: NewDocument, now: datetime) -> Edition:
    """Make this text the document's edition. It is found by keyword at once, and embedded by a job."""
    _require_maintainer(actor)
    if not (edition := sections_of(new.text)):
        raise Invalid("text: This cannot be blank.", field="text")
    refuse_secrets({"text": new.text})
    return _put(actor, key, new, edition, now)


def put_file(*, actor: Actor, key: str, new: NewEdition, file: File, now: datetime) -> Edition:
    _require_maintainer(actor)
    edition, unread = sections_in(file)
    refuse_secrets({"file": "\n".join(section.text for section in edition)})
    return replace(_put(actor, key, new, edition, now), unread_pages=unread)


def _require_maintainer(actor: Actor) -> None:
    actor.require_party()
    if not actor.is_maintainer:
        raise Forbidden("Only a reviewer, an admin or a source key can put in a shared document.")


def _put(actor: Actor, key: str, new: NewEdition, edition: Sequence[Section], now: datetime) -> Edition:
    key, purpose = parse(DocumentKey, {"key": key}).key, actor.purpose(new.purpose)
    refuse_secrets({"key": key})
    existing_teams(actor.tenant_id, new.readers or [], field="readers")
    # Thousands of sections take seconds to compare and draft, so that is done before others are kept waiting.
    plan = _plan(actor, _shared_scope(actor, purpose), key, edition, now, overwrite=new.overwrite)
    with locked(actor, purpose, shared=True) as pair:
        scope = pair.scope(shared=True)
        require_all_readable(actor, scope, key)
        if not _still_holds(plan, actor, scope, key):
            plan = _plan(actor, scope, key, edition, now, overwrite=new.overwrite)
        known, records, added, changed, returned = plan.known, plan.records, plan.added, plan.changed, plan.returned
        live = [record for record in known if record.status in LIVE]
        readers = _readers_of(live or known) if new.readers is None else new.readers
        kept = {record.id for record in records}
        if dropped := [record for record in live if record.id not in kept]:
            clear.clear_locked(actor, scope, dropped, now, Cause.DROPPED)
        commit(actor, pair, [*changed, *returned, *added], now)
        _put_in_order(records)
        arrivals = [draft.record for draft in (*added, *returned)]
        give_readers(arrivals if new.readers is None else taking_new_readers(records, known), readers, now)
        note_keeper(actor, {record.id for record in (*records, *known)}, now)
        if actor.is_source and (taken_over := [record.id for record in records if not record.sourced]):
            update_records(taken_over, sourced=True)
        if touched := len(arrivals) + len(changed) + len(dropped):
            activity.log(actor, "document.put", scope, now, count=touched)
    unchanged = len(records) - len(arrivals) - len(changed)
    ids = [record.id for record in records]
    return Edition(purpose, key, ids, len(arrivals), len(changed), unchanged, len(dropped), plan.skipped)


def taking_new_readers(standing: Sequence[Record], known: Sequence[Record]) -> list[Record]:
    """Add the sections that were dropped while open. New readers never open what was dropped while closed."""
    kept = {record.id for record in standing}
    return [*standing, *(record for record in known if record.id not in kept and not record.restricted)]


def _shared_scope(actor: Actor, purpose: str) -> Scope:
    if scope := find_scopes(actor.tenant_id, actor.person, purpose).shared:
        return scope
    with locked(actor, purpose, shared=True) as pair:
        return pair.scope(shared=True)


def _plan(
    actor: Actor, scope: Scope, key: str, edition: Sequence[Section], now: datetime, *, overwrite: bool
) -> EditionDraft:
    known = known_sections(actor, scope, key)
    pairs = match_sections(edition, [_as_section(record) for record in known])
    # A document that was taken out whole starts afresh.
    afresh = overwrite or not any(record.status in LIVE for record in known)
    removed = {} if afresh else fingerprints.removed_at(scope.id, [section.text for section in edition])
    blank: dict[str, Any] = {"document": key, "sourced": any(record.sourced for record in known)}
    records, to_draft = [], []
    for index, section in enumerate(edition):
        record = known[pairs[index]] if index in pairs else new_record(scope, kind=Kind.REFERENCE, now=now, **blank)
        stands = index in pairs and record.status in LIVE
        if section.text not in removed or (stands and not _corrected_from(record, section)):
            records.append(record)
            to_draft.append((record, section))
        elif stands:
            records.append(record)
    return EditionDraft(known, records, *_drafts(actor, to_draft, now), skipped=len(edition) - len(to_draft))


def _corrected_from(record: Record, section: Section) -> bool:
    """Say whether the record differs from the section because someone changed it by hand."""
    return record.current.text != section.text and record.current.change not in (Change.CREATED, Change.REPORTED)


def _still_holds(plan: EditionDraft, actor: Actor, scope: Scope, key: str) -> bool:
    present = set(readable(actor).filter(scope=scope, document=key).values_list(*STATE))
    return present == set(map(attrgetter(*STATE), plan.known))


def require_all_readable(actor: Actor, scope: Scope, key: str) -> None:
    live = Record.objects.filter(scope=scope, document=key, status__in=LIVE)
    seen = readable(actor).filter(scope=scope, document=key, status__in=LIVE).count()
    if live.count() > seen:
        raise Forbidden("Only someone who can read all of it can change it.") if seen else NotFound("document")


def known_sections(actor: Actor, scope: Scope, key: str) -> list[Record]:
    """Return the live sections in order, then those that were cleared."""
    known = readable(actor).filter(scope=scope, document=key).order_by("position")
    return sorted(known, key=lambda record: record.status not in LIVE)


def _as_section(record: Record) -> Section:
    head = record.current
    headings = head.metadata.get("headings")
    section = Section(tuple(map(str, headings)) if isinstance(headings, list) else (), "")
    return Section(section.headings, body_of(head.text, headed=head.text.startswith(section.text) and bool(headings)))


def _drafts(
    actor: Actor, sections: Sequence[tuple[Record, Section]], now: datetime
) -> tuple[list[Draft], list[Draft], list[Draft]]:
    """Return the sections that are new, those that changed, and those that were cleared and are back."""
    origin = Origin.SOURCE if actor.is_source else Origin.PERSON
    source = {"origin": origin, "speaker": default_speaker(actor, origin), "said_at": now}
    added: list[Draft] = []
    changed: list[Draft] = []
    returned: list[Draft] = []
    for record, section in sections:
        if record.head is None:
            group, change = added, Change.CREATED
        elif record.status == Status.CLEARED:
            group, change = returned, Change.RESTORED
        elif (
            record.status == Status.STALE
            or record.head.text != section.text
            or record.head.metadata.get("page") != section.page
        ):
            group, change = changed, Change.REPORTED
        else:
            continue
        metadata = {"headings": list(section.headings), **({"page": section.page} if section.page else {})}
        ref = f"{record.document}, page {section.page}" if section.page else record.document
        words = {"text": section.text, "source_ref": ref, "metadata": metadata}
        group.append(Draft(record, new_revision(actor, change, now, **source, **words)))
        group[-1].content_digest = content_digest(group[-1])
    return added, changed, returned


def _put_in_order(records: Sequence[Record]) -> None:
    """Deal the sections' own positions out again, so that a move needs no new version."""
    moved = []
    for record, position in zip(records, sorted(record.position for record in records), strict=True):
        if record.position != position:
            record.position = position
            moved.append(record)
    if moved:
        update(moved, ["position"])
        update_records([record.id for record in moved])


def _readers_of(records: Sequence[Record]) -> list[str]:
    """Choose a new section's readers: if any section is restricted, those that most such sections have."""
    found = links([(record, record.current) for record in records if record.restricted]).readers
    usual = Counter(tuple(labels) for labels in found.values()).most_common(1)
    return list(usual[0][0]) if usual else []

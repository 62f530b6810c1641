"""Putting in a shared document, or a new edition of one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.core.files import File
from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid, NotFound
from accounts.inputs import parse
from accounts.people import existing_teams
from memoryapp.access.records import readable
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints
from memoryapp.changes.plan import Cause
from memoryapp.common.choices import Change, Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.documents.files import sections_in
from memoryapp.documents.inputs import DocumentKey, NewDocument, NewEdition
from memoryapp.documents.queries import LIVE
from memoryapp.documents.sections import Section, body_of, match_sections, sections_of
from memoryapp.documents.writing import (
    GiveReaders,
    Move,
    PutInOrder,
    PutSections,
    TakeCharge,
    change_to,
    drafts_of,
    origin_of,
    places,
    take_charge,
)
from memoryapp.forgetting import clear
from memoryapp.forgetting.large_clears import PlanClear
from memoryapp.models import Record, Scope
from memoryapp.records.commit import commit
from memoryapp.records.draft import default_speaker, new_record
from memoryapp.records.guards import room_in, scope_full
from memoryapp.records.organise import give_readers
from memoryapp.records.queries import links
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.slices import changes
from memoryapp.slices.changes import sharing_the_interpreter
from memoryapp.slices.steps import Asker, Step, pieces, ready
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
    """The sections that there are, the edition's in order, and those that differ, by how."""

    # The scope's counter before the sections were read.
    counter: int
    known: list[Record]
    records: list[Record]
    added: list[tuple[Record, Section]]
    changed: list[tuple[Record, Section]]
    returned: list[tuple[Record, Section]]
    skipped: int

    @property
    def differing(self) -> list[tuple[Record, Section]]:
        return [*self.changed, *self.returned, *self.added]

    @cached_property
    def live(self) -> list[Record]:
        return [record for record in self.known if record.status in LIVE]

    @cached_property
    def dropped(self) -> list[Record]:
        kept = {record.id for record in self.records}
        return [record for record in self.live if record.id not in kept]

    def readers(self, new: NewEdition) -> tuple[list[Record], list[str]]:
        """Return the sections that are given readers, and those readers."""
        if new.readers is None:
            return [record for record, _ in (*self.added, *self.returned)], _readers_of(self.live or self.known)
        return taking_new_readers(self.records, self.known), new.readers


@sharing_the_interpreter()
def put_document(*, actor: Actor, key: str, new: NewDocument, now: datetime) -> Edition:
    """Make this text the document's edition. It is found by keyword at once, and embedded by a job."""
    _require_maintainer(actor)
    if not (edition := sections_of(new.text)):
        raise Invalid("text: This cannot be blank.", field="text")
    refuse_secrets({"text": new.text})
    return _put(actor, key, new, edition, now)


@sharing_the_interpreter()
def put_file(*, actor: Actor, key: str, new: NewEdition, file: File, now: datetime) -> Edition:
    _require_maintainer(actor)
    edition, unread = sections_in(file)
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
    scope = _shared_scope(actor, purpose)
    plan = _plan(actor, scope, key, edition, now, overwrite=new.overwrite)
    sliced = _steps(actor, scope, key, new, plan, now)
    with locked(actor, purpose, shared=True) as pair:
        scope = pair.scope(shared=True)
        require_all_readable(actor, scope, key)
        if not _still_holds(plan, actor, scope, key):
            plan = _plan(actor, scope, key, edition, now, overwrite=new.overwrite)
            sliced = _steps(actor, scope, key, new, plan, now)
        if not sliced:
            _write(actor, pair, new, plan, now)
        elif len(plan.added) > room_in(scope):
            raise scope_full()
        else:
            changes.begin([scope], sliced, now)
            if plan.dropped:
                clear.log_cleared(actor, scope, [record.id for record in plan.dropped], (), now)
        if touched := len(plan.differing) + len(plan.dropped):
            activity.log(actor, "document.put", scope, now, count=touched)
    ids, arrivals = [record.id for record in plan.records], len(plan.added) + len(plan.returned)
    unchanged = len(ids) - len(plan.differing)
    return Edition(purpose, key, ids, arrivals, len(plan.changed), unchanged, len(plan.dropped), plan.skipped)


def _write(actor: Actor, pair: ScopePair, new: NewEdition, plan: EditionDraft, now: datetime) -> None:
    taking, readers = plan.readers(new)
    clear.clear_locked(actor, pair.scope(shared=True), plan.dropped, now, Cause.DROPPED)
    commit(actor, pair, drafts_of(actor, default_speaker(actor, origin_of(actor)), plan.differing, now), now)
    Move(places=places([(record.id, record.position) for record in plan.records])).write()
    give_readers(taking, readers, now)
    standing = [record.id for record in plan.records]
    take_charge(actor, list({*standing, *(record.id for record in plan.known)}), standing, now)


def _steps(actor: Actor, scope: Scope, key: str, new: NewEdition, plan: EditionDraft, now: datetime) -> list[Step]:
    """Return the steps that do what `_write` does, ready to be stored, or none if the document is small."""
    if not changes.is_large(max(len(plan.records), len(plan.known))):
        return []
    asker, speaker, steps = Asker.of(actor), default_speaker(actor, origin_of(actor)), list[Step]()
    if dropped := [record.id for record in plan.dropped]:
        steps.append(PlanClear(scope=scope.id, cause=Cause.DROPPED.name, records=dropped, now=now))
    sourced = any(record.sourced for record in plan.known)
    taking, readers = plan.readers(new)
    restricted = {record.id for record in taking} & {record.id for record, _ in plan.differing if readers}
    put = partial(PutSections, asker=asker, speaker=speaker, scope=scope.id, key=key, sourced=sourced, now=now)
    for piece in pieces([(record.id, section) for record, section in plan.differing]):
        steps.append(put(sections=piece, readers=readers, restricted=[each for each, _ in piece if each in restricted]))
    standing = dict.fromkeys(record.id for record in plan.records)
    steps.append(PutInOrder(records=list(standing)))
    differing = (record.id for record in taking if (readers or record.restricted) and record.id not in restricted)
    steps += (GiveReaders(records=ids, readers=readers, now=now) for ids in pieces(differing))
    # A new section that is open to all has no keeper.
    charged = [*(record.id for record in plan.known), *(r.id for r, _ in plan.added if readers or actor.is_source)]
    for ids in pieces(charged):
        steps.append(TakeCharge(asker=asker, records=ids, standing=[each for each in ids if each in standing], now=now))
    return ready(steps)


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
    counter = Scope.objects.values_list("counter", flat=True).get(id=scope.id)
    known = known_sections(actor, scope, key)
    pairs = match_sections(edition, [_as_section(record) for record in known])
    # A document that was taken out whole starts afresh.
    afresh = overwrite or not any(record.status in LIVE for record in known)
    removed = {} if afresh else fingerprints.removed_at(scope.id, [section.text for section in edition])
    blank: dict[str, Any] = {"document": key, "sourced": any(record.sourced for record in known)}
    new = (new_record(scope, kind=Kind.REFERENCE, now=now, id=each, **blank) for each in changes.random_ids())
    records, to_draft = [], []
    for index, section in enumerate(edition):
        record = known[pairs[index]] if index in pairs else next(new)
        stands = index in pairs and record.status in LIVE
        if section.text not in removed or (stands and not _corrected_from(record, section)):
            records.append(record)
            to_draft.append((record, section))
        elif stands:
            records.append(record)
    by_change = defaultdict(list)
    for record, section in to_draft:
        by_change[change_to(record, section)].append((record, section))
    added, changed, returned = (by_change[change] for change in (Change.CREATED, Change.REPORTED, Change.RESTORED))
    return EditionDraft(counter, known, records, added, changed, returned, skipped=len(edition) - len(to_draft))


def _corrected_from(record: Record, section: Section) -> bool:
    """Say whether the record differs from the section because someone changed it by hand."""
    return record.current.text != section.text and record.current.change not in (Change.CREATED, Change.REPORTED)


def _still_holds(plan: EditionDraft, actor: Actor, scope: Scope, key: str) -> bool:
    """Say whether the sections are as they were when it was planned. Only those touched since are read."""
    touched = scope.records.filter(Q(document=key) | Q(status=Status.ERASED), seq__gt=plan.counter)
    if not (ids := ids_of(touched)):
        return True
    present = set(readable(actor).filter(id__in=in_ids(ids)).values_list(*STATE))
    return present == {attrgetter(*STATE)(record) for record in plan.known if record.id in ids}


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


def _readers_of(records: Sequence[Record]) -> list[str]:
    """Choose a new section's readers: if any section is restricted, those that most such sections have."""
    found = links([(record, record.current) for record in records if record.restricted]).readers
    usual = Counter(tuple(labels) for labels in found.values()).most_common(1)
    return list(usual[0][0]) if usual else []

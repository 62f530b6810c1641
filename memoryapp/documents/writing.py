"""Writing an edition's sections, in one transaction or in slices."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from accounts.actor import Actor
from accounts.models import Team
from accounts.rows import update
from memoryapp.common.choices import Change, Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.documents.sections import Section
from memoryapp.models import Record, Scope
from memoryapp.records.commit import commit
from memoryapp.records.draft import Draft, content_digest, new_record, new_revision
from memoryapp.records.keepers import note_keeper
from memoryapp.records.organise import give_readers
from memoryapp.records.queries import by_ids
from memoryapp.scopes.queries import ScopePair
from memoryapp.search.updates import update_records
from memoryapp.slices.steps import Asker, Step, pieces


def change_to(record: Record, section: Section) -> Change | None:
    """Say whether the section is new, has changed, or was cleared and is back."""
    if record.head is None:
        return Change.CREATED
    if record.status == Status.CLEARED:
        return Change.RESTORED
    same = record.head.text == section.text and record.head.metadata.get("page") == section.page
    return None if same and record.status != Status.STALE else Change.REPORTED


def drafts_of(actor: Actor, speaker: str, sections: Sequence[tuple[Record, Section]], now: datetime) -> list[Draft]:
    drafts = []
    for record, section in sections:
        if change := change_to(record, section):
            metadata = {"headings": list(section.headings), **({"page": section.page} if section.page else {})}
            ref = f"{record.document}, page {section.page}" if section.page else record.document
            source = {"origin": origin_of(actor), "speaker": speaker, "said_at": now, "source_ref": ref}
            drafts.append(
                Draft(record, new_revision(actor, change, now, text=section.text, metadata=metadata, **source))
            )
            drafts[-1].content_digest = content_digest(drafts[-1])
    return drafts


def origin_of(actor: Actor) -> Origin:
    return Origin.SOURCE if actor.is_source else Origin.PERSON


def places(positions: Sequence[tuple[UUID, int]]) -> list[tuple[UUID, int]]:
    """Deal the sections' own positions out again in this order, so that a move needs no new version."""
    dealt = zip(positions, sorted(position for _, position in positions), strict=True)
    return [(record_id, new) for (record_id, old), new in dealt if new != old]


class Move(Step, name="move_sections"):
    places: list[tuple[UUID, int]]

    def write(self) -> None:
        if self.places:
            update([Record(id=record_id, position=position) for record_id, position in self.places], ["position"])
            update_records([record_id for record_id, _ in self.places])


class PutSections(Step, name="put_sections"):
    asker: Asker
    speaker: str
    scope: UUID
    key: str
    sourced: bool
    sections: list[tuple[UUID, Section]]
    # Given in the same transaction as the words: a reader who came just before the edition began is not kept out.
    readers: list[str]
    restricted: list[UUID]
    now: datetime

    def write(self) -> None:
        actor, scope = self.asker.actor(), Scope.objects.get(id=self.scope)
        known = by_ids(record_id for record_id, _ in self.sections)
        blank: dict[str, Any] = {"document": self.key, "sourced": self.sourced}
        sections = [
            (
                known.get(record_id) or new_record(scope, kind=Kind.REFERENCE, now=self.now, id=record_id, **blank),
                section,
            )
            for record_id, section in self.sections
        ]
        commit(actor, ScopePair(None, scope, None), drafts_of(actor, self.speaker, sections, self.now), self.now)
        GiveReaders(records=self.restricted, readers=self.readers, now=self.now).write()


class PutInOrder(Step, name="order_sections"):
    records: list[UUID]

    def plan(self) -> Iterator[Step]:
        positions = dict(Record.objects.filter(id__in=in_ids(self.records)).values_list("id", "position"))
        for piece in pieces(places([(record_id, positions[record_id]) for record_id in self.records])):
            yield Move(places=piece)


class GiveReaders(Step, name="give_readers"):
    records: list[UUID]
    readers: list[str]
    now: datetime

    def write(self) -> None:
        if not (records := list(by_ids(self.records).values())):
            return
        # A group may have been deleted since the edition began. Losing it opens nothing.
        left = Team.objects.filter(tenant_id=records[0].tenant_id, label__in=self.readers)
        give_readers(records, list(left.values_list("label", flat=True)), self.now)
        if self.readers and not left.exists():
            update_records(self.records, restricted=True)


class TakeCharge(Step, name="take_charge"):
    """Make whoever put the edition in the keeper of these sections. A source key takes over those that stand."""

    asker: Asker
    records: list[UUID]
    standing: list[UUID]
    now: datetime

    def write(self) -> None:
        take_charge(self.asker.actor(), self.records, self.standing, self.now)


def take_charge(actor: Actor, records: Sequence[UUID], standing: Sequence[UUID], now: datetime) -> None:
    note_keeper(actor, records, now)
    if actor.is_source:
        taken_over = Record.objects.filter(id__in=in_ids(standing), sourced=False)
        if ids := list(taken_over.values_list("id", flat=True)):
            update_records(ids, sourced=True)

"""Which records a caller may look through, and which they may remove."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet, Value

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound, or_not_found
from memoryapp.access.records import UNREVIEWED, readable
from memoryapp.access.usable import usable
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Record


def browsable(actor: Actor, now: datetime, *conditions: Q) -> QuerySet[Record]:
    """Return the records that the actor may look through. A model sees only what a recall could give it."""
    records = readable(actor).filter(*conditions)
    if actor.is_guest:
        records = records.filter(owner_id=actor.person_id)
    return recallable(actor, records, now) if actor.is_agent else records


def recallable(actor: Actor, records: QuerySet[Record], now: datetime) -> QuerySet[Record]:
    records = open_to_recall(records)
    found = records.filter(id__in=in_ids(record.id for record in usable(actor, list(records), now)))
    return found.annotate(for_model=Value(True))  # type: ignore[no-redef]


def open_to_recall(records: QuerySet[Record]) -> QuerySet[Record]:
    """Keep the active memories that no pause hides. `usable` then checks their dates and what they rest on."""
    return unless_paused(records).filter(status=Status.ACTIVE).exclude(kind=Kind.MESSAGE)


def unless_paused(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.filter(Q(owner=None) | Q(scope__recall_paused=False, owner__recall_paused=False))


def get_record(actor: Actor, record_id: UUID, now: datetime) -> Record:
    return or_not_found(browsable(actor, now, Q(id=record_id)).first(), "record")


def removable(actor: Actor, ids: Sequence[UUID], now: datetime, *, erasing: bool = False) -> list[Record]:
    """Return the records named, in order, provided that the actor may clear, restore or erase every one."""
    actor.refuse_agent()
    found = {record.id: record for record in browsable(actor, now, Q(id__in=in_ids(ids)))}
    if len(found) != len(set(ids)):
        raise NotFound("record")
    for record in found.values():
        if record.kind == Kind.STATE and not (actor.is_source or (erasing and actor.is_admin)):
            raise Forbidden("Only a source key can change state, though an admin can erase it.")
        their_proposal = record.status in UNREVIEWED and record.current.editor_id == actor.person_id
        if record.shared and not (actor.is_maintainer or (erasing and their_proposal)):
            raise Forbidden("Only a reviewer, an admin or a source key can do this to a shared record.")
    return [found[record_id] for record_id in dict.fromkeys(ids)]

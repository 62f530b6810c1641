"""Pinning and tagging records and setting their readers, none of which makes a new version."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid
from accounts.inputs import parse
from memoryapp.access.browsing import get_record
from memoryapp.activity import log as activity
from memoryapp.models import Record
from memoryapp.records import prepare, store
from memoryapp.records.inputs import RecordChange
from memoryapp.records.keepers import note_keeper
from memoryapp.records.locks import locked_record, locked_selection
from memoryapp.records.queries import links
from memoryapp.search.updates import update_records


def require_maintainer(actor: Actor, record: Record) -> None:
    """Refuse all but a maintainer a change to a shared record that cannot be proposed."""
    actor.refuse_agent()
    if record.shared and not actor.is_maintainer:
        raise Forbidden("Only a reviewer, an admin or a source key can do this to a shared record.")


def change_record(*, actor: Actor, record_id: UUID, change: RecordChange, now: datetime) -> Record:
    actor.refuse_agent()
    prepare.refuse_credentials(change)
    with locked_record(actor, get_record(actor, record_id, now), now) as (_, record):
        require_maintainer(actor, record)
        if change.readers and not record.shared:
            raise Invalid("readers: Only a shared record has readers.", field="readers")
        if change.readers is not None:
            store.set_readers([record], change.readers, now)
            note_keeper(actor, [record.id], now)
        if fields := change.model_dump(include={"pinned", "tags"}, exclude_none=True):
            store.change(record, now, **fields)
        activity.log(actor, "record.changed", record, now, subject=record.id)
    return record


def organise_records(
    *, actor: Actor, ids: Sequence[UUID], change: RecordChange, now: datetime, untag: Sequence[str] = ()
) -> None:
    """Set the pin of each record, add to its tags, and take those in `untag` away. All or nothing."""
    prepare.refuse_credentials(change)
    pin = change.model_dump(include={"pinned"}, exclude_none=True)
    with locked_selection(actor, ids, now) as (_, grouped):
        for scope, records in grouped.items():
            by_tags: dict[tuple[str, ...], list[UUID]] = defaultdict(list)
            for record in records:
                kept = (tag for tag in record.tags if tag not in untag)
                by_tags[tuple(dict.fromkeys([*kept, *(change.tags or [])]))].append(record.id)
            for tags, theirs in by_tags.items():
                update_records(theirs, tags=parse(RecordChange, {"tags": list(tags)}).tags, updated_at=now, **pin)
            subject = records[0].id if len(records) == 1 else None
            activity.log(actor, "record.changed", scope, now, subject=subject, count=len(records))


def give_readers(records: Sequence[Record], readers: Sequence[str], now: datetime) -> None:
    """Set the readers of those shared records that have others. Call it under the scope's lock."""
    present = links([(record, record.current) for record in records if record.restricted]).readers
    if differing := [record for record in records if set(present[record.id]) != set(readers)]:
        store.set_readers(differing, readers, now)

"""Pinning and tagging many records at once."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.inputs import parse
from memoryapp.operations import audit, drafting
from memoryapp.operations.clearing import locked_selection
from memoryapp.operations.invalidation import update_records
from memoryapp.rules.inputs import RecordChange


def organise_records(*, actor: Actor, ids: Sequence[UUID], change: RecordChange, now: datetime) -> None:
    """Set the pin of each, and add to the tags that each has. All or nothing."""
    drafting.refuse_credentials(change)
    pin = change.model_dump(include={"pinned"}, exclude_none=True)
    with locked_selection(actor, ids, now) as (_, grouped):
        for scope, records in grouped.items():
            by_tags: dict[tuple[str, ...], list[UUID]] = defaultdict(list)
            for record in records:
                by_tags[tuple(dict.fromkeys([*record.tags, *(change.tags or [])]))].append(record.id)
            for tags, theirs in by_tags.items():
                update_records(theirs, tags=parse(RecordChange, {"tags": list(tags)}).tags, updated_at=now, **pin)
            subject = records[0].id if len(records) == 1 else None
            audit.log(actor, "record.changed", scope, now, subject=subject, count=len(records))

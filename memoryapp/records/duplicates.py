"""Recognising a write that repeats a record, so that a retry stores nothing twice."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.access.usable import unusable_reasons
from memoryapp.common.choices import Kind, Omission, Status
from memoryapp.models import Record
from memoryapp.records.draft import Draft, content_digest
from memoryapp.records.queries import by_column, links
from memoryapp.scopes.queries import ScopePair


def duplicates_of(actor: Actor, pair: ScopePair, drafts: Sequence[Draft], now: datetime) -> dict[UUID, Record]:
    """Return, by a draft's revision id, the stored record or earlier draft that it repeats."""
    for draft in drafts:
        draft.content_digest = content_digest(draft)
    digests = {draft.content_digest for draft in drafts if draft.content_digest}
    found = by_column("content_digest", digests) if digests else []
    reasons = unusable_reasons(actor, found, now)
    readers = links([(record, record.current) for record in found if record.restricted]).readers
    known: dict[tuple[object, ...], list[Record]] = defaultdict(list)
    for record in found:
        lapsed = record.kind == Kind.WORKING and reasons.get(record.id) == Omission.EXPIRED
        unseen = actor.is_agent and record.status == Status.ACTIVE and pair.recall_paused
        if record.id in reasons and not lapsed and not unseen:
            known[record.content_digest, *sorted(readers[record.id])].append(record)
    repeated = {}
    for draft in drafts:
        alike = known[draft.content_digest, *draft.readers] if draft.content_digest else []
        if same := next((record for record in alike if _serves_for(record, draft.record)), None):
            repeated[draft.revision.id] = same
        else:
            alike.append(draft.record)
    return repeated


def _serves_for(stored: Record, new: Record) -> bool:
    return stored.status in (Status.ACTIVE, new.status) and (stored.pinned or not new.pinned)

"""Telling people that their words were shown to someone else, or to a key."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.activity import log as activity
from memoryapp.models import Context, Event, Record


def note(actor: Actor, action: str, seen: Iterable[Record | Context], now: datetime) -> None:
    """One row for each owner."""
    by_owner: dict[UUID, list[Record | Context]] = defaultdict(list)
    for each in seen:
        if each.owner_id and not (actor.in_person and each.owner_id == actor.person_id):
            by_owner[each.owner_id].append(each)
    Event.objects.bulk_create(_event(actor, action, owner_id, theirs, now) for owner_id, theirs in by_owner.items())


def _event(actor: Actor, action: str, owner_id: UUID, seen: Sequence[Record | Context], now: datetime) -> Event:
    whose: activity.Whose = seen[0] if len({each.purpose for each in seen}) == 1 else activity.AllOf(owner_id)
    return activity.event(actor, action, whose, now, subject=seen[0].id if len(seen) == 1 else None, count=len(seen))

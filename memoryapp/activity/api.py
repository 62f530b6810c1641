from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.activity import queries
from memoryapp.activity.log import ActivityKind, kind_of
from memoryapp.activity.queries import ActivityFilter
from memoryapp.api.lists import Listing, listing_of
from memoryapp.api.routing import Call, router
from memoryapp.models import Event

route = router("activity")


class KeyUsed(TypedDict):
    id: UUID
    name: str
    kind: str


class Activity(TypedDict):
    """One read or change. `person` is who did it, or whom the key acted for; `subject` is the id of what it touched."""

    id: UUID
    action: str
    kind: ActivityKind
    purpose: str | None
    subject: UUID | None
    count: int
    person: str | None
    via: str
    key: KeyUsed | None
    created_at: datetime


def _activity(event: Event) -> Activity:
    return {
        "id": event.id,
        "action": event.action,
        "kind": kind_of(event.action),
        "purpose": event.purpose,
        "subject": event.subject,
        "count": event.count,
        "person": event.person.handle if event.person else None,
        "via": event.via,
        "key": {"id": event.key.id, "name": event.key.name, "kind": event.key.kind} if event.key else None,
        "created_at": event.created_at,
    }


@route("GET", "/activity")
def list_activity(call: Call, query: ActivityFilter) -> Listing[Activity]:
    """Who, and which key, read or changed the person's memory, newest first."""
    return listing_of(call, queries.list_activity(call.actor, query), _activity)

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.activity import queries
from memoryapp.activity.log import ActivityKind, kind_of
from memoryapp.activity.queries import ActivityFilter
from memoryapp.api.routing import Call, Listing, handle_of, listing_of, router, shaped
from memoryapp.models import Event

route = router("activity")


class KeyUsed(TypedDict):
    id: UUID
    name: str
    kind: str


class Holder(TypedDict):
    """The person or the group that a grant was given to."""

    handle: str | None
    group: str | None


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
    holder: Holder | None
    created_at: datetime


def _activity(event: Event) -> Activity:
    key = shaped(KeyUsed, event.key) if event.key else None
    group = event.holder_group.label if event.holder_group else None
    holder = Holder(handle=handle_of(event.holder), group=group) if event.holder or group else None
    return shaped(Activity, event, kind=kind_of(event.action), person=handle_of(event.person), key=key, holder=holder)


@route("GET", "/activity")
def list_activity(call: Call, query: ActivityFilter) -> Listing[Activity]:
    """Who, and which key, read or changed the person's memory, newest first."""
    return listing_of(call, queries.list_activity(call.actor, query), _activity)

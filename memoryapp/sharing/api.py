from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Answer, Call, Listing, listing_of, router, shaped
from memoryapp.sharing import grants, queries
from memoryapp.sharing.inputs import GrantFilter, NewGrant

route = router("grants")


class Grant(TypedDict):
    """`person` gave it to `handle` or `group`. `purposes` are the granting key's, where it names no one purpose."""

    id: UUID
    person: str
    context: UUID | None
    conversation: str | None
    purpose: str | None
    purposes: list[str] | None
    handle: str | None
    group: str | None
    created_at: datetime
    expires_at: datetime


class StillShared(TypedDict):
    """The other grants that open some of the same contexts to the same people."""

    still_shared: list[Grant]


class Grantees(TypedDict):
    handles: list[str]
    groups: list[str]


def _grant(grant: models.Grant) -> Grant:
    return shaped(Grant, grant, person=grant.owner.handle, context=grant.context_id)


@loads("grant")
def _again(call: Call, ids: list[UUID]) -> Iterable[Grant]:
    return [_grant(grant) for grant in queries.visible_grants(call.actor, call.now).filter(id__in=ids)]


@route("POST", "/grants", 201)
def create_grant(call: Call, body: NewGrant) -> Grant:
    """Let staff read the person's words in some contexts, for a time. It opens no shared record."""
    return shown("grant", _grant(grants.create_grant(actor=call.actor, new=body, now=call.now)))


@route("GET", "/grants")
def list_grants(call: Call, query: GrantFilter) -> Listing[Grant]:
    """The active grants that the person gave and, for staff, those that they hold."""
    return listing_of(call, queries.list_grants(call.actor, query, call.now), _grant)


@route("DELETE", "/grants/{id}", 204, {200: StillShared})
def revoke_grant(call: Call, id: UUID) -> Answer[StillShared | None]:
    """End a grant at once, and any with the same terms. The answer is 200 if its holder can still read some of it."""
    if others := grants.revoke_grant(actor=call.actor, grant_id=id, now=call.now).still_shared:
        return Answer(200, StillShared(still_shared=[_grant(grant) for grant in others]))
    return Answer(204, None)


@route("GET", "/grantees")
def list_grantees(call: Call) -> Grantees:
    """Whom to name in a grant: the staff, and the groups that hold some."""
    return shaped(Grantees, queries.grantees(call.actor))

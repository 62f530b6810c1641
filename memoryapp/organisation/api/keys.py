from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from accounts import keys, links, models
from accounts.inputs import HandOver, KeyChange, NewKey, NewPanelLink
from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate

route = router("keys")


class Key(TypedDict):
    id: UUID
    kind: str
    name: str
    hint: str
    made_by: str | None
    purposes: list[str] | None
    default_purpose: str | None
    policies: list[str]
    trusted: bool
    proxy: str | None
    erase_across_people: bool
    rate_limit: int | None
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class MadeKey(Key):
    """`key` is shown once: a replay has null."""

    key: str | None


class PanelLink(TypedDict):
    """`url` is shown once: a replay has null."""

    url: str | None
    expires_at: datetime


def _key(key: models.Key) -> Key:
    return shaped(Key, key, made_by=key.made_by.handle if key.made_by else None)


@loads("key")
def _again(call: Call, ids: list[UUID]) -> Iterable[MadeKey]:
    return [MadeKey(**_key(key), key=None) for key in keys.visible_keys(call.actor).filter(id__in=ids)]


@route("POST", "/keys", 201)
def create_key(call: Call, body: NewKey) -> MadeKey:
    """Make a key. It never has more purposes, time or rights than its maker, and ends with it."""
    key, token = keys.create_key(actor=call.actor, new=body, now=call.now)
    return shown("key", MadeKey(**_key(key), key=token))


@route("GET", "/keys")
def list_keys(call: Call, query: Paging) -> Listing[Key]:
    """The person's keys and, for an admin, the tenant's app and source keys."""
    return listing_of(call, paginate(keys.visible_keys(call.actor), query), _key)


@route("DELETE", "/keys/{id}", 204)
def revoke_key(call: Call, id: UUID) -> None:
    """Revoke a key, with every key and sign-in that it made."""
    keys.revoke_key(actor=call.actor, key_id=id, now=call.now)


class ProxyRight(TypedDict):
    id: UUID
    proxy: str | None


@route("PATCH", "/keys/{id}")
def change_key(call: Call, id: UUID, body: KeyChange) -> ProxyRight:
    """Let an app key or anyone's person key use the chat proxy or, with null, stop it. Admins only."""
    return shaped(ProxyRight, keys.allow_proxy(actor=call.actor, key_id=id, source=body.proxy, now=call.now))


@route("PUT", "/keys/{id}/maker")
def hand_over_key(call: Call, id: UUID, body: HandOver) -> Key:
    """Have another admin take over an app or source key, so that it outlasts its maker. Admins only."""
    return _key(keys.hand_over(actor=call.actor, key_ids=[id], to=body.to, now=call.now)[0])


@route("POST", "/panel-links", 201)
def create_panel_link(call: Call, body: NewPanelLink) -> PanelLink:
    """Make a single-use link into the panel for the person named. App keys only."""
    return shaped(PanelLink, links.panel_link(actor=call.actor, new=body, now=call.now))

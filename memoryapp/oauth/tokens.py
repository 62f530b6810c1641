"""Tying tokens to agent keys. A family of tokens has its key's id, and neither outlives the other."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from oauth2_provider.models import AccessToken, Grant, RefreshToken, clear_expired

from accounts.actor import Actor
from accounts.errors import Unauthenticated
from accounts.inputs import NewKey, parse
from accounts.keys import actor_for_key, create_key, end_keys
from accounts.locks import writing
from accounts.models import Key, Person
from accounts.tokens import token_digest
from memoryapp.oauth import addresses, clients

# Stands where another key has the end of its secret. Nobody is ever given this key's own.
HINT = "oauth"


def consent_to(new: NewKey, person: Person) -> dict[str, Any]:
    """Return what an authorization code carries. The key waits for the exchange, so an unused code leaves none."""
    return {"key": new.model_dump(mode="json"), "epoch": person.sign_in_epoch}


def make_key(person: Person, consent: dict[str, Any], now: datetime) -> Key:
    """Make the key that the person consented to. Call it in the transaction that saves its first tokens."""
    actor = Actor.of(person)
    key, _ = create_key(actor=actor, new=parse(NewKey, consent["key"]), now=now)
    if actor.require_person().sign_in_epoch != consent["epoch"]:
        raise Unauthenticated("The sign-in that gave this consent has ended.")
    key.hint = HINT
    key.save(update_fields=["hint"])
    return key


def authenticate(request: HttpRequest, token: str, now: datetime) -> tuple[Actor, list[str]]:
    """Return the actor behind an access token for /mcp, and the hosts of its client."""
    live = AccessToken.objects.filter(token_checksum=token_digest(token), expires__gt=now)
    found = live.values_list("resource", "refresh_token__token_family", "application__redirect_uris").first()
    if found is None or not any(addresses.names_resource(request, address) for address in found[0]):
        raise Unauthenticated("This key or token is not valid. It may have been revoked, or have expired.")
    key = Key.objects.select_related("person").filter(id=found[1]).first()
    return actor_for_key(key, now=now), [urlsplit(address).hostname for address in found[2].split()]


def drop_for_keys(tenant_id: UUID, key_ids: Collection[UUID], now: datetime) -> None:
    AccessToken.objects.filter(refresh_token__token_family__in=key_ids).delete()
    RefreshToken.objects.filter(token_family__in=key_ids).delete()


def end_tokenless(keys: QuerySet[Key], now: datetime) -> None:
    """Revoke those of these keys that were made by OAuth and have no working token left."""
    working = RefreshToken.objects.filter(revoked=None, token_family__isnull=False).values("token_family")
    tokenless = keys.filter(hint=HINT, revoked_at=None).exclude(id__in=working)
    for tenant_id in set(tokenless.values_list("tenant_id", flat=True)):
        with writing():
            end_keys(tenant_id, tokenless.filter(tenant_id=tenant_id), now)


def expire(now: datetime) -> None:
    """Drop old codes and tokens, then the keys and the clients that are left with none."""
    clear_expired()
    end_tokenless(Key.objects.all(), now)
    clients.prune(now)


def end_all(now: datetime) -> None:
    """End every consent, after a restore: the backup's tokens may have been replaced or revoked since."""
    for model in (Grant, AccessToken, RefreshToken):
        model.objects.all().delete()
    end_tokenless(Key.objects.all(), now)

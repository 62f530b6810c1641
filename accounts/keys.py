"""Making, checking and ending keys."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from typing import cast
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, When

from accounts.actor import Actor, Via
from accounts.errors import Forbidden, Invalid, NotFound, RateLimited, Unauthenticated, or_not_found
from accounts.inputs import NewKey
from accounts.locks import lock, lock_person, person_named, writing
from accounts.models import Key, KeyKind, Person, Role
from accounts.outages import unless_outage
from accounts.rows import Table
from accounts.tokens import new_token, token_digest
from accounts.watching import watched

KEY_PREFIX = "wk_"
LAST_USED_PRECISION = timedelta(minutes=5)
# Called with the tenant and the keys' ids, in the transaction that revokes them. Apps add theirs in `ready()`.
ON_KEYS_REVOKED: list[Callable[[UUID, Collection[UUID], datetime], None]] = []
_KEYS = Table(Key, "person")


def is_live(key: Key, now: datetime) -> bool:
    return key.revoked_at is None and (key.expires_at is None or now < key.expires_at)


def authenticate(*, token: str, on_behalf_of: str | None = None, now: datetime) -> Actor:
    return actor_for_key(_KEYS.first("digest = %s", token_digest(token)), on_behalf_of=on_behalf_of, now=now)


def actor_for_key(key: Key | None, *, on_behalf_of: str | None = None, now: datetime) -> Actor:
    """Admit the caller who has proved that they hold this key, and count the use."""
    if key is None or not is_live(key, now) or (key.person and not key.person.is_active):
        raise Unauthenticated("This key is not valid. It may have been revoked, or have expired.")
    _count_use(key, now)
    return Actor(
        tenant_id=key.tenant_id,
        person=person_behind(key, on_behalf_of),
        via=cast(Via, key.kind),
        key=key,
        purposes=None if key.purposes is None else frozenset(key.purposes),
        default_purpose=key.default_purpose,
        expires_at=key.expires_at,
    )


def person_behind(key: Key, handle: str | None) -> Person | None:
    if handle is None or (key.person and key.person.handle == handle):
        return key.person
    if key.kind != KeyKind.APP:
        raise Forbidden("Only an app key can act on someone's behalf.", field="X-On-Behalf-Of")
    person = person_named(key.tenant_id, handle)
    if person and not person.is_active:
        raise Forbidden("This person has been deactivated.")
    return person or Person(tenant_id=key.tenant_id, handle=handle, guest=True)


def _count_use(key: Key, now: datetime) -> None:
    if key.rate_limit is not None:
        minute = int(now.timestamp()) // 60
        has_room = Key.objects.filter(~Q(rate_minute=minute) | Q(rate_used__lt=key.rate_limit), id=key.id)
        used = Case(When(rate_minute=minute, then=F("rate_used") + 1), default=1)
        if not has_room.update(rate_minute=minute, rate_used=used):
            raise RateLimited(
                f"This key is limited to {key.rate_limit} requests a minute.", retry_after=60 - now.second
            )
    if key.last_used_at is None or now - key.last_used_at > LAST_USED_PRECISION:
        # Reading goes on when the disk is full.
        with unless_outage():
            Key.objects.filter(id=key.id).update(last_used_at=now)


def create_key(*, actor: Actor, new: NewKey, now: datetime) -> tuple[Key, str]:
    """Make a key and return it with its secret. It never has more purposes, time or rights than its maker."""
    _check_may_make(actor, new)
    purposes = _purposes_within(actor, new)
    if new.expires_at and new.expires_at <= now:
        raise Invalid("expires_at: This time has already passed.", field="expires_at")
    inherited_default = actor.default_purpose if purposes is None or actor.default_purpose in purposes else None
    limits = [new.rate_limit, actor.key.rate_limit if actor.key else None]
    token = new_token(KEY_PREFIX)
    with writing():
        lock("keys", actor.tenant_id)
        person = lock_person(actor)
        if actor.key and Key.objects.filter(id=actor.key.id, revoked_at__isnull=False).exists():
            raise Unauthenticated("This key has been revoked.")
        key = Key.objects.create(
            tenant_id=actor.tenant_id,
            kind=new.kind,
            name=new.name,
            digest=token_digest(token),
            hint=token[-4:],
            person=person if new.kind in (KeyKind.PERSON, KeyKind.AGENT) else None,
            made_by=person,
            maker=actor.key,
            purposes=purposes,
            default_purpose=new.default_purpose or inherited_default,
            policies=new.policies,
            trusted=new.trusted,
            proxy=_proxy_for(actor, new.kind, new.proxy),
            erase_across_people=new.erase_across_people,
            rate_limit=min(filter(None, limits), default=None),
            created_at=now,
            expires_at=min(filter(None, [new.expires_at, actor.expires_at]), default=None),
        )
    return key, token


def _check_may_make(actor: Actor, new: NewKey) -> None:
    if new.kind in (KeyKind.APP, KeyKind.SOURCE):
        actor.require_admin()
    elif new.kind == "person" and not actor.in_person:
        raise Forbidden("Only someone who signed in themselves can make a person key.")
    actor.require_owner()
    if new.trusted and new.kind != "agent":
        raise Invalid("trusted: Only an agent key can be trusted.", field="trusted")
    if new.erase_across_people and new.kind != "app":
        raise Invalid("erase_across_people: Only an app key acts for several people.", field="erase_across_people")
    if new.policies and new.kind != "source":
        raise Invalid("policies: Only a source key lists policies.", field="policies")


def _proxy_for(actor: Actor, kind: str, source: str | None) -> str | None:
    """Check who allows a key the chat proxy, which spends the operator's account at a provider."""
    if source is None:
        return None
    if not actor.is_admin:
        raise Forbidden("Only an admin can let a key use the chat proxy.", field="proxy")
    if kind not in (KeyKind.APP, KeyKind.PERSON):
        raise Invalid("proxy: Only an app key or a person key can use the chat proxy.", field="proxy")
    if kind == KeyKind.APP and source == "self":
        raise Invalid("proxy: For an app key, give user, header or open-webui.", field="proxy")
    return "self" if kind == KeyKind.PERSON else source


def allow_proxy(*, actor: Actor, key_id: UUID, source: str | None, now: datetime) -> Key:
    """Let any key of the tenant use the chat proxy, or stop it."""
    with writing():
        lock("keys", actor.tenant_id)
        keys = Key.objects.filter(id=key_id, tenant_id=actor.tenant_id, revoked_at=None)
        key = or_not_found(keys.first() if actor.is_admin else None, "key")
        actor.require_all_purposes()
        key.proxy = _proxy_for(actor, key.kind, source)
        with watched(key, now):
            key.save(update_fields=["proxy"])
    return key


def _purposes_within(actor: Actor, new: NewKey) -> list[str] | None:
    asked = new.purposes or actor.purposes
    purposes = None if asked is None else sorted(set(asked))
    if beyond := [purpose for purpose in purposes or [] if not actor.may_use(purpose)]:
        raise Forbidden(f"A key cannot have a purpose that its maker lacks: {beyond[0]}.", field="purposes")
    if new.default_purpose and purposes is not None and actor.purpose(new.default_purpose) not in purposes:
        raise Invalid("default_purpose: It must be one of the key's purposes.", field="default_purpose")
    return purposes


def visible_keys(actor: Actor) -> QuerySet[Key]:
    """Return the person's keys and, for an admin, the tenant's. An application or a limited key sees those it made."""
    mine = Q(person_id=actor.require_owner().id)
    if not actor.in_person:
        mine &= Q(maker_id=actor.key_id)
    elif actor.purposes is not None:
        mine = Q(maker_id=actor.key_id)
    elif actor.is_admin:
        mine |= Q(person=None)
    return Key.objects.filter(mine, tenant_id=actor.tenant_id, revoked_at=None).select_related("person", "made_by")


def organisation_keys_of(admin: Person) -> QuerySet[Key]:
    """Return the app and source keys that end when this person stops being an admin."""
    return Key.objects.filter(made_by_id=admin.id, person=None, revoked_at=None)


def hand_over(*, actor: Actor, key_ids: Collection[UUID], to: str, now: datetime) -> list[Key]:
    """Make an admin answer for app or source keys, which then outlast whoever made them."""
    with writing():
        lock("keys", actor.tenant_id)
        keys = visible_keys(actor).filter(id__in=key_ids, person=None) if actor.is_admin else Key.objects.none()
        if keys.count() < len(set(key_ids)):
            raise NotFound("key")
        actor.require_unlimited("hand over a key")
        heir = person_named(actor.tenant_id, to)
        if not (heir and heir.is_active and heir.role == Role.ADMIN):
            raise Invalid("to: Name an active admin.", field="to")
        with watched(keys, now):
            keys.update(made_by=heir, maker=None)
        return list(keys)


def revoke_key(*, actor: Actor, key_id: UUID, now: datetime) -> None:
    with writing():
        key = visible_keys(actor).filter(id=key_id)
        if not key.exists():
            raise NotFound("key")
        end_keys(actor.tenant_id, key, now)


def end_keys(tenant_id: UUID, keys: QuerySet[Key], now: datetime) -> None:
    """Revoke keys, and every key that they made. Call it in a transaction, before locking any person."""
    lock("keys", tenant_id)
    ending = Key.objects.filter(id__in=keys.values("id"), revoked_at=None)
    while ids := list(ending.values_list("id", flat=True)):
        Key.objects.filter(id__in=ids).update(revoked_at=now)
        for tell in ON_KEYS_REVOKED:
            tell(tenant_id, ids, now)
        ending = Key.objects.filter(maker_id__in=ids, revoked_at=None)

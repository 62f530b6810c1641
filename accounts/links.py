"""Single-use links into the panel, and the rights of the sign-ins that they lead to."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound, or_not_found
from accounts.inputs import NewPanelLink
from accounts.keys import is_live
from accounts.locks import lock, lock_person, writing
from accounts.models import Key, Person, Role, SignInLink
from accounts.people import add_person
from accounts.tokens import keyed_digest, new_token, token_digest

PANEL_LINK_LIFE = timedelta(minutes=10)
SIGN_IN_LINK_LIFE = timedelta(hours=24)
DOWNLOAD_LINK_LIFE = timedelta(days=7)
# How long a download that was cut short, or asked for with a double click, can be begun again.
DOWNLOAD_RETRY = timedelta(minutes=15)
SESSION_LIMITS = "wellkept_limits"


@dataclass(frozen=True)
class Link:
    url: str
    expires_at: datetime


def _issue(path: str, expires_at: datetime, **fields: Any) -> Link:
    token = new_token()
    SignInLink.objects.create(digest=token_digest(token), expires_at=expires_at, **fields)
    return Link(f"{settings.PUBLIC_URL}/{path}/{token}", expires_at)


def sign_in_link(*, person: Person, now: datetime) -> Link:
    """Make a link with all the person's rights, for the operator to hand over."""
    return _issue("link", now + SIGN_IN_LINK_LIFE, person=person)


def welcome_link(*, person: Person, now: datetime) -> Link | None:
    """Give an admin a link only for a person made at this very moment, since it opens their memories."""
    return sign_in_link(person=person, now=now) if person.created_at == now and person.is_active else None


def setup_link(*, now: datetime) -> Link | None:
    """Make a link that sets up the first admin, while there is none."""
    return None if _has_admin() else _issue("setup", now + SIGN_IN_LINK_LIFE)


def _has_admin() -> bool:
    return Person.objects.filter(role=Role.ADMIN).exists()


def panel_link(*, actor: Actor, new: NewPanelLink, now: datetime) -> Link:
    if actor.via != "app":
        raise Forbidden("Only an app key can make a panel link.")
    purposes = [actor.purpose(new.purpose)] if new.purpose else actor.purposes and sorted(actor.purposes)
    expires_at = min(filter(None, [now + PANEL_LINK_LIFE, actor.expires_at]))
    with writing():
        person = lock_person(actor)
        link = _issue("link", expires_at, person=person, key=actor.key, purposes=purposes, return_url=new.return_url)
    return Link(f"{link.url}?language={new.language}", link.expires_at) if new.language else link


def find_link(*, token: str, now: datetime) -> SignInLink:
    """Return a link that can still be used, without using it up. A setup link has no person."""
    links = SignInLink.objects.select_related("person", "key")
    link = links.filter(digest=token_digest(token), expires_at__gt=now).first()
    if link is None or (link.key and not is_live(link.key, now)):
        raise NotFound("link")
    if not (link.person.is_active if link.person else not _has_admin()):
        raise NotFound("link")
    return link


def _use_up(link: SignInLink) -> None:
    if not SignInLink.objects.filter(id=link.id).delete()[0]:
        raise NotFound("link")


def redeem(*, token: str, now: datetime) -> tuple[Person, dict[str, Any] | None]:
    """Use a link up. Sign the person in, then store the second value in the session under SESSION_LIMITS."""
    link = find_link(token=token, now=now)
    if link.person is None:
        raise NotFound("link")
    _use_up(link)
    if link.key_id is None:
        return link.person, None
    return link.person, {"key": str(link.key_id), "purposes": link.purposes, "return_url": link.return_url}


def set_up(*, token: str, tenant: str, handle: str, email: str, password: str, now: datetime) -> Person:
    with writing():
        lock("setup")
        link = find_link(token=token, now=now)
        if link.person is not None:
            raise NotFound("link")
        _use_up(link)
        person = add_person(tenant=tenant, handle=handle, role=Role.ADMIN, email=email, now=now)
        person.set_password(password)
        person.save(update_fields=["password"])
    return person


def _download_digest(token: str, browser: str = "") -> str:
    """Digest a download link's token in a way of its own, so that it can never be found as a link that signs in."""
    return keyed_digest("download", f"{token_digest(token)} {browser}")


def add_download_link(*, token: str, person: Person, now: datetime) -> datetime:
    """Let a token download a person's data, in place of any earlier one. Return when it ends."""
    # Only a download link is open to no purpose.
    SignInLink.objects.filter(person=person, key=None, purposes=[]).delete()
    link = SignInLink(digest=_download_digest(token), person=person, purposes=[], expires_at=now + DOWNLOAD_LINK_LIFE)
    link.save()
    return link.expires_at


def find_download_link(*, token: str, browser: str, now: datetime) -> SignInLink:
    """Return a download link that is unused, or that this browser has just used."""
    digests = [_download_digest(token), _download_digest(token, browser)]
    return or_not_found(SignInLink.objects.filter(digest__in=digests, expires_at__gt=now).first(), "link")


def use_download_link(*, token: str, browser: str, now: datetime) -> None:
    """Keep the link to this browser, and end it soon."""
    link, own = find_download_link(token=token, browser=browser, now=now), _download_digest(token, browser)
    unclaimed = SignInLink.objects.filter(id=link.id, digest__in=[link.digest, own])
    if not unclaimed.update(digest=own, expires_at=min(link.expires_at, now + DOWNLOAD_RETRY)):
        raise NotFound("link")


def actor_for_session(*, person: Person, session: Mapping[str, Any], now: datetime) -> Actor | None:
    """Return the actor of a sign-in, or None once the key that made it has ended."""
    limits = session.get(SESSION_LIMITS)
    if limits is None:
        return Actor.of(person)
    key = Key.objects.filter(id=limits["key"]).first()
    if key is None or not is_live(key, now):
        return None
    purposes = limits["purposes"]
    return Actor(
        tenant_id=person.tenant_id,
        person=person,
        via="link",
        key=key,
        purposes=None if purposes is None else frozenset(purposes),
        default_purpose=purposes[0] if purposes and len(purposes) == 1 else key.default_purpose,
        return_url=limits["return_url"],
        expires_at=key.expires_at,
    )

"""Whom the single sign-on provider's claims stand for, and the role and groups that they give."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from allauth.socialaccount.models import SocialAccount
from django.conf import settings

from accounts import people
from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden
from accounts.factors import changing_proofs
from accounts.inputs import Handle, parse
from accounts.locks import AWAITED, lock, lock_handle, writing
from accounts.models import Person, Role, Tenant
from accounts.tokens import token_digest

logger = logging.getLogger(__name__)

# A person has one role: of those that the claims give, the first here.
RANKED = (Role.ADMIN, Role.REVIEWER, Role.STAFF, Role.MEMBER)
IF_YOURS = "If it is yours, sign in to it another way and connect it under Settings, or ask an admin."


@dataclass(frozen=True)
class Claims:
    """What the provider says of someone, in its ID token and at its UserInfo address."""

    id_token: Mapping[str, Any]
    userinfo: Mapping[str, Any]

    def named(self, name: str) -> Any:
        """Return a claim by its name, or by a path such as realm_access.roles."""
        found: Any = {**self.id_token, **self.userinfo}
        for step in [name] if name in found else name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return found

    def listed(self, name: str) -> set[str]:
        found = self.named(name)
        return {value for value in (found if isinstance(found, list) else [found]) if isinstance(value, str)}

    @property
    def uid(self) -> str:
        return token_digest(str(self.id_token["sub"]))

    @property
    def verified_email(self) -> str | None:
        for source in (self.userinfo, self.id_token):
            if isinstance(source.get("email"), str) and source.get("email_verified") in (True, "true"):
                # Lower case can turn another script's letter into one of ours, and so into someone else's address.
                return str(source["email"]).lower() if source["email"].isascii() else None
        return None

    @property
    def role(self) -> str | None:
        given = {settings.OIDC_ROLES.get(value) for value in self.listed(settings.OIDC_ROLES_CLAIM)}
        return next((role for role in RANKED if role in given), None)


def provider_id() -> str:
    """Name the provider by its issuer, since another issuer may give the same subject to someone else."""
    return f"oidc-{token_digest(settings.OIDC_URL)[:32]}"


def is_connected(person: Person) -> bool:
    return bool(SocialAccount.objects.filter(user=person, provider=provider_id()).exists())


def admit(*, claims: Claims, now: datetime) -> Person:
    """Return the person whom the claims stand for, with their role and groups brought up to date."""
    with writing():
        tenant_id = _lock_tenant()
        person = _connected_to(claims) or _by_email(claims) or _add(claims, tenant_id, now)
        return _follow(person, claims, tenant_id, now)


def connect(*, actor: Actor, claims: Claims, now: datetime) -> Person:
    """Let the actor sign in with this account at the provider from now on, in place of any other."""
    if not actor.in_person:
        raise Forbidden("You came here through an application, so you cannot change how you sign in.")
    with writing():
        tenant_id, person = _lock_tenant(), actor.require_person()
        if _connected_to(claims) not in (None, person):
            raise Conflict("Someone else here already signs in with that account.")
        return _follow(person, claims, tenant_id, now)


def _lock_tenant() -> UUID:
    lock("tenant", settings.OIDC_TENANT)
    tenant = Tenant.objects.filter(slug=settings.OIDC_TENANT).first()
    if tenant is None:
        raise Conflict("Single sign-on is set up for an organisation that does not exist. Check WELLKEPT_OIDC_TENANT.")
    lock("keys", tenant.id)
    return tenant.id


def _connected_to(claims: Claims) -> Person | None:
    account = SocialAccount.objects.filter(provider=provider_id(), uid=claims.uid).first()
    return account.user if account else None


def _by_email(claims: Claims) -> Person | None:
    """Match by an address only if neither side took it on someone's own word."""
    email = claims.verified_email
    person = Person.objects.filter(email=email).first() if email else None
    # An address can pass to a newcomer, so it never displaces the account that someone already signs in with.
    if person and (not people.has_vouched_email(person) or is_connected(person)):
        raise Conflict(f"An account here already has your email address. {IF_YOURS}")
    return person


def _add(claims: Claims, tenant_id: UUID, now: datetime) -> Person:
    if not (settings.OIDC_ADD_PEOPLE == "all" or (settings.OIDC_ADD_PEOPLE == "with-role" and claims.role)):
        raise Forbidden(
            "No account here is connected to yours. If you have one, sign in to it another way and connect it under"
            " Settings. Otherwise ask an admin to add you."
        )
    name = settings.OIDC_HANDLE_CLAIM
    handle = claims.verified_email if name == "email" else claims.named(name)
    if not isinstance(handle, str):
        raise Forbidden(f"The provider gave no “{name}” that can be your user name. Ask an admin.")
    handle = parse(Handle, {"handle": handle}).handle
    alike = Person.objects.filter(tenant_id=tenant_id, handle__iexact=handle)
    if handle.startswith(AWAITED) or lock_handle(tenant_id, handle) or alike.exists():
        raise Conflict(f"An account here already has your user name. {IF_YOURS}")
    return people.add_person(tenant=settings.OIDC_TENANT, handle=handle, email=claims.verified_email, now=now)


def _follow(found: Person, claims: Claims, tenant_id: UUID, now: datetime) -> Person:
    person = lock_handle(found.tenant_id, found.handle)
    if person is None or not person.is_active:
        raise Forbidden("This account is deactivated. An admin of your organisation can activate it again.")
    if person.tenant_id != tenant_id or person.guest:
        raise Forbidden("This account cannot use single sign-on, as it is not one of the organisation's members.")
    with changing_proofs(person, now):
        SocialAccount.objects.filter(user=person).exclude(provider=provider_id(), uid=claims.uid).delete()
        SocialAccount.objects.get_or_create(user=person, provider=provider_id(), uid=claims.uid)
    role = (claims.role or Role.MEMBER) if settings.OIDC_ROLES else None
    groups = claims.listed(settings.OIDC_GROUPS_CLAIM) if settings.OIDC_GROUPS_CLAIM else None
    people.set_rights(person=person, role=role, groups=groups, now=now)
    if role and person.role != role:
        logger.warning("Person %s stays an admin, against the provider's claims: there is no other.", person.id)
    return person

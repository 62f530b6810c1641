"""Tenants, people and groups."""

import uuid
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from uuid import UUID

from allauth.account.models import EmailAddress
from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden, Invalid, or_not_found
from accounts.inputs import Handle, Identity, NewGroup, PersonChange, parse
from accounts.keys import end_keys, organisation_keys_of
from accounts.locks import lock, lock_handle, lock_person, writing
from accounts.models import Key, Person, Role, SignInLink, Team, Tenant
from accounts.watching import watched

# Called in the transaction that deactivates someone, or activates them again. Apps add theirs in `ready()`.
ON_ACTIVE_SET: list[Callable[[Person, datetime], None]] = []


def add_person(*, tenant: str, handle: str, role: str | None = None, email: str | None = None, now: datetime) -> Person:
    """Make the tenant and the person if they are new, and set what is given. It checks no rights: operators call it."""
    identity = parse(Identity, {"tenant": tenant, "handle": handle, "role": role, "email": email})
    with writing():
        lock("tenant", identity.tenant)
        tenant_id = Tenant.objects.get_or_create(slug=identity.tenant)[0].id
        person = _lock_or_make(tenant_id, identity.handle, now)
        if not person.is_active:
            raise Conflict(f"{handle} has been deactivated. An admin can activate them again.", code="deactivated")
        if identity.email:
            _set_email(person, identity.email)
        _set_role(person, identity.role or person.role, now)
        with watched(person, now):
            person.save()
        if identity.email:
            _vouch_for_email(person)
    return person


def visible_people(actor: Actor, named: str = "") -> QuerySet[Person]:
    actor.require_admin()
    fitting = Q(handle__icontains=named) | Q(email__icontains=named)
    return Person.objects.filter(fitting, tenant_id=actor.tenant_id).prefetch_related("groups__team")


def get_person(actor: Actor, handle: str) -> Person:
    return or_not_found(visible_people(actor).filter(handle=parse(Handle, {"handle": handle}).handle).first(), "person")


def visible_teams(actor: Actor) -> QuerySet[Team]:
    if not actor.is_reviewer:
        raise Forbidden("Only a reviewer or an admin can list the groups.")
    return Team.objects.filter(tenant_id=actor.tenant_id).order_by("label")


def group_names(person: Person) -> list[str]:
    return [] if person._state.adding else sorted(group.team.label for group in person.groups.all())


def put_person(*, actor: Actor, handle: str, change: PersonChange, now: datetime) -> Person:
    """Make or change someone. Giving a guest a role makes them a full member of the tenant."""
    actor.require_admin()
    actor.require_all_purposes()
    with writing():
        teams = existing_teams(actor.tenant_id, change.groups or [], field="groups")
        person = _lock_or_make(actor.tenant_id, parse(Handle, {"handle": handle}).handle, now)
        if change.active is False or change.role not in (None, Role.ADMIN):
            refuse_last_admin(person)
        if change.email and change.email != person.email:
            if not person._state.adding:
                actor.require_unlimited("give someone a new email address")
            _set_email(person, change.email)
        if change.role:
            _set_role(person, change.role, now)
        if change.active is not None and change.active != person.is_active:
            person.is_active = change.active
            for tell in ON_ACTIVE_SET:
                tell(person, now)
        with watched(person, now):
            person.save()
            if change.groups is not None:
                person.groups.set(teams)
        if change.email and not actor.expires_at:
            _vouch_for_email(person)
        if change.active is False:
            end_access(person, now)
    return person


def set_rights(*, person: Person, role: str | None, groups: Collection[str] | None, now: datetime) -> None:
    """Give a locked person the role, and those of the groups that exist. The only admin stays an admin."""
    if role and role != person.role and not _is_last_admin(person):
        _set_role(person, role, now)
    with watched(person, now):
        person.save(update_fields=["role", "guest"])
        if groups is not None:
            person.groups.set(
                [team for team in Team.objects.filter(tenant_id=person.tenant_id) if team.label in groups]
            )


def _lock_or_make(tenant_id: UUID, handle: str, now: datetime) -> Person:
    lock("keys", tenant_id)
    person = lock_handle(tenant_id, handle)
    if person is None:
        person = Person(tenant_id=tenant_id, handle=handle, created_at=now)
        person.set_unusable_password()
    return person


def refuse_last_admin(person: Person) -> None:
    if _is_last_admin(person):
        raise Conflict("This is the only admin. Make someone else an admin first.", code="last_admin")


def _is_last_admin(person: Person) -> bool:
    admins = Person.objects.filter(tenant_id=person.tenant_id, role=Role.ADMIN, is_active=True)
    return person.role == Role.ADMIN and person.is_active and not admins.exclude(id=person.id).exists()


def _set_role(person: Person, role: str, now: datetime) -> None:
    if person.role == Role.ADMIN and role != Role.ADMIN:
        end_keys(person.tenant_id, organisation_keys_of(person), now)
    person.role = role
    person.guest = False


def end_access(person: Person, now: datetime) -> None:
    """End a person's sign-ins, links and keys, the keys that they made, and all that is tied to `sign_in_epoch`."""
    end_keys(person.tenant_id, Key.objects.filter(Q(person=person) | Q(made_by=person)), now)
    SignInLink.objects.filter(person=person).delete()
    Person.objects.filter(id=person.id).update(sign_in_epoch=F("sign_in_epoch") + 1)


def _set_email(person: Person, email: str) -> None:
    lock("email", email)
    if Person.objects.filter(email=email).exclude(id=person.id).exists():
        raise Invalid("email: Someone else already signs in with this address.", field="email")
    # allauth keeps its own copy, through which the former address would still sign in.
    EmailAddress.objects.filter(user_id=person.id).exclude(email=email).delete()
    person.email = email


def _vouch_for_email(person: Person) -> None:
    """Note that an admin, the operator or the provider gave the address. A person can type anyone's as their own."""
    EmailAddress.objects.update_or_create({"verified": True, "primary": True}, user=person, email=person.email)


def has_vouched_email(person: Person) -> bool:
    return EmailAddress.objects.filter(user=person, email=person.email, verified=True).exists()


def set_own_email(*, actor: Actor, email: str, now: datetime) -> None:
    if not actor.in_person:
        raise Forbidden("Only someone who signed in themselves can change their email address.", field="email")
    actor.require_unlimited("change the email address")
    with writing():
        person = lock_person(actor)
        _set_email(person, email)
        with watched(person, now):
            person.save(update_fields=["email"])


def teams_named(tenant_id: UUID, labels: Iterable[str]) -> list[Team]:
    """Return the tenant's groups with these names, making those that are new."""
    return [
        Team.objects.get_or_create(tenant_id=tenant_id, label=label, defaults={"name": uuid.uuid4().hex})[0]
        for label in sorted(labels)
    ]


def existing_teams(tenant_id: UUID, labels: Collection[str], *, field: str) -> list[Team]:
    """Return the tenant's groups with these names, and refuse a name that none has."""
    teams = list(Team.objects.filter(tenant_id=tenant_id, label__in=labels))
    if missing := sorted(set(labels) - {team.label for team in teams}):
        detail = f"{field}: There is no group called “{missing[0]}”. Check its spelling, or have an admin add it."
        raise Invalid(detail, field=field)
    return teams


def add_team(*, actor: Actor, new: NewGroup) -> Team:
    """Make a group, unless it exists."""
    actor.require_admin()
    actor.require_all_purposes()
    with writing():
        return teams_named(actor.tenant_id, [new.name])[0]

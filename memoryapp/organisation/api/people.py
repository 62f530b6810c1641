from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from accounts import links, models, people
from accounts.inputs import NewGroup, PersonChange
from memoryapp.api.routing import Call, Download, Listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate
from memoryapp.controls import settings
from memoryapp.controls.settings import MeChange
from memoryapp.exports import handover
from memoryapp.exports.handover import EncryptedExport, NewDownloadLink
from memoryapp.organisation import sign_ins
from memoryapp.organisation.inputs import PeopleFilter

route = router("people")


class Person(TypedDict):
    """`id` is the `person_id` of webhook messages."""

    id: UUID
    handle: str
    role: str
    guest: bool
    active: bool
    groups: list[str]
    email: str | None
    created_at: datetime


class Me(Person):
    """The caller's person. `role` is the one that this key has."""

    timezone: str
    recall_paused: bool
    capture_paused: bool


class SavedPerson(Person):
    """`sign_in_url` is a one-time link, given only for someone whom this request made."""

    sign_in_url: str | None


class SignInLink(TypedDict):
    """`url` is shown once: a replay has null."""

    url: str | None
    expires_at: datetime


class FactorsReset(TypedDict):
    """`removed` is false if they had none."""

    removed: bool


class SentLink(TypedDict):
    """The link itself is only in the email."""

    expires_at: datetime


class Group(TypedDict):
    name: str


def _person(person: models.Person) -> Person:
    return shaped(
        Person, person, active=person.is_active, groups=people.group_names(person), email=person.email or None
    )


def _me(call: Call, person: models.Person) -> Me:
    return shaped(Me, person, **{**_person(person), "role": call.actor.role})


@route("GET", "/me")
def get_me(call: Call) -> Me:
    """The person that this key acts for."""
    return _me(call, call.actor.require_owner())


@route("PATCH", "/me")
def change_me(call: Call, body: MeChange) -> Me:
    """Pause or resume recall and capture for all purposes, or set the time zone or email."""
    return _me(call, settings.change_me(actor=call.actor, change=body, now=call.now))


@route("GET", "/people")
def list_people(call: Call, query: PeopleFilter) -> Listing[Person]:
    """The tenant's people. Admins only."""
    return listing_of(call, paginate(people.visible_people(call.actor, query.q), query, ("handle",)), _person)


@route("GET", "/people/{handle}")
def get_person(call: Call, handle: str) -> Person:
    """One person. Admins only."""
    return _person(people.get_person(call.actor, handle))


@route("PUT", "/people/{handle}")
def put_person(call: Call, handle: str, body: PersonChange) -> SavedPerson:
    """Make a person or change the fields given. Admins only.

    `active: false` ends their sign-ins and keys. That, or an admin's demotion, also ends the app and source keys
    that they made: see `made_by` in GET /keys, and hand those over first.
    """
    person = sign_ins.change_person(actor=call.actor, handle=handle, change=body, now=call.now)
    link = links.welcome_link(person=person, now=call.now)
    return {**_person(person), "sign_in_url": link.url if link else None}


@route("POST", "/people/{handle}/sign-in-link", 201)
def make_sign_in_link(call: Call, handle: str) -> SignInLink:
    """Make a one-time link for someone who is locked out. It is noted in their activity log. Admins only."""
    return shaped(SignInLink, sign_ins.new_link(actor=call.actor, handle=handle, now=call.now))


@route("POST", "/people/{handle}/reset-second-factors")
def reset_second_factors(call: Call, handle: str) -> FactorsReset:
    """Remove someone else's authenticator app, passkeys and recovery codes. It is noted in their activity log.

    Admins only.
    """
    return {"removed": sign_ins.reset_second_factors(actor=call.actor, handle=handle, now=call.now)}


@route("POST", "/people/{handle}/download-link", 201)
def email_download_link(call: Call, handle: str, body: NewDownloadLink) -> SentLink:
    """Email someone a one-time link to all their data. It is noted in their activity log. Admins only."""
    return shaped(SentLink, handover.email_download_link(actor=call.actor, handle=handle, new=body, now=call.now))


@route("GET", "/people/{handle}/encrypted-export")
def encrypted_export(call: Call, handle: str, query: EncryptedExport) -> Download:
    """Download all of someone's data as JSON, encrypted to their age key. It is noted in their activity log.

    Admins only.
    """
    return handover.encrypted_export(actor=call.actor, handle=handle, request=query, now=call.now).response()


@route("GET", "/groups")
def list_groups(call: Call, query: Paging) -> Listing[Group]:
    """The tenant's groups. Reviewers and admins only."""
    page = paginate(people.visible_teams(call.actor), query, ("label",))
    return listing_of(call, page, lambda team: Group(name=team.label))


@route("POST", "/groups")
def add_group(call: Call, body: NewGroup) -> Group:
    """Make a group, unless it exists. Only then can people, records and grants name it. Admins only."""
    return Group(name=people.add_team(actor=call.actor, new=body).label)

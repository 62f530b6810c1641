"""Reads for an application that names a person in the request itself, or gives only a record's id."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound
from accounts.keys import person_behind
from accounts.models import Key, Person
from memoryapp.access.browsing import open_to_recall
from memoryapp.access.records import readable, within_purposes
from memoryapp.access.usable import About, usable
from memoryapp.changes import related_turns
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Record, Revision


def require_app(actor: Actor) -> Key:
    if actor.via != "app" or actor.key is None:
        raise Forbidden("This takes an app key, which an admin can make.")
    return actor.key


def acting_for(app: Actor, handle: str) -> Actor:
    return replace(app, person=person_behind(require_app(app), handle))


def _personal(app: Actor) -> QuerySet[Record]:
    require_app(app)
    records = Record.objects.filter(within_purposes(app), tenant_id=app.tenant_id, owner__is_active=True)
    return records.exclude(status=Status.ERASED)


def owners_of(app: Actor, ids: Collection[UUID]) -> dict[UUID, Actor]:
    """Map each memory to the application acting for its owner. Shared records and turns are not found."""
    found = _personal(app).filter(id__in=in_ids(ids)).exclude(kind=Kind.MESSAGE).select_related("owner")
    actors = {record.id: replace(app, person=record.owner) for record in found}
    if len(actors) != len(set(ids)):
        raise NotFound("record")
    return actors


def people_with_records(app: Actor, purpose: str) -> QuerySet[Person]:
    theirs = _personal(app).filter(purpose=purpose, owner_id=OuterRef("id"))
    return Person.objects.filter(Exists(theirs), tenant_id=app.tenant_id).order_by("handle")


def own_records(actor: Actor, *conditions: Q) -> QuerySet[Record]:
    return readable(actor).filter(*conditions, owner_id=actor.require_person().id)


def for_a_model(actor: Actor, now: datetime, *conditions: Q, request: About | None = None) -> list[Record]:
    """Return the person's own memories that a recall could give, newest first."""
    records = open_to_recall(own_records(actor, *conditions))
    return usable(actor, list(records.order_by("-head__said_at", "-position")), now, request)


def turns_copied_by(actor: Actor, ids: Collection[UUID]) -> list[UUID]:
    """Return the turns that these memories first copied word for word, and the replies to those turns."""
    copies = Revision.objects.filter(record_id__in=in_ids(ids), version=1, origin=Origin.PERSON, quote=F("text"))
    turns = related_turns.sources(set(copies.values_list("record_id", flat=True)))
    return list(own_records(actor, Q(id__in=in_ids(turns))).values_list("id", flat=True))

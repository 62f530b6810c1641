"""How an admin gets someone back in. Each way could open that person's memory, so they are told of it."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from accounts import factors, links, people
from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import PersonChange
from accounts.locks import writing
from accounts.models import Person
from memoryapp.activity import log as activity
from memoryapp.models import Receipt


def new_link(*, actor: Actor, handle: str, now: datetime) -> links.Link:
    person = people.get_person(actor, handle)
    actor.require_unlimited("make a sign-in link")
    if not person.is_active:
        raise Conflict(f"{handle} has been deactivated. Make them active first.", code="deactivated")
    if person.guest:
        raise Conflict(f"{handle} is an application's guest. Give them a role first.")
    with writing():
        activity.log(actor, "link.made", activity.AllOf(person.id), now)
        return links.sign_in_link(person=person, now=now)


def reset_second_factors(*, actor: Actor, handle: str, now: datetime) -> bool:
    """Remove someone else's second factors, and say whether they had any."""
    person = people.get_person(actor, handle)
    actor.require_unlimited("reset someone's second factors")
    if person.id == actor.person_id:
        raise Conflict("Remove your own under Settings, or ask another admin.")
    return remove_second_factors(actor=actor, person=person, now=now)


def remove_second_factors(*, actor: Actor, person: Person, now: datetime) -> bool:
    """Remove them, and tell the person. It checks no rights: operators call it."""
    with writing():
        if had_some := factors.remove_factors(person, now):
            activity.log(actor, "factors.reset", activity.AllOf(person.id), now)
    return had_some


def change_person(*, actor: Actor, handle: str, change: PersonChange, now: datetime) -> Person:
    with writing():
        before = people.visible_people(actor).filter(handle=handle).first()
        person = people.put_person(actor=actor, handle=handle, change=change, now=now)
        if before and before.email != person.email:
            activity.log(actor, "email.changed", activity.AllOf(person.id), now)
    return person


def with_deletions(found: QuerySet[Person]) -> QuerySet[Person]:
    """Mark as `leaving` those whose deletion waits for a hold to be lifted."""
    waiting = Receipt.objects.filter(owner=OuterRef("id"), owner__is_active=False, target="identity", finished_at=None)
    return found.annotate(leaving=Exists(waiting))

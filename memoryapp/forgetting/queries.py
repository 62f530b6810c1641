"""What may be cleared or erased and what that would reach; receipts and holds."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.models import Person
from memoryapp.access.records import UNREVIEWED, within_purposes
from memoryapp.common.choices import Status
from memoryapp.common.sql import given_filters
from memoryapp.models import Hold, Receipt, Record, Scope, Slice
from memoryapp.scopes.queries import get_scope
from memoryapp.slices.waiting import wait_for_receipt


def known_owner(actor: Actor, purpose: str | None) -> Person:
    """Return the person whose memory for a purpose, or with None for every purpose, is to go."""
    person = actor.require_owner()
    if actor.is_unknown:
        raise NotFound("person")
    if purpose is None:
        actor.require_all_purposes()
    else:
        get_scope(actor, purpose)
    return person


def all_of(person: Person, purpose: str | None) -> QuerySet[Record]:
    """Return their own records, and what they proposed for the shared scope that was never approved."""
    own = Q(given_filters(purpose=purpose), owner=person)
    return Record.objects.filter(own | Q(id__in=unapproved(person, purpose).values("id"))).exclude(status=Status.ERASED)


def unapproved(person: Person, purpose: str | None) -> QuerySet[Record]:
    shared = Scope.objects.filter(given_filters(purpose=purpose), tenant_id=person.tenant_id, owner=None)
    waiting = Q(status__in=UNREVIEWED) | Q(status=Status.CLEARED, cleared_from__in=UNREVIEWED)
    return Record.objects.filter(waiting, scope__in=shared, head__editor=person)


def covers(hold: Hold, scope: Scope) -> bool:
    return hold.owner_id in (None, scope.owner_id) and hold.purpose in (None, scope.purpose)


def holds_on(tenant_id: UUID, scopes: Iterable[Scope]) -> list[Hold]:
    holds = Hold.objects.filter(tenant_id=tenant_id).order_by("created_at")
    return [hold for hold in holds if any(covers(hold, scope) for scope in scopes)]


def holds_on_person(person: Person) -> list[Hold]:
    """Return the holds that keep a person from being deleted: those on them, and those over their words."""
    with_words = Record.objects.filter(owner=person, head__isnull=False).values("purpose")
    theirs = Q(owner=person) | Q(owner=None, purpose__in=with_words)
    return list(Hold.objects.filter(theirs, tenant_id=person.tenant_id).order_by("created_at"))


def visible_holds(actor: Actor) -> QuerySet[Hold]:
    """Return the holds that cover the person or, for an admin, all of the tenant's."""
    person = actor.require_owner()
    holds = Hold.objects.filter(tenant_id=actor.tenant_id).select_related("owner")
    if actor.purposes is not None:
        holds = holds.filter(Q(purpose=None) | within_purposes(actor))
    theirs = Q(owner_id=person.id) | Q(
        owner=None, purpose__in=Scope.objects.filter(owner_id=person.id).values("purpose")
    )
    return holds if actor.is_admin else holds.filter(theirs)


def holds_over(actor: Actor, person: Person) -> QuerySet[Hold]:
    return visible_holds(actor).filter(Q(owner=None) | Q(owner=person))


def visible_receipts(actor: Actor) -> QuerySet[Receipt]:
    """Return receipts of the person's memory or doing. An admin also sees shared and deleted people's."""
    actor.refuse_agent()
    actor.require_party()
    whose = Q(key_id=actor.key_id) if actor.is_source else Q(owner_id=actor.person_id) | Q(person_id=actor.person_id)
    if actor.is_admin:
        whose |= Q(owner=None)
    whose &= ~Q(Exists(Slice.objects.filter(receipt=OuterRef("id"))))
    return Receipt.objects.filter(whose, within_purposes(actor), tenant_id=actor.tenant_id)


def get_receipt(actor: Actor, receipt_id: UUID) -> Receipt:
    wait_for_receipt(receipt_id)
    receipt = visible_receipts(actor).filter(id=receipt_id).first()
    if receipt is None:
        raise NotFound("receipt")
    return receipt

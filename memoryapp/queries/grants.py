"""Which grants stand, and what they open."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import F, Prefetch, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.models import Person, Role, Team
from memoryapp.models import Context, Grant, GrantGroup, GrantPerson
from memoryapp.models.base import among
from memoryapp.queries.access import within_purposes
from memoryapp.queries.paging import Page, exactly, paginate
from memoryapp.rules.grants import GrantFilter


@dataclass(frozen=True)
class Grantees:
    handles: list[str]
    groups: list[str]


def other_staff(actor: Actor) -> QuerySet[Person]:
    """The only people whom a grant can name, and so the only ones that naming a handle can reveal."""
    staff = Person.objects.filter(tenant_id=actor.tenant_id, role__in=(Role.STAFF, Role.ADMIN), is_active=True)
    return staff.exclude(id=actor.require_owner().id)


def grantees(actor: Actor) -> Grantees:
    """The staff, and the groups that hold some."""
    staff = other_staff(actor)
    teams = Team.objects.filter(tenant_id=actor.tenant_id, user__in=staff)
    return Grantees(sorted(staff.values_list("handle", flat=True)), sorted({team.label for team in teams}))


def _standing(actor: Actor, now: datetime) -> QuerySet[Grant]:
    """Not expired, its key not revoked, and neither party deactivated since. It never expires later than its key."""
    to_people = GrantPerson.objects.filter(epoch=F("user__sign_in_epoch")).values("content_object_id")
    return Grant.objects.filter(
        Q(id__in=to_people) | Q(id__in=GrantGroup.objects.values("content_object_id")),
        owner__tenant_id=actor.tenant_id,
        owner_epoch=F("owner__sign_in_epoch"),
        key__revoked_at=None,
        expires_at__gt=now,
    )


def _held_by(actor: Actor) -> Q:
    """guardian's direct tables are read, as its own check would let a superuser through."""
    if not actor.is_staff:
        return Q(id__in=[])
    people = GrantPerson.objects.filter(user__id=actor.require_person().id)
    groups = GrantGroup.objects.filter(group__user__id=actor.require_person().id)
    return Q(id__in=people.values("content_object_id")) | Q(id__in=groups.values("content_object_id"))


def visible_grants(actor: Actor, now: datetime) -> QuerySet[Grant]:
    """The standing grants that the person gave and, for staff, those that they hold."""
    grants = _standing(actor, now).filter(Q(owner_id=actor.require_owner().id) | _held_by(actor))
    if actor.purposes is not None:
        grants = grants.filter(within_purposes(actor) | Q(purposes=sorted(actor.purposes)))
    return grants.select_related("owner").prefetch_related(
        Prefetch("people", GrantPerson.objects.select_related("user")),
        Prefetch("groups", GrantGroup.objects.select_related("group__team")),
    )


def list_grants(actor: Actor, filters: GrantFilter, now: datetime) -> Page[Grant]:
    grants = visible_grants(actor, now).filter(exactly(purpose=filters.purpose))
    if filters.received is not None:
        given = Q(owner_id=actor.person_id)
        grants = grants.filter(~given if filters.received else given)
    return paginate(grants, filters)


def get_grant(actor: Actor, grant_id: UUID, now: datetime) -> Grant:
    grant = visible_grants(actor, now).filter(id=grant_id).first()
    if grant is None:
        raise NotFound("grant")
    return grant


def granted_contexts(actor: Actor, contexts: Sequence[Context], now: datetime) -> frozenset[UUID]:
    """Those of other people's contexts that a grant opens to the actor, in one query."""
    owners = {each.owner_id for each in contexts if each.owner_id and each.owner_id != actor.person_id}
    if not owners:
        return frozenset()
    held: dict[UUID | None, list[Grant]] = defaultdict(list)
    for grant in _standing(actor, now).filter(_held_by(actor), owner_id__in=among(owners)):
        held[grant.owner_id].append(grant)
    return frozenset(each.id for each in contexts if any(_covers(grant, each) for grant in held[each.owner_id]))


def _covers(grant: Grant, context: Context) -> bool:
    return (
        grant.context_id in (None, context.id)
        and grant.conversation in (None, context.conversation)
        and grant.purpose in (None, context.purpose)
        and (grant.purposes is None or context.purpose in grant.purposes)
    )

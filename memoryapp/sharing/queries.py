"""Reading grants, and the people and groups that one can name."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Prefetch, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from accounts.models import Person, Role, Team
from memoryapp.access.contexts import active_grants, held_by
from memoryapp.access.records import within_purposes
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters
from memoryapp.models import Grant, GrantGroup, GrantPerson
from memoryapp.sharing.inputs import GrantFilter


@dataclass(frozen=True)
class Grantees:
    handles: list[str]
    groups: list[str]


def other_staff(actor: Actor) -> QuerySet[Person]:
    """Return the people whom a grant can name. Naming a handle reveals nobody else."""
    staff = Person.objects.filter(tenant_id=actor.tenant_id, role__in=(Role.STAFF, Role.ADMIN), is_active=True)
    return staff.exclude(id=actor.require_owner().id)


def grantees(actor: Actor) -> Grantees:
    """Return the staff, and the groups that have a staff member."""
    staff = other_staff(actor)
    teams = Team.objects.filter(tenant_id=actor.tenant_id, user__in=staff)
    return Grantees(sorted(staff.values_list("handle", flat=True)), sorted({team.label for team in teams}))


def visible_grants(actor: Actor, now: datetime) -> QuerySet[Grant]:
    """Return the active grants that the person gave and, for staff, those that they hold."""
    grants = active_grants(actor, now).filter(Q(owner_id=actor.require_owner().id) | held_by(actor))
    if actor.purposes is not None:
        grants = grants.filter(within_purposes(actor) | Q(purposes=sorted(actor.purposes)))
    return grants.select_related("owner").prefetch_related(
        Prefetch("people", GrantPerson.objects.select_related("user")),
        Prefetch("groups", GrantGroup.objects.select_related("group__team")),
    )


def list_grants(actor: Actor, filters: GrantFilter, now: datetime) -> Page[Grant]:
    grants = visible_grants(actor, now).filter(given_filters(purpose=filters.purpose))
    if filters.received is not None:
        given = Q(owner_id=actor.person_id)
        grants = grants.filter(~given if filters.received else given)
    return paginate(grants, filters)


def get_grant(actor: Actor, grant_id: UUID, now: datetime) -> Grant:
    return or_not_found(visible_grants(actor, now).filter(id=grant_id).first(), "grant")

"""Who may see which contexts, and which of them a grant opens."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from memoryapp.access.records import within_purposes
from memoryapp.common.sql import in_ids
from memoryapp.models import Context, Grant, GrantGroup, GrantPerson, Scope
from memoryapp.slices.waiting import wait_to_read


def own_contexts(actor: Actor) -> QuerySet[Context]:
    actor.require_party()
    wait_to_read(actor)
    whose = Q(owner=None, key_id=actor.key_id) if actor.is_source else Q(owner_id=actor.person_id)
    return Context.objects.filter(whose, within_purposes(actor), tenant_id=actor.tenant_id)


def visible_contexts(actor: Actor) -> QuerySet[Context]:
    actor.refuse_agent()
    if actor.is_staff:
        wait_to_read(actor)
        # Staff do not wait for another person's large change. That person's contexts are left out meanwhile.
        closed = Scope.objects.filter(closed_by__isnull=False, owner__isnull=False).values("owner_id")
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id).exclude(owner_id__in=closed)
    return own_contexts(actor)


def active_grants(actor: Actor, now: datetime) -> QuerySet[Grant]:
    """Return the grants that have not expired, and whose key and both of whose parties are still active."""
    to_people = GrantPerson.objects.filter(epoch=F("user__sign_in_epoch")).values("content_object_id")
    return Grant.objects.filter(
        Q(id__in=to_people) | Q(id__in=GrantGroup.objects.values("content_object_id")),
        owner__tenant_id=actor.tenant_id,
        owner_epoch=F("owner__sign_in_epoch"),
        key__revoked_at=None,
        expires_at__gt=now,
    )


def held_by(actor: Actor) -> Q:
    """Match the actor's grants, from guardian's own tables, as its check would let a superuser through."""
    if not actor.is_staff:
        return Q(id__in=[])
    people = GrantPerson.objects.filter(user__id=actor.require_person().id)
    groups = GrantGroup.objects.filter(group__user__id=actor.require_person().id)
    return Q(id__in=people.values("content_object_id")) | Q(id__in=groups.values("content_object_id"))


def granted_contexts(actor: Actor, contexts: Sequence[Context], now: datetime) -> frozenset[UUID]:
    """Return the ids of other people's contexts that a grant opens to the actor, in one query."""
    owners = {each.owner_id for each in contexts if each.owner_id and each.owner_id != actor.person_id}
    if not owners:
        return frozenset()
    held: dict[UUID | None, list[Grant]] = defaultdict(list)
    for grant in active_grants(actor, now).filter(held_by(actor), owner_id__in=in_ids(owners)):
        held[grant.owner_id].append(grant)
    return frozenset(each.id for each in contexts if any(_covers(grant, each) for grant in held[each.owner_id]))


def _covers(grant: Grant, context: Context) -> bool:
    return (
        grant.context_id in (None, context.id)
        and grant.conversation in (None, context.conversation)
        and grant.purpose in (None, context.purpose)
        and (grant.purposes is None or context.purpose in grant.purposes)
    )

"""Opening contexts to staff, and closing them again."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import Permission

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid, or_not_found
from accounts.locks import lock_person, writing
from accounts.models import Person, Team
from accounts.people import existing_teams
from memoryapp.access.contexts import visible_contexts
from memoryapp.activity import log as activity
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import GrantRevoked
from memoryapp.models import Grant, GrantGroup, GrantPerson
from memoryapp.sharing import overlap
from memoryapp.sharing.inputs import DEFAULT_LIFE, NewGrant
from memoryapp.sharing.queries import get_grant, other_staff, visible_grants


def create_grant(*, actor: Actor, new: NewGrant, now: datetime) -> Grant:
    """Open contexts to staff. The grant has no more purposes or time than the key that made it, and ends with it."""
    actor.require_owner()
    new.check()
    if new.expires_at and new.expires_at <= now:
        raise Invalid("expires_at: This time has already passed.", field="expires_at")
    with writing():
        owner = lock_person(actor)
        purpose = _purpose(actor, new)
        holder = _holder(actor, new)
        grant = Grant.objects.create(
            owner=owner,
            owner_epoch=owner.sign_in_epoch,
            context_id=new.context,
            conversation=new.conversation,
            purpose=purpose,
            purposes=None if purpose or actor.purposes is None else sorted(actor.purposes),
            key=actor.key,
            created_at=now,
            expires_at=min(filter(None, [new.expires_at or now + DEFAULT_LIFE, actor.expires_at])),
        )
        permission = Permission.objects.get(content_type__app_label="memoryapp", codename="view_grant")
        if isinstance(holder, Person):
            GrantPerson.objects.create(
                content_object=grant, permission=permission, user=holder, epoch=holder.sign_in_epoch
            )
        else:
            GrantGroup.objects.create(content_object=grant, permission=permission, group=holder)
        activity.log(actor, "grant.made", grant, now, subject=grant.id, holder=holder)
    return grant


def _purpose(actor: Actor, new: NewGrant) -> str | None:
    """Return the purpose that the grant is limited to, if there is just one."""
    if new.context:
        context = or_not_found(visible_contexts(actor).filter(id=new.context).first(), "context")
        if context.owner_id != actor.person_id:
            raise Forbidden("Only the person whose context it is can open it.", field="context")
        return context.purpose
    if new.purpose:
        return actor.purpose(new.purpose)
    return min(actor.purposes) if actor.purposes and len(actor.purposes) == 1 else None


def _holder(actor: Actor, new: NewGrant) -> Person | Team:
    if new.handle:
        if person := other_staff(actor).filter(handle=new.handle).first():
            return person
        raise Invalid("handle: No other staff member has this handle.", field="handle")
    return existing_teams(actor.tenant_id, [str(new.group)], field="group")[0]


@dataclass(frozen=True)
class Revoked:
    """`still_shared` are the grants through which its holder can still read some of the same contexts."""

    holder: Person | Team
    still_shared: list[Grant]


def revoke_grant(*, actor: Actor, grant_id: UUID, now: datetime) -> Revoked:
    """End a grant, with any other that gives the same holder just the same."""
    actor.require_owner()
    with writing():
        lock_person(actor)
        grant = get_grant(actor, grant_id, now)
        if grant.owner_id != actor.person_id:
            raise Forbidden("Only the person who gave a grant can revoke it.")
        holder = grant.holder
        given = visible_grants(actor, now).filter(owner_id=actor.person_id).select_related("context")
        same, overlapping = overlap.compare(grant, given.order_by("created_at"))
        for ended in same:
            activity.log(actor, "grant.revoked", ended, now, subject=ended.id, holder=holder)
            ledger.note(now, GrantRevoked(tenant=actor.tenant_id, grant=ended.id))
            ended.delete()
    return Revoked(holder, overlapping)

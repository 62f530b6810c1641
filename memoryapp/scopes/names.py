"""Who may see the name of a purpose. What a person calls their own memory can say as much as its words."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When

from accounts.actor import Actor
from memoryapp.access.records import readable, within_purposes
from memoryapp.common.sql import in_ids
from memoryapp.models import Purpose, Scope

# Stands for a name that the reader may not see. No purpose can be called this.
PRIVATE = "(private)"


def known_purposes(actor: Actor) -> QuerySet[Purpose]:
    """Return the organisation's purposes, the person's own, and any in which they can read a shared record."""
    actor.require_party()
    own = Scope.objects.filter(owner__isnull=False, owner_id=actor.person_id).values("settings_id")
    filled = Scope.objects.filter(tenant_id=actor.tenant_id, owner=None, size__gt=0).values("settings_id")
    shared = Exists(readable(actor).filter(scope__owner=None, scope__purpose=OuterRef("slug")))
    known = Q(private=False) | Q(id__in=own) | (Q(id__in=filled) & Q(shared))
    return Purpose.objects.filter(known, within_purposes(actor, "slug"), tenant_id=actor.tenant_id)


def is_known(actor: Actor, purpose: str) -> bool:
    return known_purposes(actor).filter(slug=purpose).exists()


def shown_purpose(actor: Actor, field: str) -> Case:
    """Build the expression for the purpose's name in `field`, or for `PRIVATE` where the actor may not see it."""
    known = Q(**{f"{field}__in": known_purposes(actor).values("slug")})
    return Case(When(known, then=F(field)), default=Value(PRIVATE))


def set_up(purpose: Purpose) -> None:
    """Make a purpose the organisation's, so that everyone sees its name."""
    if purpose.private:
        purpose.private = False
        purpose.save(update_fields=["private"])


def drop_unused(purpose_ids: Collection[UUID]) -> None:
    """Delete those of these purposes that are private and that nobody has, so that no name outlasts its maker."""
    used = Scope.objects.filter(Q(owner__isnull=False) | Q(written__gt=0), settings=OuterRef("id"))
    Purpose.objects.filter(~Exists(used), id__in=in_ids(purpose_ids), private=True).delete()

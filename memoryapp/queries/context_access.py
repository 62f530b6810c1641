"""Who may see which contexts."""

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from memoryapp.models import Context
from memoryapp.queries.access import within_purposes


def own_contexts(actor: Actor) -> QuerySet[Context]:
    actor.require_party()
    whose = Q(owner=None, key_id=actor.key_id) if actor.is_source else Q(owner_id=actor.person_id)
    return Context.objects.filter(whose, within_purposes(actor), tenant_id=actor.tenant_id)


def visible_contexts(actor: Actor) -> QuerySet[Context]:
    actor.refuse_agent()
    if actor.is_staff:
        return Context.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id)
    return own_contexts(actor)

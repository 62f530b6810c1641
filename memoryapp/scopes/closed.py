"""What staff are shown of a context that no grant opens to them: none of the names that its owner chose."""

import copy
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from memoryapp.access.contexts import active_grants, granted_contexts, held_by
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.models import Context
from memoryapp.scopes.names import PRIVATE, is_known, known_purposes


def without_names(actor: Actor, contexts: Sequence[Context]) -> dict[UUID, Context]:
    """Copy contexts, less their conversation, a personal key and a private purpose. Never save a copy."""
    known = set(known_purposes(actor).values_list("slug", flat=True)) if contexts else set()
    copies = {context.id: copy.copy(context) for context in contexts}
    for closed in copies.values():
        closed.conversation = None
        if Context.key.is_cached(closed) and closed.key and closed.key.person_id:
            closed.key = None
        if closed.purpose not in known:
            # A warning can name the purpose.
            closed.purpose, closed.warnings = PRIVATE, []
    return copies


def with_names(
    actor: Actor, contexts: QuerySet[Context], now: datetime, *, purpose: str | None, conversation: str | None
) -> QuerySet[Context]:
    """Filter contexts by these names. One that the actor is not shown matches nothing, so no guess is confirmed."""
    contexts = contexts.filter(given_filters(purpose=purpose, conversation=conversation))
    if not actor.is_staff or not (conversation or (purpose and not is_known(actor, purpose))):
        return contexts
    givers = active_grants(actor, now).filter(held_by(actor)).values("owner_id")
    theirs = contexts.filter(owner_id__in=givers).only("owner_id", "purpose", "conversation")
    granted = granted_contexts(actor, list(theirs), now)
    return contexts.filter(Q(owner=None) | Q(owner_id=actor.person_id) | Q(id__in=in_ids(granted)))

"""Keeping from an embeddings endpoint the words that Wellkept will not keep itself."""

from contextlib import AbstractContextManager
from uuid import UUID

from accounts.actor import Actor
from memoryapp.models import Context
from memoryapp.scopes.guards import is_private
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder


def discreetly(
    actor: Actor,
    purpose: str | None,
    conversation: str | None = None,
    context_id: UUID | None = None,
    *,
    captures: bool = True,
) -> AbstractContextManager[None]:
    """Bar the endpoint for a block, in a private conversation or if a pause would refuse what the block `captures`."""
    if not embedder.is_remote():
        return embedder.barred(False)
    pair = find_scopes(actor.tenant_id, actor.person, actor.purpose(purpose))
    context = Context.objects.filter(id=context_id, owner=actor.person).first() if context_id else None
    from_private_chat = context is not None and (context.forgotten or is_private(pair.own, context.conversation))
    return embedder.barred(
        (captures and pair.capture_paused) or from_private_chat or is_private(pair.own, conversation)
    )

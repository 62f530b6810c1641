"""Keeping a conversation out of memory."""

from datetime import datetime

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.models import PrivateConversation, Receipt
from memoryapp.operations import audit
from memoryapp.operations.destruction import destroy
from memoryapp.operations.erasing import new_receipt
from memoryapp.operations.locking import locked
from memoryapp.queries.conversations import digest
from memoryapp.rules.conversations import Remembering


def set_remembering(*, actor: Actor, conversation: str, change: Remembering, now: datetime) -> Receipt | None:
    """Erase all that came from the conversation and refuse more, or else remember it from now on."""
    actor.require_owner()
    with locked(actor, actor.purpose(change.purpose)) as place:
        scope = place.scope(shared=False)
        if change.remember:
            PrivateConversation.objects.filter(conversation=digest(scope, conversation)).delete()
            audit.log(actor, "conversation.remembered", scope, now)
            return None
        PrivateConversation.objects.get_or_create(conversation=digest(scope, conversation), scope=scope)
        from_it = Q(conversation=conversation) | Q(context__conversation=conversation)
        roots = {scope: list(scope.records.filter(from_it).values_list("id", flat=True))}
        theirs = Q(owner_id=scope.owner_id, purpose=scope.purpose, conversation=conversation)
        receipt = destroy(actor, new_receipt(actor, "conversation", roots, now), roots, whole=theirs)
        audit.log(actor, "conversation.private", scope, now, subject=receipt.id, count=receipt.erased)
    return receipt

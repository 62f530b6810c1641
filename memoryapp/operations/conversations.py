"""Keeping a conversation out of memory."""

from datetime import datetime

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.models import PrivateConversation, Receipt
from memoryapp.operations import audit, ledger
from memoryapp.operations.destruction import destroy
from memoryapp.operations.erasing import new_receipt
from memoryapp.operations.locking import locked
from memoryapp.queries.conversations import digest
from memoryapp.rules.conversations import Remembering
from memoryapp.rules.ledger import Barred


def set_remembering(*, actor: Actor, conversation: str, change: Remembering, now: datetime) -> Receipt | None:
    """Erase all that came from the conversation and refuse more, or else remember it from now on."""
    actor.require_owner()
    with locked(actor, actor.purpose(change.purpose)) as place:
        scope = place.scope(shared=False)
        name = digest(scope, conversation)
        if change.remember:
            PrivateConversation.objects.filter(conversation=name).delete()
            audit.log(actor, "conversation.remembered", scope, now)
            return None
        PrivateConversation.objects.get_or_create(conversation=name, scope=scope)
        from_it = Q(conversation=conversation) | Q(context__conversation=conversation)
        roots = {scope: list(scope.records.filter(from_it).values_list("id", flat=True))}
        theirs = Q(owner_id=scope.owner_id, purpose=scope.purpose, conversation=conversation)
        receipt = destroy(actor, new_receipt(actor, "conversation", roots, now), roots, whole=theirs)
        ledger.note(now, Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, conversations={name}))
        audit.log(actor, "conversation.private", scope, now, subject=receipt.id, count=receipt.erased)
    return receipt

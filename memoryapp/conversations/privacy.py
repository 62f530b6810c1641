"""Keeping a conversation out of memory."""

from datetime import datetime

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.activity import log as activity
from memoryapp.conversations.inputs import Remembering
from memoryapp.forgetting.destroy import destroy
from memoryapp.forgetting.erase import new_receipt
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred
from memoryapp.models import PrivateConversation, Receipt, Revision
from memoryapp.scopes.guards import conversation_digest
from memoryapp.scopes.locks import locked


def set_remembering(*, actor: Actor, conversation: str, change: Remembering, now: datetime) -> Receipt | None:
    """Erase all that came from the conversation and refuse more, or else remember it from now on."""
    actor.require_owner()
    with locked(actor, actor.purpose(change.purpose)) as pair:
        scope = pair.scope(shared=False)
        name = conversation_digest(scope, conversation)
        if change.remember:
            PrivateConversation.objects.filter(conversation=name).delete()
            activity.log(actor, "conversation.remembered", scope, now)
            return None
        PrivateConversation.objects.get_or_create(conversation=name, scope=scope)
        written = Revision.objects.filter(record__scope=scope, context__conversation=conversation)
        written.filter(version=None).delete()
        from_it = Q(conversation=conversation) | Q(context__conversation=conversation)
        from_it |= Q(id__in=written.values("record_id"))
        roots = {scope: list(scope.records.filter(from_it).values_list("id", flat=True))}
        theirs = Q(owner_id=scope.owner_id, purpose=scope.purpose, conversation=conversation)
        receipt = destroy(actor, new_receipt(actor, "conversation", roots, now), roots, entire=theirs)
        ledger.note(now, Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, conversations={name}))
        activity.log(actor, "conversation.private", scope, now, subject=receipt.id, count=receipt.erased)
    return receipt

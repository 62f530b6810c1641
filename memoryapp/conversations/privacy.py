"""Keeping a conversation out of memory."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from memoryapp.activity import log as activity
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of
from memoryapp.conversations.inputs import Remembering
from memoryapp.conversations.queries import private_conversations
from memoryapp.forgetting.destroy import Removal
from memoryapp.forgetting.erase import new_receipt
from memoryapp.forgetting.large_erasures import erase
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Unbarred
from memoryapp.models import PrivateConversation, Receipt, Revision, Scope
from memoryapp.scopes.guards import conversation_digest
from memoryapp.scopes.locks import locked


def set_remembering(*, actor: Actor, conversation: str, change: Remembering, now: datetime) -> Receipt | None:
    """Erase all that came from the conversation and refuse more, or else remember it from now on."""
    actor.require_owner()
    with locked(actor, actor.purpose(change.purpose)) as pair:
        scope = pair.scope(shared=False)
        if change.remember:
            _let_in(actor, scope, conversation_digest(scope, conversation), now)
            return None
        keep_out(scope, conversation, now)
        _written_from(scope, conversation).filter(version=None).delete()
        parts = {scope: _from(scope, conversation)}
        theirs = Q(owner_id=scope.owner_id, purpose=scope.purpose, conversation=conversation)
        receipt = erase(actor, new_receipt(actor, "conversation", parts, now), parts, entire=theirs)
        activity.log(actor, "conversation.private", scope, now, subject=receipt.id, count=receipt.erased)
    return receipt


def remember_again(*, actor: Actor, digest: UUID, now: datetime) -> None:
    """Remember a private conversation from now on, for someone who no longer knows its name."""
    found = or_not_found(private_conversations(actor).filter(conversation=digest).first(), "conversation")
    with locked(actor, found.scope.purpose) as pair:
        _let_in(actor, pair.scope(shared=False), digest, now)


def _let_in(actor: Actor, scope: Scope, digest: UUID, now: datetime) -> None:
    if PrivateConversation.objects.filter(conversation=digest).delete()[0]:
        ledger.note(now, Unbarred(tenant=scope.tenant_id, person=scope.owner_id, conversations={digest}))
    activity.log(actor, "conversation.remembered", scope, now)


def keep_out(scope: Scope, conversation: str, now: datetime) -> None:
    """Refuse whatever comes from the conversation from now on. Call it under the scope's lock."""
    name = conversation_digest(scope, conversation)
    PrivateConversation.objects.get_or_create(conversation=name, scope=scope, defaults={"since": now})
    ledger.note_named(scope, now)
    ledger.note(now, Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, conversations={name}))


def removal_of(scope: Scope, conversation: str) -> Removal:
    """Gather what came from a conversation. Replies elsewhere that drew on it lose those sentences."""
    return _from(scope, conversation).found(scope)


def _from(scope: Scope, conversation: str) -> Removal:
    from_it = Q(conversation=conversation) | Q(context__conversation=conversation)
    from_it |= Q(id__in=_written_from(scope, conversation).exclude(version=None).values("record_id"))
    return Removal(ids_of(scope.records.filter(from_it).exclude(status=Status.ERASED)), sought="replies")


def _written_from(scope: Scope, conversation: str) -> QuerySet[Revision]:
    return Revision.objects.filter(record__scope=scope, context__conversation=conversation)

"""Whether anything may be saved: the capture pause, and private conversations."""

from uuid import UUID

from accounts.errors import Conflict
from accounts.rows import Table, db_id
from accounts.tokens import keyed_digest
from memoryapp.models import PrivateConversation, Scope
from memoryapp.scopes.queries import ScopePair

_PRIVATE = Table(PrivateConversation)


def conversation_digest(scope: Scope, conversation: str, *more: object) -> UUID:
    return UUID(keyed_digest("conversation", repr([str(scope.id), conversation, *more]))[:32])


def is_private(scope: Scope | None, conversation: str | None) -> bool:
    if scope is None or conversation is None:
        return False
    return _PRIVATE.first("conversation = %s", db_id(conversation_digest(scope, conversation))) is not None


def refuse_if_capture_paused(pair: ScopePair) -> None:
    if pair.capture_paused:
        raise Conflict("Saving new memories is paused, so nothing was stored.", code="capture_paused")

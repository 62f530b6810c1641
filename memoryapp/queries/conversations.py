"""Reading conversations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Subquery

from accounts.actor import Actor
from accounts.tokens import keyed_digest
from memoryapp.models import Dependency, PrivateConversation, Record, Scope
from memoryapp.models.base import among
from memoryapp.queries.paging import Page, exactly, paginate
from memoryapp.queries.scopes import own_scopes
from memoryapp.rules.conversations import ConversationFilter
from memoryapp.rules.messages import Turn
from memoryapp.rules.sameness import plain
from memoryapp.rules.vocabulary import Kind, Status


def digest(scope: Scope, conversation: str, *more: object) -> UUID:
    return UUID(keyed_digest("conversation", repr([str(scope.id), conversation, *more]))[:32])


def content_digest(scope: Scope, conversation: str, turns: Sequence[Turn]) -> UUID:
    """How a message that is sent again is recognised."""
    return digest(scope, conversation, [(turn.role, plain(turn.text), turn.value) for turn in turns])


def is_private(scope: Scope | None, conversation: str | None) -> bool:
    if scope is None or conversation is None:
        return False
    return PrivateConversation.objects.filter(conversation=digest(scope, conversation)).exists()


def memories_drawn_from(turns: Iterable[UUID]) -> dict[UUID, set[UUID]]:
    """For each memory of which any version rests on some of these turns, which ones."""
    edges = Dependency.objects.filter(parent_id__in=among(turns), revision__version__isnull=False)
    edges = edges.exclude(record__kind__in=(Kind.MESSAGE, Kind.SUMMARY))
    sources = defaultdict(set)
    for record_id, turn_id in edges.values_list("record_id", "parent_id"):
        sources[record_id].add(turn_id)
    return sources


@dataclass(frozen=True)
class Conversation:
    purpose: str
    name: str
    turns: int
    last_at: datetime


def list_conversations(actor: Actor, filters: ConversationFilter, now: datetime) -> Page[Conversation]:
    """The person's own, the one with the newest turn first."""
    scopes = own_scopes(actor).filter(exactly(purpose=filters.purpose))
    turns = Record.objects.filter(kind=Kind.MESSAGE, blanked=False).exclude(status=Status.ERASED)
    fellows = turns.filter(scope=OuterRef("scope"), conversation=OuterRef("conversation"))
    last = turns.filter(scope__in=scopes).exclude(conversation=None)
    last = last.exclude(Exists(fellows.filter(position__gt=OuterRef("position"))))

    def described(rows: list[Record]) -> list[Conversation]:
        count = Subquery(fellows.values("conversation").annotate(total=Count("id")).values("total"))
        totals = dict(turns.filter(id__in=among(row.id for row in rows)).annotate(n=count).values_list("id", "n"))
        return [Conversation(row.purpose, row.conversation or "", totals[row.id], row.created_at) for row in rows]

    return paginate(last, filters).map(described)

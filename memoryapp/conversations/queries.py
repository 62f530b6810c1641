"""Reading conversations."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from accounts.actor import Actor
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.conversations.inputs import ConversationFilter
from memoryapp.models import Dependency, PrivateConversation, Record, Revision
from memoryapp.scopes.queries import own_scopes


def memories_drawn_from(turns: Iterable[UUID]) -> dict[UUID, set[UUID]]:
    """Return, for each memory of which any version rests on some of these turns, which ones."""
    edges = Dependency.objects.filter(parent_id__in=in_ids(turns), revision__version__isnull=False)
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
    last: Revision


def list_conversations(actor: Actor, filters: ConversationFilter, now: datetime) -> Page[Conversation]:
    """List the person's conversations, the one last spoken in first."""
    scopes = own_scopes(actor).filter(given_filters(purpose=filters.purpose))
    turns = Record.objects.filter(kind=Kind.MESSAGE, blanked=False).exclude(status=Status.ERASED)
    fellows = turns.filter(scope=OuterRef("scope"), conversation=OuterRef("conversation"))
    last = turns.filter(scope__in=scopes).exclude(conversation=None)
    last = last.exclude(Exists(fellows.filter(position__gt=OuterRef("position"))))

    def described(rows: list[Record]) -> list[Conversation]:
        count = Subquery(fellows.values("conversation").annotate(total=Count("id")).values("total"))
        totals = dict(turns.filter(id__in=in_ids(row.id for row in rows)).annotate(n=count).values_list("id", "n"))
        unerased = (row for row in rows if row.id in totals)
        return [Conversation(row.purpose, row.conversation or "", totals[row.id], row.current) for row in unerased]

    return paginate(last.select_related("head"), filters, ("-head__said_at", "-created_at", "-id")).map(described)


def private_conversations(actor: Actor) -> QuerySet[PrivateConversation]:
    return PrivateConversation.objects.filter(scope__in=own_scopes(actor)).select_related("scope")


def list_private(actor: Actor, filters: ConversationFilter) -> Page[PrivateConversation]:
    """List the conversations that the person asked not to have remembered, the latest first."""
    found = private_conversations(actor).filter(given_filters(scope__purpose=filters.purpose))
    dated = found.annotate(asked_at=Coalesce("since", Value(datetime.fromtimestamp(0, UTC))))
    return paginate(dated, filters, ("-asked_at", "conversation"))

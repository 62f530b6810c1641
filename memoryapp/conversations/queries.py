"""Reading conversations."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Subquery

from accounts.actor import Actor
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.conversations.inputs import ConversationFilter
from memoryapp.models import Dependency, Record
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
    last_at: datetime


def list_conversations(actor: Actor, filters: ConversationFilter, now: datetime) -> Page[Conversation]:
    """List the person's conversations, the one with the newest turn first."""
    scopes = own_scopes(actor).filter(given_filters(purpose=filters.purpose))
    turns = Record.objects.filter(kind=Kind.MESSAGE, blanked=False).exclude(status=Status.ERASED)
    fellows = turns.filter(scope=OuterRef("scope"), conversation=OuterRef("conversation"))
    last = turns.filter(scope__in=scopes).exclude(conversation=None)
    last = last.exclude(Exists(fellows.filter(position__gt=OuterRef("position"))))

    def described(rows: list[Record]) -> list[Conversation]:
        count = Subquery(fellows.values("conversation").annotate(total=Count("id")).values("total"))
        totals = dict(turns.filter(id__in=in_ids(row.id for row in rows)).annotate(n=count).values_list("id", "n"))
        return [Conversation(row.purpose, row.conversation or "", totals[row.id], row.created_at) for row in rows]

    return paginate(last, filters).map(described)

"""What an assistant knows about a person: all of their own that a recall could give, in groups, the latest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet, Value
from pydantic import Field

from accounts.actor import Actor
from accounts.inputs import Name, Slug
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.common.paging import Page, Paging, paginate, paginate_list
from memoryapp.common.sql import in_ids
from memoryapp.home import grouping
from memoryapp.home.grouping import Entry, Grouped, Heading
from memoryapp.models import Dependency, Embedding, Record
from memoryapp.records.inputs import RecordFilter
from memoryapp.records.queries import filter_records
from memoryapp.search import embedder
from memoryapp.text import spans

LATEST = ("-said_at", "-position", "-id")
SHOWN_IN_A_GROUP = 5
SUMMARIES, CHATS = Heading("summaries", "Summaries"), Heading("chats", "Said in chats")


class KnowledgeFilter(Paging):
    purpose: Slug | None = None
    q: Name | None = Field(None, description="Only what matches, by its words or its meaning.")
    by: Literal["topic", "person"] = "topic"


class FactFilter(KnowledgeFilter):
    group: Name | None = Field(None, description="A group's `key`. With none, the facts of all groups.")


@dataclass(frozen=True)
class Fact:
    """A memory or a turn, with the turn in which it was said, if that is known."""

    record: Record
    turn: Record | None


@dataclass(frozen=True)
class Group:
    key: str
    label: str
    count: int
    latest: list[Fact]


def list_groups(actor: Actor, filters: KnowledgeFilter, now: datetime) -> Page[Group]:
    """List the groups, each with its latest facts. That which was last added to comes first."""
    known = _known(actor, filters, now)
    page = paginate_list(list(_grouped(actor, known, filters).items()), filters, f"groups:{filters.by}")
    shown = known.filter(id__in=in_ids(record_id for _, ids in page.items for record_id in ids[:SHOWN_IN_A_GROUP]))
    facts = {fact.record.id: fact for fact in _facts(list(shown))}

    def group(heading: Heading, ids: list[UUID]) -> Group:
        latest = [facts[record_id] for record_id in ids[:SHOWN_IN_A_GROUP] if record_id in facts]
        return Group(heading.key, heading.label, len(ids), latest)

    return page.map(lambda groups: [group(heading, ids) for heading, ids in groups])


def list_facts(actor: Actor, filters: FactFilter, now: datetime) -> tuple[Heading | None, Page[Fact]]:
    """List one group's facts, under its heading. A group that has none has no heading."""
    known, heading = _known(actor, filters, now), None
    if filters.group:
        groups = _grouped(actor, known, filters).items()
        heading, ids = next((group for group in groups if group[0].key == filters.group), (None, []))
        known = known.filter(id__in=in_ids(ids))
    return heading, paginate(known, filters, LATEST).map(_facts)


def _known(actor: Actor, filters: KnowledgeFilter, now: datetime) -> QuerySet[Record]:
    """Return the person's memories, and their own turns but for those that a memory repeats whole."""
    actor.refuse_agent()
    found = filter_records(actor, RecordFilter(purpose=filters.purpose, q=filters.q, match="meaning"), now)
    own = found.filter(owner_id=actor.require_owner().id, status__in=(Status.ACTIVE, Status.STALE), withheld=False)
    repeats = Dependency.objects.filter(
        parent=OuterRef("id"),
        revision=F("record__head"),
        revision__text=OuterRef("head__text"),
        record__status=Status.ACTIVE,
        record__withheld=False,
    ).exclude(record__kind=Kind.MESSAGE)
    own = own.exclude(kind=Kind.MESSAGE, head__origin__in=(Origin.MODEL, Origin.SOURCE))
    own = own.exclude(Exists(repeats), kind=Kind.MESSAGE)
    return own.annotate(said_at=F("head__said_at"), for_model=Value(True))  # type: ignore[no-redef]


def _grouped(actor: Actor, known: QuerySet[Record], filters: KnowledgeFilter) -> Grouped:
    known = known.order_by(*LATEST)
    memories = known.exclude(kind__in=(Kind.MESSAGE, Kind.SUMMARY))
    rows = list(memories.values_list("id", "head__text", "withheld_spans"))
    stored = Embedding.objects.filter(record_id__in=in_ids(row[0] for row in rows), model=embedder.model_name())
    vectors = {record_id: bytes(vector) for record_id, vector in stored.values_list("record_id", "vector")}
    entries = [
        Entry(record_id, spans.without(text, spans.decode(cut)) if cut else text, vectors.get(record_id))
        for record_id, text, cut in rows
    ]
    by_person = filters.by == "person"
    grouped = grouping.by_person(entries, actor.require_owner().handle) if by_person else grouping.by_topic(entries)
    leftover = grouping.YOU if by_person else grouping.OTHER
    grouped[leftover] = grouped.pop(leftover, [])
    for heading, kind in ((SUMMARIES, Kind.SUMMARY), (CHATS, Kind.MESSAGE)):
        grouped[heading] = list(known.filter(kind=kind).values_list("id", flat=True))
    return {heading: ids for heading, ids in grouped.items() if ids}


def _facts(records: Sequence[Record]) -> list[Fact]:
    edges = Dependency.objects.filter(
        revision_id__in=in_ids(record.current.id for record in records if record.kind != Kind.SUMMARY),
        parent__kind=Kind.MESSAGE,
        parent__blanked=False,
    ).exclude(parent__status=Status.ERASED)
    turns = {edge.record_id: edge.parent for edge in edges.select_related("parent").order_by("parent__position")}
    return [Fact(record, record if record.kind == Kind.MESSAGE else turns.get(record.id)) for record in records]

"""Reading records for inspection."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Literal
from uuid import UUID

from django.db import connection
from django.db.models import BooleanField, Exists, F, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left
from django.db.models.lookups import Exact

from accounts.actor import Actor
from accounts.rows import Table
from memoryapp.access.browsing import browsable, recallable
from memoryapp.access.idle import idle_records
from memoryapp.access.records import hidden_records, is_hidden, reachable_scopes, readable
from memoryapp.common.choices import Kind, Origin, ProposalAction, ProposalStatus, Status
from memoryapp.common.paging import Page, Paging, paginate, paginate_ranked, within_days
from memoryapp.common.said import Precision
from memoryapp.common.sql import given_filters, id_list, in_ids
from memoryapp.models import Dependency, Proposal, Record, RecordReader, Revision
from memoryapp.records.inputs import RecordFilter
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, matching, resembling
from memoryapp.text.terms import words

ORDERS = {
    "newest": ("-created_at", "-position", "-id"),
    "oldest": ("created_at", "position", "id"),
    "last_said": ("-head__said_at", "-position", "-id"),
    "first_said": ("head__said_at", "position", "id"),
    "changed": ("-updated_at", "-position", "-id"),
}
_PERIOD_STARTS: dict[str, dict[str, int]] = {
    Precision.TIME: {},
    Precision.DAY: {},
    Precision.MONTH: {"day": 1},
    Precision.YEAR: {"month": 1, "day": 1},
}
_RECORDS = Table(Record, "head")
_DEPENDENCIES = Table(Dependency)


def as_written(actor: Actor, ids: Sequence[UUID], now: datetime) -> list[Record]:
    """Return the records for a repeated write's answer. A model may see its own proposal here."""
    wanted = Q(id__in=in_ids(ids))
    found = list(browsable(actor, now, wanted))
    if actor.is_agent:
        found += readable(actor).filter(wanted, head__editor_key_id=actor.key_id, status=Status.PROPOSED)
    return found


def by_ids(ids: Iterable[UUID]) -> dict[UUID, Record]:
    """Return records by id with no access check, for callers that go on to ask whether they are usable."""
    return {record.id: record for record in by_column("id", ids)}


def by_column(field: Literal["id", "key_digest", "content_digest"], values: Iterable[UUID]) -> list[Record]:
    """Return the records with these ids or digests, in the order of writing, with no access check."""
    listed, parameter = id_list(values)
    column = getattr(Record, field).field.column
    found = _RECORDS.where(f"memoryapp_record.{column} IN ({listed})", parameter)
    return sorted(found, key=lambda record: (record.created_at, record.position))


def filter_records(actor: Actor, filters: RecordFilter, now: datetime) -> QuerySet[Record]:
    return search_records(actor, filters, now)[0]


def search_records(actor: Actor, filters: RecordFilter, now: datetime) -> tuple[QuerySet[Record], list[UUID] | None]:
    """Return the records that pass the filters and, after a search by meaning, ids from the best match down."""
    conditions = [
        given_filters(**filters.model_dump(include={"purpose", "kind", "status", "pinned", "conversation"})),
        given_filters(head__origin=filters.origin, head__key=filters.key, head__applies_to=filters.applies_to),
        given_filters(owner__isnull=filters.shared),
        _said_within(filters, actor.zone),
        key_starting(filters.key_prefix),
    ]
    if filters.unasked:
        conditions.append(_saved_unasked(actor))
    if filters.tag:
        conditions.append(tagged(filters.tag))
    ranked = None
    if query := (filters.q or "").strip():
        scopes = list(reachable_scopes(actor).filter(given_filters(purpose=filters.purpose)))
        if filters.match == "meaning" and words(query):
            with embedder.barred(any(ScopePair(actor.person, None, scope).capture_paused for scope in scopes)):
                hidden = hidden_records(actor, {scope.purpose for scope in scopes})
                ranked = resembling(scopes, Ask(query, now, None, None, hidden, actor.zone))
            conditions.append(Q(id__in=in_ids(ranked)))
        else:
            conditions.append(Q(id__in=in_ids(matching(scopes, query))) | Q(head__text__icontains=query))
    if filters.purpose and actor.may_use(filters.purpose):
        # So that the database does not read the scopes of the other purposes.
        actor = replace(actor, purposes=frozenset([filters.purpose]))
    found = browsable(actor, now, *conditions)
    if filters.state:
        found = found.filter(_in_state(filters.state, idle_records(actor, found, now)))
    return recallable(actor, found, now) if filters.usable else found, ranked


def _said_within(filters: RecordFilter, zone: tzinfo) -> Q:
    """Match what may have been said on those days, and nothing undated. A month or a year is stored as its start."""
    if not (filters.since or filters.until):
        return Q()
    found = Q()
    for precision, start in _PERIOD_STARTS.items():
        widened = filters.model_copy(update={"since": filters.since and filters.since.replace(**start)})
        found |= Q(head__said_precision=precision) & within_days(widened, zone, "head__said_at")
    return found


def _in_state(state: str, idle: Mapping[UUID, str]) -> Q:
    if state == "in_use":
        return Q(status=Status.ACTIVE) & ~Q(id__in=in_ids(idle))
    return Q(id__in=in_ids(record_id for record_id, reason in idle.items() if reason == state))


def tags_in_use(actor: Actor, now: datetime) -> list[str]:
    lists = browsable(actor, now, ~Q(tags=[])).order_by().values_list("tags", flat=True).distinct()
    return sorted({tag for tags in lists for tag in tags})


def _saved_unasked(actor: Actor) -> Q:
    """Return the person's active memories whose present words are a model's, and were never approved."""
    approved = Proposal.objects.filter(record=OuterRef("id"), status=ProposalStatus.APPROVED).filter(
        Q(revision=OuterRef("head")) | Q(action=ProposalAction.CREATE, base_version=OuterRef("version"))
    )
    saved = Q(owner=actor.require_person().id, status=Status.ACTIVE, head__origin=Origin.MODEL, recipe=None)
    return saved & ~Q(kind__in=(Kind.MESSAGE, Kind.WORKING)) & ~Q(Exists(approved))


def key_starting(prefix: str | None) -> Q:
    """Match keys by prefix. `startswith` would ignore case on SQLite."""
    return Q(Exact(Left("head__key", len(prefix)), prefix)) if prefix else Q()


def list_records(actor: Actor, filters: RecordFilter, now: datetime, *conditions: Q) -> Page[Record]:
    found, ranked = search_records(actor, filters, now)
    return page_of(found.filter(*conditions), ranked, filters)


def page_of(found: QuerySet[Record], ranked: list[UUID] | None, filters: RecordFilter) -> Page[Record]:
    if ranked is not None and filters.order is None:
        return paginate_ranked(found, filters, ranked)
    return paginate(found, filters, ORDERS[filters.order or "newest"])


def tagged(tag: str) -> Q:
    if connection.vendor == "postgresql":
        return Q(tags__contains=[tag])
    return Q(RawSQL("%s IN (SELECT value FROM json_each(memoryapp_record.tags))", [tag], BooleanField()))


def revisions_of(actor: Actor, record: Record) -> QuerySet[Revision]:
    """Return a record's versions, less any drawn from something that the actor can no longer read."""
    actor.refuse_agent()
    return (
        record.revisions.filter(version__isnull=False)
        .exclude(is_hidden(actor, "id", "record__purpose", maintaining=True))
        .select_related("editor", "editor_key")
        .order_by("version")
    )


def history(actor: Actor, record: Record, paging: Paging) -> Page[Revision]:
    return paginate(revisions_of(actor, record), paging, ("version",))


def parents_of(actor: Actor, record: Record, now: datetime) -> QuerySet[Record]:
    """Return the records that its present revision rests on, as they are now."""
    return browsable(actor, now, Q(id__in=record.current.dependencies.values("parent_id")))


def children_of(actor: Actor, record: Record, now: datetime) -> QuerySet[Record]:
    return browsable(actor, now, Q(head_id__in=Dependency.objects.filter(parent=record).values("revision_id")))


@dataclass(frozen=True)
class Links:
    """What revisions and their records point at. Parents are by revision id, the others by record id."""

    parents: dict[UUID, list[tuple[UUID, int]]]
    readers: dict[UUID, list[str]]
    proposals: dict[UUID, UUID]


def links(pairs: Sequence[tuple[Record, Revision]]) -> Links:
    """Read the parents, readers and proposals of revisions, in at most three queries."""
    found = Links(defaultdict(list), defaultdict(list), {})
    if derived := [revision.id for _, revision in pairs if revision.parent_count]:
        listed, parameter = id_list(derived)
        for edge in _DEPENDENCIES.where(f"revision_id IN ({listed}) ORDER BY id", parameter):
            found.parents[edge.revision_id].append((edge.parent_id, edge.parent_version))
    if restricted := [record.id for record, _ in pairs if record.restricted]:
        rows = RecordReader.objects.filter(content_object_id__in=in_ids(restricted)).order_by("group__team__label")
        for record_id, label in rows.values_list("content_object_id", "group__team__label"):
            found.readers[record_id].append(label)
    if proposed := [record.id for record, _ in pairs if record.status == Status.PROPOSED]:
        waiting = Proposal.objects.filter(record_id__in=in_ids(proposed), action="create", status="pending")
        waiting = waiting.filter(base_version=F("record__version"))
        found.proposals.update(waiting.values_list("record_id", "id"))
    return found

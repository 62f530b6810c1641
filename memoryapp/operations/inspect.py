"""Reads that the owner is told of: all but their own, in person. Each is noted before its answer is returned."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.models import Context, Event, Record, Revision
from memoryapp.operations import audit
from memoryapp.queries import contexts, records
from memoryapp.queries.contexts import ContextView
from memoryapp.queries.paging import Page
from memoryapp.rules import grants as actions
from memoryapp.rules.filters import ContextFilter, Paging, RecordFilter


def open_context(actor: Actor, context_id: UUID, now: datetime) -> ContextView:
    """A context, with the words that a grant opens. The visit is noted whether or not one does."""
    view = contexts.get_context(actor, context_id, now, use_grants=True)
    note(actor, actions.CONTEXT_READ if view.opened else actions.CONTEXT_VIEWED, [view.context], now)
    return view


def browse_contexts(actor: Actor, filters: ContextFilter, now: datetime) -> Page[ContextView]:
    """A page of contexts. It is noted for each person whose words it shows."""
    page = contexts.list_contexts(actor, filters, now, use_grants=True)
    note(actor, actions.CONTEXTS_LISTED, [view.context for view in page.items if view.opened], now)
    return page


def open_record(actor: Actor, record_id: UUID, now: datetime) -> Record:
    record = records.get_record(actor, record_id, now)
    note(actor, actions.RECORD_READ, [record], now)
    return record


def open_history(actor: Actor, record_id: UUID, paging: Paging, now: datetime) -> tuple[Record, Page[Revision]]:
    record = records.get_record(actor, record_id, now)
    page = records.history(actor, record, paging)
    note(actor, actions.HISTORY_READ, [record], now)
    return record, page


def browse_records(actor: Actor, filters: RecordFilter, now: datetime) -> Page[Record]:
    page = records.list_records(actor, filters, now)
    note(actor, actions.RECORDS_LISTED, page.items, now)
    return page


def note(actor: Actor, action: str, seen: Iterable[Record | Context], now: datetime) -> None:
    """One row for each owner."""
    by_owner: dict[UUID, list[Record | Context]] = defaultdict(list)
    for each in seen:
        if each.owner_id and not (actor.in_person and each.owner_id == actor.person_id):
            by_owner[each.owner_id].append(each)
    Event.objects.bulk_create(_event(actor, action, owner_id, theirs, now) for owner_id, theirs in by_owner.items())


def _event(actor: Actor, action: str, owner_id: UUID, seen: Sequence[Record | Context], now: datetime) -> Event:
    whose: audit.Whose = seen[0] if len({each.purpose for each in seen}) == 1 else audit.AllOf(owner_id)
    return audit.event(actor, action, whose, now, subject=seen[0].id if len(seen) == 1 else None, count=len(seen))

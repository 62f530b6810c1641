"""Contexts, as the API gives them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NotRequired
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, handle_of, shaped
from memoryapp.recall.history import messages_of
from memoryapp.recall.queries import ContextView, ShownEntry, for_model
from memoryapp.records.queries import Links, links
from memoryapp.records.shapes import Record, record_at


class ContextRecord(Record):
    """A record as it was when it went into a context, and why it did."""

    reason: str
    score: float | None
    tokens: int


class Omitted(TypedDict):
    id: UUID
    reason: str


class Conflict(TypedDict):
    key: str | None
    ids: list[str]


class Context(TypedDict):
    """What one recall gave. `text` is the block for the prompt; the person's words are null to staff with no grant."""

    id: UUID
    digest: str
    current: bool
    changed: list[UUID]
    recall: str
    tokens: int
    budget_tokens: int | None
    records: list[ContextRecord]
    omitted: list[Omitted]
    conflicts: list[Conflict]
    text: str | None
    messages: NotRequired[list[dict[str, Any]] | None]
    warnings: list[str]
    purpose: str
    person: str | None
    query: str | None
    conversation: str | None
    applies_to: str | None
    history: str
    created_at: datetime


def _context(view: ContextView, found: Links) -> Context:
    row = view.context
    data = shaped(
        Context,
        row,
        current=view.freshness.current,
        changed=view.freshness.changed,
        records=[_entry(given, row.purpose, found) for given in view.entries],
        conflicts=[{"key": key, "ids": ids} for key, ids in view.conflicts] if row.conflicts else [],
        text=view.text,
        messages=messages_of(view) if row.format else None,
        person=handle_of(row.owner),
        query=view.query,
        applies_to=row.applies_to if view.opened else None,
    )
    if not row.format:
        del data["messages"]
    return data


def _entry(given: ShownEntry, purpose: str, found: Links) -> ContextRecord:
    entry = given.entry
    record = record_at(given.record, entry.version, given.revision, found)
    return {**record, "purpose": purpose, "reason": entry.reason, "score": entry.score, "tokens": entry.tokens}


def contexts(views: Sequence[ContextView]) -> list[Context]:
    found = links([(given.record, given.revision) for view in views for given in view.entries if given.revision])
    return [shown("context", _context(view, found)) for view in views]


def context(view: ContextView) -> Context:
    return contexts([view])[0]


@loads_by_id("context")
def _again(call: Call, context_id: UUID) -> Context:
    return context(for_model(call.actor, context_id, call.now))

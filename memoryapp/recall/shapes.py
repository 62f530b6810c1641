"""Contexts, as the API gives them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NotRequired
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Call
from memoryapp.recall.history import messages_of
from memoryapp.recall.queries import ContextView, for_model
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
    data: Context = {
        "id": row.id,
        "digest": row.digest,
        "current": view.freshness.current,
        "changed": view.freshness.changed,
        "recall": row.recall,
        "tokens": row.tokens,
        "budget_tokens": row.budget_tokens,
        "records": [
            {
                **record_at(each.record, each.entry.version, each.revision, found),
                "reason": each.entry.reason,
                "score": each.entry.score,
                "tokens": each.entry.tokens,
            }
            for each in view.entries
        ],
        "omitted": row.omitted,
        "conflicts": [{"key": key, "ids": ids} for key, ids in view.conflicts],
        "text": view.text,
        "warnings": row.warnings,
        "purpose": row.purpose,
        "person": row.owner.handle if row.owner else None,
        "query": view.query,
        "conversation": row.conversation,
        "applies_to": row.applies_to if view.opened else None,
        "history": row.history,
        "created_at": row.created_at,
    }
    if row.format:
        data["messages"] = messages_of(view)
    return data


def contexts(views: Sequence[ContextView]) -> list[Context]:
    found = links([(each.record, each.revision) for view in views for each in view.entries if each.revision])
    return [shown("context", _context(view, found)) for view in views]


def context(view: ContextView) -> Context:
    return contexts([view])[0]


@loads("context")
def _again(call: Call, ids: list[UUID]) -> Iterable[Context]:
    return contexts([for_model(call.actor, each, call.now) for each in ids])

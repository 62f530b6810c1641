"""Records in mem0's shapes."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from memoryapp.models import Receipt, Record, Revision

Json = dict[str, Any]
# The conversation that holds the turns of an `add` without a run_id.
NO_RUN = "mem0"
AGENT_TAG, APP_TAG = "agent:", "app:"


def run_of(record: Record) -> str | None:
    """An extracted memory names its conversation only as its source."""
    run = record.conversation or record.current.source_ref
    return None if run == NO_RUN else run


def tagged(record: Record, prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in record.tags if tag.startswith(prefix)]


def categories_of(record: Record) -> list[str]:
    return [tag for tag in record.tags if not tag.startswith((AGENT_TAG, APP_TAG))]


def memory(record: Record, handle: str) -> Json:
    head = record.current
    return {
        "id": record.id,
        "memory": head.text,
        "user_id": handle,
        "agent_id": next(iter(tagged(record, AGENT_TAG)), None),
        "app_id": next(iter(tagged(record, APP_TAG)), None),
        "run_id": run_of(record),
        "session_id": run_of(record),
        "metadata": head.metadata,
        "categories": categories_of(record),
        "expiration_date": head.expires_at and (head.expires_at - timedelta.resolution).date(),
        "created_at": record.created_at,
        "updated_at": record.updated_at,
        "kind": record.kind,
        "origin": head.origin,
        "qualifications": head.qualifications,
    }


def changes(revisions: Iterable[Revision], handle: str) -> list[Json]:
    events: list[Json] = []
    for each in revisions:
        events.append(
            {
                "id": each.id,
                "memory_id": each.record_id,
                "event": "UPDATE" if events else "ADD",
                "input": [],
                "old_memory": events[-1]["new_memory"] if events else None,
                "new_memory": each.text,
                "user_id": handle,
                "metadata": each.metadata,
                "created_at": each.created_at,
                "updated_at": each.created_at,
            }
        )
    return events


def erased(receipts: list[Receipt]) -> Json:
    count = sum(each.erased for each in receipts)
    return {
        "message": f"Records erased: {count}.",
        "erased": count,
        "receipts": [each.id for each in receipts],
        "remaining": [store for each in receipts for store in each.remaining],
    }

"""Records in mem0's shapes."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from memoryapp.activity.log import Read, note_shown
from memoryapp.models import Receipt, Record, Revision

Json = dict[str, Any]
# The conversation that holds the turns of an `add` without a run_id.
NO_RUN = "mem0 (no run)"
AGENT_TAG, APP_TAG = "agent:", "app:"
IMPORT_REF = re.compile(r"([\w ]+) import(;|$)")


def _import_format(revision: Revision) -> str | None:
    found = IMPORT_REF.match(revision.source_ref or "")
    return found[1] if found else None


def _imported(revision: Revision) -> Json:
    """Return the labels that an import from mem0 kept."""
    return revision.metadata if _import_format(revision) == "mem0" else {}


def metadata_of(revision: Revision) -> Json:
    if kept := _imported(revision):
        return kept["mem0_metadata"] if isinstance(kept.get("mem0_metadata"), dict) else {}
    return dict(revision.metadata)


def with_metadata(revision: Revision, metadata: Json) -> Json:
    """Return the metadata to store, so that `metadata_of` gives back `metadata`."""
    return _imported(revision) | {"mem0_metadata": metadata} if _import_format(revision) == "mem0" else metadata


def run_of(record: Record) -> str | None:
    """Return a memory's run_id. An extracted memory names its conversation only as its source."""
    head = record.current
    run = record.conversation or (_imported(head).get("run_id") if _import_format(head) else head.source_ref)
    return run if isinstance(run, str) and run != NO_RUN else None


def tagged(record: Record, prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in record.tags if tag.startswith(prefix)]


def agents_of(record: Record) -> list[str]:
    imported = _imported(record.current).get("agent_id")
    return [*([str(imported)] if imported else []), *tagged(record, AGENT_TAG)]


def categories_of(record: Record) -> list[str]:
    return [tag for tag in record.tags if not tag.startswith((AGENT_TAG, APP_TAG))]


def one_memory(record: Record, handle: str) -> Json:
    note_shown(Read.RECORD, record.id, record)
    return memory(record, handle)


def added(record: Record, event: str) -> Json:
    note_shown(Read.RECORDS, record.id, record)
    return {"id": record.id, "memory": record.current.text, "data": {"memory": record.current.text}, "event": event}


def memory(record: Record, handle: str) -> Json:
    note_shown(Read.RECORDS, record.id, record)
    head = record.given
    return {
        "id": record.id,
        "memory": head.text,
        "user_id": handle,
        "agent_id": next(iter(agents_of(record)), None),
        "app_id": next(iter(tagged(record, APP_TAG)), None),
        "run_id": run_of(record),
        "session_id": run_of(record),
        "metadata": metadata_of(head),
        "categories": categories_of(record),
        "expiration_date": head.expires_at and (head.expires_at - timedelta.resolution).date(),
        "created_at": record.current.said_at,
        "updated_at": record.updated_at,
        "kind": record.kind,
        "origin": head.origin,
        "qualifications": head.qualifications,
    }


def changes(record: Record, revisions: Iterable[Revision], handle: str) -> list[Json]:
    note_shown(Read.HISTORY, record.id, record)
    events: list[Json] = []
    for revision in revisions:
        events.append(
            {
                "id": revision.id,
                "memory_id": revision.record_id,
                "event": "UPDATE" if events else "ADD",
                "input": [],
                "old_memory": events[-1]["new_memory"] if events else None,
                "new_memory": revision.text,
                "user_id": handle,
                "metadata": metadata_of(revision),
                "created_at": revision.created_at if events else revision.said_at,
                "updated_at": revision.created_at,
            }
        )
    return events


def erased(receipts: list[Receipt]) -> Json:
    count = sum(receipt.erased for receipt in receipts)
    return {
        "message": f"Records erased: {count}.",
        "erased": count,
        "receipts": [receipt.id for receipt in receipts],
        "remaining": [store for receipt in receipts for store in receipt.remaining],
    }

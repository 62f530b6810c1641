from datetime import datetime
from functools import partial
from uuid import UUID

from django.core.files import File
from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, Listing, listing, listing_of, router, shaped
from memoryapp.common.choices import Kind
from memoryapp.common.paging import Paging, paginate
from memoryapp.imports import accept, queries, shapes, upload
from memoryapp.imports.inputs import Acceptance, Choices, ItemFilter, NewImport
from memoryapp.imports.readers.base import ColumnMapping
from memoryapp.imports.shapes import ImportItem

route = router("imports")


class Import(TypedDict):
    """`status` is reading, ready, failed or accepted. `owners` are the people in the file to choose from.

    `counts` are of all its entries, and `message_counts` of those that are turns of a conversation.
    `mapping` says how a file of rows was read. While `can_change` is true, PATCH reads it again.
    """

    id: UUID
    purpose: str
    status: str
    format: str | None
    error: str | None
    warnings: list[str]
    owners: list[str]
    progress: int
    counts: dict[str, int]
    message_counts: dict[str, int]
    mapping: ColumnMapping | None
    can_change: bool
    created_at: datetime


class Accepted(TypedDict):
    """`created` is the sum of the other two."""

    created: int
    memories: int
    messages: int


def _import(call: Call, row: models.Import) -> Import:
    counts, messages = queries.counts(call.actor, row), queries.counts(call.actor, row, only_messages=True)
    return shown(
        "import", shaped(Import, row, counts=counts, message_counts=messages, can_change=queries.can_change(row))
    )


@route("POST", "/imports", 202)
def start_import(call: Call, body: NewImport, file: File) -> Import:
    """Upload a file. A job reads it into a preview, and nothing is remembered until that is accepted."""
    return _import(call, upload.start_import(actor=call.actor, new=body, file=file, now=call.now))


@route("GET", "/imports")
def list_imports(call: Call, query: Paging) -> Listing[Import]:
    """The person's imports of the last seven days."""
    return listing_of(call, paginate(queries.visible_imports(call.actor), query), partial(_import, call))


@route("GET", "/imports/{id}")
@loads_by_id("import")
def get_import(call: Call, id: UUID) -> Import:
    """How far an import is, and what it found."""
    return _import(call, queries.get_import(call.actor, id))


@route("PATCH", "/imports/{id}")
def change_import(call: Call, id: UUID, body: Choices) -> Import:
    """Read a file of rows again with other columns, another owner or another order of day and month."""
    return _import(call, upload.change_import(actor=call.actor, import_id=id, change=body, now=call.now))


@route("DELETE", "/imports/{id}", 204)
def discard_import(call: Call, id: UUID) -> None:
    """Drop a file and its preview. What was accepted from it stays."""
    upload.discard_import(actor=call.actor, import_id=id, now=call.now)


@route("GET", "/imports/{id}/items")
def list_import_items(call: Call, id: UUID, query: ItemFilter) -> Listing[ImportItem]:
    """Every entry of the file: offered, held or skipped."""
    return listing(call, shapes.items(call.actor, queries.get_import(call.actor, id), query))


@route("POST", "/imports/{id}/accept")
def accept_import(call: Call, id: UUID, body: Acceptance) -> Accepted:
    """Remember the offered items, or those named."""
    created = accept.accept_import(actor=call.actor, import_id=id, acceptance=body, now=call.now)
    messages = created[Kind.MESSAGE]
    return {"created": created.total(), "memories": created.total() - messages, "messages": messages}

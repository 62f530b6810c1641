from datetime import datetime
from functools import partial
from uuid import UUID

from django.core.files import File
from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.idempotency import loads_by_id, shown
from memoryapp.api.routing import Call, Listing, listing, listing_of, router, shaped
from memoryapp.common.paging import Paging, paginate
from memoryapp.imports import accept, queries, shapes, upload
from memoryapp.imports.inputs import Acceptance, ItemFilter, NewImport
from memoryapp.imports.shapes import ImportItem

route = router("imports")


class Import(TypedDict):
    """`status` is reading, ready, failed or accepted. `owners` are the people in the file to choose from."""

    id: UUID
    purpose: str
    status: str
    format: str | None
    error: str | None
    warnings: list[str]
    owners: list[str]
    progress: int
    counts: dict[str, int]
    created_at: datetime


class Accepted(TypedDict):
    created: int


def _import(call: Call, row: models.Import) -> Import:
    return shown("import", shaped(Import, row, counts=queries.counts(call.actor, row)))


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
    return {"created": accept.accept_import(actor=call.actor, import_id=id, acceptance=body, now=call.now)}

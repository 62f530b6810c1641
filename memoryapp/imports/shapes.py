"""An import's items, as the API and the panel show them."""

from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from accounts.actor import Actor
from memoryapp import models
from memoryapp.activity.log import Read, note_shown
from memoryapp.api.routing import shaped
from memoryapp.common.paging import Page
from memoryapp.imports import queries
from memoryapp.imports.inputs import ItemFilter


class ImportItem(TypedDict):
    """`text` is null where it held a credential, or was removed here. `details` has its date, subject and location."""

    id: UUID
    text: str | None
    disposition: str
    reason: str | None
    code: str | None
    details: dict[str, Any]


def items(actor: Actor, upload: models.Import, filters: ItemFilter) -> Page[ImportItem]:
    page = queries.list_items(actor, upload.id, filters)
    if page.items:
        note_shown(Read.IMPORT, upload.id, upload.scope)
    return page.map(lambda rows: [_item(row) for row in rows])


def _item(row: models.ImportItem) -> ImportItem:
    return shaped(ImportItem, row, details={name: value for name, value in row.details.items() if name != "whole"})

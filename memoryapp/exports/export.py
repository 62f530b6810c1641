"""Handing a person all that they own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from pydantic import BeforeValidator, Field, WithJsonSchema

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.inputs import Input, Slug
from memoryapp.activity import log as activity
from memoryapp.activity.log import Read
from memoryapp.exports import queries
from memoryapp.exports.writers import WRITERS, Contents
from memoryapp.scopes.queries import get_scope


class NewExport(Input):
    format: Literal["json", "csv", "md"] = Field("json", description="Only JSON imports again whole.")
    include: Literal["all"] | None = Field(None, description="`all` adds the person's queries and activity.")
    purpose: Slug | None = Field(None, description="By default, every purpose that the key is allowed.")


class ExportQuery(NewExport):
    records: (
        Annotated[list[UUID], BeforeValidator(lambda ids: ids.split(",")), WithJsonSchema({"type": "string"})] | None
    ) = Field(None, description="Only these records: their ids, separated by commas.")


CHUNK_BYTES = 65_536


@dataclass(frozen=True)
class Export:
    chunks: Iterator[bytes]
    content_type: str
    filename: str

    def response(self) -> StreamingHttpResponse:
        headers = {"Content-Disposition": content_disposition_header(True, self.filename), "Cache-Control": "no-store"}
        return StreamingHttpResponse(self.chunks, content_type=self.content_type, headers=headers)


def export(*, actor: Actor, request: NewExport, ids: list[UUID] | None = None, now: datetime) -> Export:
    """Export the person's records, or those of `ids`. Any refusal and the activity row come before the first chunk."""
    person, purpose = actor.require_owner(), request.purpose
    if actor.is_unknown:
        raise NotFound("person")
    whose: activity.Whose = get_scope(actor, actor.purpose(purpose)).scope if purpose else activity.AllOf(person.id)
    records = queries.owned(actor, purpose, ids)
    count = records.count()
    if ids is not None and count < len(set(ids)):
        raise NotFound("record")
    purposes = list(records.order_by("purpose").values_list("purpose", flat=True).distinct())
    activity.log(actor, Read.EXPORT, whose, now, count=count)
    contents = Contents(
        person=person.handle,
        zone=actor.zone,
        exported_at=now,
        purposes=purposes,
        records=queries.exported_records(actor, records, purposes),
        corrections=queries.waiting_corrections(actor, records),
        queries=queries.queries(actor, purpose) if request.include else None,
        activity=queries.activity(actor, purpose) if request.include else None,
    )
    write, content_type = WRITERS[request.format]
    filename = f"wellkept-{purpose or 'memories'}-{now.astimezone(actor.zone):%Y-%m-%d}.{request.format}"
    return Export(_chunks(write(contents)), content_type, filename)


def _chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    waiting = bytearray()
    for piece in pieces:
        waiting += piece.encode()
        if len(waiting) >= CHUNK_BYTES:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)

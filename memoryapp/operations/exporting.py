"""Handing a person all that they own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import NotFound
from memoryapp.formats.writers import WRITERS, Contents
from memoryapp.operations import audit
from memoryapp.queries import export as reads
from memoryapp.queries.scopes import get_scope
from memoryapp.rules.exports import NewExport
from memoryapp.rules.grants import EXPORTED

CHUNK_BYTES = 65_536


@dataclass(frozen=True)
class Export:
    chunks: Iterator[bytes]
    content_type: str
    filename: str


def export(*, actor: Actor, request: NewExport, ids: list[UUID] | None = None, now: datetime) -> Export:
    """Every refusal, and the note in the log, come before the first chunk. `ids` narrows it to those of their own."""
    person, purpose = actor.require_owner(), request.purpose
    if actor.is_unknown:
        raise NotFound("person")
    whose: audit.Whose = get_scope(actor, actor.purpose(purpose)).scope if purpose else audit.AllOf(person.id)
    records = reads.owned(actor, purpose, ids)
    count = records.count()
    if ids is not None and count < len(set(ids)):
        raise NotFound("record")
    purposes = list(records.order_by("purpose").values_list("purpose", flat=True).distinct())
    audit.log(actor, EXPORTED, whose, now, count=count)
    contents = Contents(
        person=person.handle,
        zone=actor.zone,
        exported_at=now,
        purposes=purposes,
        records=reads.wholes(actor, records, purposes),
        queries=reads.queries(actor, purpose) if request.include else None,
        activity=reads.activity(actor, purpose) if request.include else None,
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

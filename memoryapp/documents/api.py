from collections.abc import Sequence
from datetime import datetime
from functools import partial
from uuid import UUID

from django.core.files import File
from typing_extensions import TypedDict

from accounts.inputs import parse
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.documents import queries, upkeep
from memoryapp.documents.editions import put_document as put
from memoryapp.documents.editions import put_file
from memoryapp.documents.inputs import (
    DocumentFile,
    DocumentFilter,
    DocumentKey,
    DocumentPurpose,
    NewDocument,
    NewEdition,
    NewReaders,
)
from memoryapp.records import shapes as show

route = router("documents")


class DocumentSummary(TypedDict):
    key: str
    purpose: str
    section_count: int
    readers: list[str]
    updated_at: datetime


class Document(DocumentSummary):
    sections: list[show.Record]


class Edition(TypedDict):
    """The ids of the sections in order, and counts of what became of them. One that came back counts as added."""

    key: str
    purpose: str
    records: list[UUID]
    added: int
    changed: int
    unchanged: int
    cleared: int
    skipped: int
    unread_pages: Sequence[int]


@route("GET", "/documents")
def list_documents(call: Call, query: DocumentFilter) -> Listing[DocumentSummary]:
    """The shared documents that the caller may read."""
    return listing_of(call, queries.list_documents(call.actor, query, call.now), partial(shaped, DocumentSummary))


@route("GET", "/documents/{key}")
def get_document(call: Call, key: str, query: DocumentPurpose) -> Document:
    """A document's present sections, in order."""
    call.actor.require_party()
    key = parse(DocumentKey, {"key": key}).key
    document = queries.get_document(call.actor, call.actor.purpose(query.purpose), key, call.now)
    return shaped(Document, document, sections=show.records(document.sections))


@route("PUT", "/documents/{key}")
def put_document(call: Call, key: str, body: NewDocument) -> Edition:
    """Put in a long Markdown or plain text as reference records, one for each section.

    A new edition replaces the last in one step: unchanged sections stay as they are, and dropped ones are cleared.
    It does not bring back words that were corrected, cleared or erased by hand: those count as `skipped`.
    """
    return shaped(Edition, put(actor=call.actor, key=key, new=body, now=call.now))


@route("POST", "/documents/{key}")
def upload_document(call: Call, key: str, body: DocumentFile, file: File) -> Edition:
    """Put in an edition from a PDF, a Word file or a text file. Each section's source names its page."""
    readers = body.readers and [name.strip() for name in body.readers.split(",")]
    new = parse(NewEdition, body.model_dump() | {"readers": readers})
    return shaped(Edition, put_file(actor=call.actor, key=key, new=new, file=file, now=call.now))


@route("PATCH", "/documents/{key}", 204)
def change_document_readers(call: Call, key: str, body: NewReaders) -> None:
    """Say which groups may read a document, with no new edition."""
    upkeep.change_readers(actor=call.actor, key=key, new=body, now=call.now)


@route("DELETE", "/documents/{key}", 204)
def remove_document(call: Call, key: str, query: DocumentPurpose) -> None:
    """Take a document out of use. Its sections are cleared, so they can be restored or erased."""
    upkeep.remove_document(actor=call.actor, purpose=query.purpose, key=key, now=call.now)

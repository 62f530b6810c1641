"""Reading shared documents. A document is its active and stale sections that the reader may see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from accounts.actor import Actor
from accounts.errors import NotFound
from memoryapp.access.browsing import browsable
from memoryapp.common.choices import Status
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.documents.inputs import DocumentFilter
from memoryapp.models import Record, RecordReader

LIVE = (Status.ACTIVE, Status.STALE)


@dataclass(frozen=True)
class DocumentSummary:
    """`readers` is every group that a section is kept to."""

    purpose: str
    key: str
    section_count: int
    readers: list[str]
    updated_at: datetime


@dataclass(frozen=True)
class DocumentView(DocumentSummary):
    sections: list[Record]


def _sections(actor: Actor, now: datetime, *conditions: Q) -> QuerySet[Record]:
    return browsable(actor, now, Q(owner=None, document__isnull=False, status__in=LIVE), *conditions)


def list_documents(actor: Actor, filters: DocumentFilter, now: datetime) -> Page[DocumentSummary]:
    sections = _sections(actor, now, given_filters(purpose=filters.purpose))
    numbered = sections.annotate(number=Window(RowNumber(), partition_by=["purpose", "document"], order_by="position"))
    openings = Record.objects.filter(id__in=in_ids(numbered.filter(number=1).values_list("id", flat=True)))
    return paginate(openings, filters, ("purpose", "document")).map(lambda rows: _summaries(sections, rows))


def sections_of(actor: Actor, purpose: str, key: str, now: datetime) -> QuerySet[Record]:
    return _sections(actor, now, Q(purpose=purpose, document=key))


def get_document(actor: Actor, purpose: str, key: str, now: datetime) -> DocumentView:
    sections = sections_of(actor, purpose, key, now)
    in_order = list(sections.order_by("position"))
    for summary in _summaries(sections, in_order[:1]):
        return DocumentView(**vars(summary), sections=in_order)
    raise NotFound("document")


def _summaries(sections: QuerySet[Record], openings: Sequence[Record]) -> list[DocumentSummary]:
    sections = sections.filter(document__in=[opening.document for opening in openings])
    readers = defaultdict(list)
    rows = RecordReader.objects.filter(content_object__in=sections).order_by("group__team__label").distinct()
    for purpose, key, label in rows.values_list(
        "content_object__purpose", "content_object__document", "group__team__label"
    ):
        readers[purpose, key].append(label)
    totals = sections.values_list("purpose", "document").annotate(count=Count("id"), latest=Max("updated_at"))
    found = {
        (purpose, key): DocumentSummary(purpose, str(key), count, readers[purpose, key], latest)
        for purpose, key, count, latest in totals
    }
    return [found[name] for opening in openings if (name := (opening.purpose, opening.document)) in found]

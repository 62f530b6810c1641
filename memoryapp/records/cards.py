"""Memories as the panel lists them: each with whether it is in use right now."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import QuerySet

from memoryapp.access.usable import unusable_reasons
from memoryapp.activity.log import Read, note_all_shown, note_shown
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, paginate
from memoryapp.jobs.queries import being_rebuilt
from memoryapp.models import Record, Revision
from memoryapp.panel import wording
from memoryapp.panel.page import Visit

REBUILDING = "rebuilding"
SHORT_LIST = 10
NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Card:
    """`state` is one of the "state" words. `due` says that its date for a second look has come."""

    record: Record
    head: Revision
    state: str
    due: bool


def cards(visit: Visit, records: Sequence[Record]) -> list[Card]:
    """Present records that a query has already let the actor read."""
    note_all_shown(Read.RECORDS, records)
    unusable = unusable_reasons(visit.actor, records, visit.now)
    rebuilding = being_rebuilt(record.id for record in records if record.status == Status.STALE)
    return [
        Card(
            record,
            record.current,
            state=REBUILDING if record.id in rebuilding else unusable.get(record.id) or record.status,
            due=record.status == Status.ACTIVE and (record.current.review_at or NEVER) <= visit.now,
        )
        for record in records
    ]


def card_of(visit: Visit, record: Record) -> Card:
    """Present the record that a page is about."""
    note_shown(Read.RECORD, record.id, record)
    return cards(visit, [record])[0]


def card_page(visit: Visit, records: QuerySet[Record], parameter: str) -> Page[Card]:
    """Present one of several short lists on a page."""
    return paginate(records, visit.paging(parameter, SHORT_LIST)).map(lambda items: cards(visit, items))


def any_rebuilding(shown: Iterable[Card]) -> bool:
    return any(card.state == REBUILDING for card in shown)


def counted(records: QuerySet[Record], sentences: int = 0) -> str:
    """Say how many of these records are memories and how many are messages."""
    messages = records.filter(kind=Kind.MESSAGE).count()
    return wording.amounts(records.count() - messages, messages, sentences)

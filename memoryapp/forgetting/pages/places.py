"""The places where something was said, as pages show them: in a preview with ticks, or withheld with an undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, QuerySet

from memoryapp.activity.log import Read, note_all_shown
from memoryapp.common.choices import Kind, Origin
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.sentences import MARKER
from memoryapp.forgetting.withheld import visible_withholdings
from memoryapp.models import Record, Withholding
from memoryapp.panel.page import Visit

AROUND_CHARS = 90


@dataclass(frozen=True)
class Place:
    """Some words of a record, with a little of the text around them. `id` is what a tick or an undo names."""

    id: UUID
    record: Record
    start: int
    end: int
    cause: str = ""
    because: UUID | None = None
    erased: bool = False

    @property
    def is_reply(self) -> bool:
        return self.record.kind == Kind.MESSAGE and self.record.current.origin != Origin.PERSON

    @property
    def words(self) -> str:
        return MARKER if self.erased else self.record.current.text[self.start : self.end]

    @property
    def before(self) -> str:
        text = self.record.current.text[: self.start]
        return text if len(text) <= AROUND_CHARS else "…" + text[-AROUND_CHARS:].split(" ", 1)[-1]

    @property
    def after(self) -> str:
        text = self.record.current.text[self.end :]
        return text if len(text) <= AROUND_CHARS else text[:AROUND_CHARS].rsplit(" ", 1)[0] + "…"


def _place(row: Withholding) -> Place:
    # An erased memory has no page to link to.
    because = None if row.cause == "erased" else row.because_id
    return Place(row.id, row.record, row.start, row.end, row.cause, because, row.erased)


def withheld_places(visit: Visit, rows: QuerySet[Withholding], parameter: str) -> Page[Place]:
    page = paginate(rows.annotate(position=F("record__position")), visit.paging(parameter), ("position", "start", "id"))
    note_all_shown(Read.RECORDS, [row.record for row in page.items])
    return page.map(lambda items: [_place(row) for row in items])


class Piece(NamedTuple):
    """A stretch of a text. `mark` is "held", "erased" or empty."""

    text: str
    mark: str


@dataclass(frozen=True)
class MarkedText:
    text: str
    places: Sequence[Place]

    @property
    def held(self) -> list[Place]:
        """Return each stretch of words that can be given back, once."""
        return list({(place.start, place.end): place for place in self.places if not place.erased}.values())

    @property
    def pieces(self) -> list[Piece]:
        edges = sorted({0, len(self.text), *(edge for place in self.places for edge in (place.start, place.end))})
        pieces: list[Piece] = []
        for start, end in pairwise(edges):
            over = [place for place in self.places if place.start <= start and end <= place.end]
            if not any(place.erased for place in over):
                pieces.append(Piece(self.text[start:end], "held" if over else ""))
            elif not pieces or pieces[-1].mark != "erased":
                pieces.append(Piece(MARKER, "erased"))
        return pieces


def marked_texts(visit: Visit, records: Sequence[Record]) -> dict[UUID, MarkedText]:
    """Mark what is withheld or erased in each record's present text, in one query."""
    places = defaultdict(list)
    rows = visible_withholdings(visit.actor).filter(record_id__in=in_ids(record.id for record in records))
    for row in rows.order_by("start", "created_at"):
        places[row.record_id].append(_place(row))
    return {record.id: MarkedText(record.current.text, places[record.id]) for record in records}

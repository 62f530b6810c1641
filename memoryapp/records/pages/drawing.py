"""The drawing on a memory's page: what it rests on above it, and what rests on it below."""

from dataclasses import dataclass

from django.db.models import QuerySet

from memoryapp.common.paging import Paging, paginate
from memoryapp.models import Record
from memoryapp.panel.page import Visit
from memoryapp.records.cards import Card, cards
from memoryapp.records.queries import children_of, parents_of

# Heights are in pixels and widths in percent, so that the words keep their size on any screen.
ACROSS = 3
HEIGHT, RISE = 84, 44
WIDEST, GAP = 64, 2


@dataclass(frozen=True)
class Node:
    """A memory or, with no `card`, the `more` that its row has no room for. `section` is where the page lists it."""

    card: Card | None
    more: int
    section: str
    x: int
    y: int
    width: int
    height: int = HEIGHT

    @property
    def middle(self) -> int:
        return self.x + self.width // 2

    @property
    def bottom(self) -> int:
        return self.y + self.height


@dataclass(frozen=True)
class Drawing:
    """Each edge runs from a memory to one that rests on it."""

    nodes: list[Node]
    edges: list[tuple[Node, Node]]


def draw(visit: Visit, card: Card) -> Drawing | None:
    """Draw a memory's direct parents and children. Return None if it has neither."""
    above = _row(visit, parents_of(visit.actor, card.record, visit.now), "sources", 0)
    centre = Node(card, 0, "", (100 - WIDEST) // 2, HEIGHT + RISE if above else 0, WIDEST)
    below = _row(visit, children_of(visit.actor, card.record, visit.now), "built", centre.bottom + RISE)
    edges = [*((node, centre) for node in above), *((centre, node) for node in below)]
    return Drawing([*above, centre, *below], edges) if edges else None


def _row(visit: Visit, records: QuerySet[Record], section: str, y: int) -> list[Node]:
    page = paginate(records, Paging(limit=ACROSS))
    if not page.items:
        return []
    shown = cards(visit, page.items[: ACROSS - 1] if page.next_cursor else page.items)
    cells = [*shown, None] if page.next_cursor else [*shown]
    width = min(WIDEST, (100 + GAP) // len(cells) - GAP)
    left = (100 + GAP - (width + GAP) * len(cells)) // 2
    return [
        Node(cell, 0 if cell else page.count - len(shown), section, left + column * (width + GAP), y, width)
        for column, cell in enumerate(cells)
    ]

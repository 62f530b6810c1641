"""A conversation's turns as the panel shows them: each with what was remembered from it, and what it was given."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q

from memoryapp.access.browsing import browsable
from memoryapp.access.contexts import own_contexts
from memoryapp.access.freshness import Freshness, freshness_of
from memoryapp.common.sql import in_ids
from memoryapp.conversations.queries import memories_drawn_from
from memoryapp.models import Record
from memoryapp.panel.page import Visit
from memoryapp.records.cards import Card, cards
from memoryapp.records.pages.correction import may_correct
from memoryapp.records.turns import ONLY_CALLS, Call, named_arguments, tool_calls


@dataclass(frozen=True)
class ToolCall:
    name: str
    details: list[tuple[str, str]]


@dataclass(frozen=True)
class Remembered:
    card: Card
    may_correct: bool


@dataclass(frozen=True)
class TurnRow:
    card: Card
    calls: list[ToolCall]
    remembered: list[Remembered]
    freshness: Freshness | None

    @property
    def text(self) -> str:
        return "" if self.calls and self.card.head.text == ONLY_CALLS else self.card.head.text


def turns(visit: Visit, records: Sequence[Record]) -> list[TurnRow]:
    """For messages that a query has already let the actor read. Its queries do not grow in number."""
    remembered = _remembered_from(visit, records)
    given = own_contexts(visit.actor).filter(id__in=in_ids(each.context_id for each in records if each.context_id))
    freshness: Mapping[Any, Freshness] = freshness_of(list(given), visit.now)
    return [
        TurnRow(card, _calls(card), remembered[card.record.id], freshness.get(card.record.context_id))
        for card in cards(visit, records)
    ]


def _remembered_from(visit: Visit, records: Sequence[Record]) -> dict[UUID, list[Remembered]]:
    """By turn, the memories of which any version was drawn from it, as they read now."""
    sources = memories_drawn_from(each.id for each in records)
    drawn = browsable(visit.actor, visit.now, Q(id__in=in_ids(sources))).order_by("position")
    found = defaultdict(list)
    for card in cards(visit, list(drawn)):
        for turn_id in sources[card.record.id]:
            found[turn_id].append(Remembered(card, may_correct(visit.actor, card.record)))
    return found


def _calls(card: Card) -> list[ToolCall]:
    return [ToolCall(_spaced(call["name"] or "unnamed"), _details(call)) for call in tool_calls(card.head.value)]


def _details(call: Call) -> list[tuple[str, str]]:
    if (arguments := named_arguments(call)) is None:
        return [("with", call["arguments"])] if call["arguments"] else []
    return [(_spaced(name), _plain(value)) for name, value in arguments.items()]


def _spaced(name: object) -> str:
    return str(name).replace("_", " ")


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

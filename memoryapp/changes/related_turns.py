"""The turns of a conversation through which a changed record's words could come back."""

from collections import defaultdict
from collections.abc import Collection
from itertools import groupby
from uuid import UUID

from django.db.models import QuerySet

from memoryapp.access import manifests
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Dependency, Record


def _messages() -> QuerySet[Record]:
    return Record.objects.filter(kind=Kind.MESSAGE).exclude(status=Status.ERASED)


def drawn_from(record_ids: Collection[UUID]) -> dict[UUID, set[UUID]]:
    """Return, for each of these records, the turns that any version of it was drawn from.

    A summary is left out: it is drawn from a whole conversation, and changing it says nothing against any one turn.
    """
    edges = Dependency.objects.filter(revision__record_id__in=in_ids(record_ids), revision__version__isnull=False)
    edges = edges.exclude(record__kind__in=(Kind.SUMMARY, Kind.MESSAGE)).filter(parent__kind=Kind.MESSAGE)
    turns = defaultdict(set)
    for record_id, turn_id in edges.exclude(parent__status=Status.ERASED).values_list("record_id", "parent_id"):
        turns[record_id].add(turn_id)
    return turns


def sources(record_ids: Collection[UUID]) -> set[UUID]:
    """Return the turns that these records were drawn from, and the direct replies to those and to these."""
    said = {turn_id for turns in drawn_from(record_ids).values() for turn_id in turns}
    return (said | Exchanges().replies_to({*said, *record_ids})) - set(record_ids)


class Exchanges:
    """Which of the person's turns each other turn answers: those since the answer before. It reads a chat once."""

    def __init__(self) -> None:
        self.asked: dict[UUID, list[UUID]] = {}
        self._replies: dict[UUID, list[UUID]] = defaultdict(list)
        self._known: set[UUID] = set()

    def replies_to(self, turn_ids: Collection[UUID]) -> set[UUID]:
        self.read(turn_ids)
        return {reply for turn_id in turn_ids for reply in self._replies.get(turn_id, ())}

    def read(self, turn_ids: Collection[UUID]) -> None:
        """Take in the conversations of these turns."""
        if not (unknown := set(turn_ids) - self._known):
            return
        named = _messages().filter(id__in=in_ids(unknown))
        turns = _messages().filter(scope__in=named.values("scope"), conversation__in=named.values("conversation"))
        rows = turns.order_by("scope_id", "conversation", "position")
        for _, chat in groupby(rows.values_list("scope_id", "conversation", "id", "head__origin"), lambda row: row[:2]):
            asked: list[UUID] = []
            answered = False
            for _, _, turn_id, origin in chat:
                if origin == Origin.PERSON:
                    asked, answered = [] if answered else asked, False
                    asked.append(turn_id)
                else:
                    self.asked[turn_id], answered = asked, True
                    for question in asked:
                        self._replies[question].append(turn_id)
                self._known.add(turn_id)
        self._known |= unknown


def replies_given(record_ids: Collection[UUID]) -> dict[UUID, UUID]:
    """Return the assistant's turns that name one of these, or whose context held one, each with such a record."""
    if not record_ids:
        return {}
    held = manifests.holding(record_ids)
    replies = _messages().filter(context_id__in=in_ids(held)).exclude(head__origin=Origin.PERSON)
    named = Dependency.objects.filter(parent_id__in=in_ids(record_ids), record__kind=Kind.MESSAGE)
    given = {reply: held[context_id][0] for reply, context_id in replies.values_list("id", "context_id")}
    return given | dict(named.exclude(record__status=Status.ERASED).values_list("record_id", "parent_id"))

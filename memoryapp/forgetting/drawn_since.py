"""The memories that a job drew from a preview's sentences while the preview waited."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from django.db.models import F

from memoryapp.changes import restatements
from memoryapp.changes.matches import Fact, Match
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Dependency, Record
from memoryapp.records.queries import by_ids
from memoryapp.text.normalise import plain


@dataclass(frozen=True)
class Drawn:
    """`copies` are those of the `matches` that hold nothing but listed words, and so may be destroyed with them."""

    matches: list[Match] = field(default_factory=list)
    copies: list[Match] = field(default_factory=list)


def drawn_since(listed: Sequence[Match], since: datetime, spared: Collection[UUID]) -> Drawn:
    """Find what states the listed sentences in the memories that have come to quote them. Call it under the lock."""
    by_turn = defaultdict(list)
    for match in listed:
        by_turn[match.record].append(match)
    links = Dependency.objects.filter(
        parent_id__in=in_ids(by_turn),
        parent__kind=Kind.MESSAGE,
        revision=F("record__head"),
        revision__created_at__gte=since,
        revision__editor=None,
        revision__quote__isnull=False,
    ).exclude(record__status=Status.ERASED)
    pairs = [pair for pair in links.values_list("record_id", "parent_id") if pair[0] not in spared]
    records, drawn = by_ids(record_id for pair in pairs for record_id in pair), Drawn()
    for memory_id, turn_id in pairs:
        for match in by_turn[turn_id] if memory_id not in by_turn else ():
            _add(drawn, records[memory_id], match, records[turn_id].current.text[match.start : match.end])
    return drawn


def _add(drawn: Drawn, memory: Record, listed: Match, words: str) -> None:
    quote = plain(memory.current.quote or "")
    if quote not in plain(words) and plain(words) not in quote:
        return
    for found in restatements.in_sources([Fact(listed.record, words)], [memory], models=False):
        match = replace(found, because=listed.because)
        drawn.matches.append(match)
        # An earlier version has words that the preview did not list.
        if memory.version == 1 and plain(memory.current.text[match.start : match.end]) in plain(words):
            drawn.copies.append(match)

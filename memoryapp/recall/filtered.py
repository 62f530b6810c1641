"""A recall narrowed by a test that the search index cannot make, so that its context holds only what passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice

from accounts.actor import Actor
from accounts.locks import writing
from memoryapp.common.choices import Reason
from memoryapp.models import Record
from memoryapp.recall import recall
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.queries import ContextView
from memoryapp.records.queries import by_ids
from memoryapp.search.ranking import Hit

READ_AT_ONCE = 100


def recall_matching(
    *, actor: Actor, request: NewContext, fits: Callable[[Record], bool], least_score: float, now: datetime
) -> ContextView:
    """`limit` counts everything here, so what a recall gives whatever the query comes last."""

    def narrowed(hits: Iterable[Hit]) -> Iterator[Hit]:
        good = (hit for hit in hits if not least_score or (hit.score or 0) >= least_score)
        while page := list(islice(good, READ_AT_ONCE)):
            records = by_ids(hit.id for hit in page)
            yield from (hit for hit in page if hit.id in records and fits(records[hit.id]))

    found = recall.search(actor, request, now)
    ranking = found.ranking
    # A narrow test reads much of the scope, which is best done before the locks are taken.
    rest = narrowed(ranking.relevant)
    relevant = chain(list(islice(rest, request.limit)), rest)
    matches = replace(found, ranking=replace(ranking, pinned=(), preferences=(), relevant=relevant))
    with writing():
        pair = recall.lock_for_recall(actor, found.purpose)
        selection = recall.select(actor, pair, matches, now)
        for hits, reason in ((ranking.pinned, Reason.PINNED), (ranking.preferences, Reason.PREFERENCE)):
            room = request.limit - len(selection.budget.chosen)
            selection.take(narrowed(hits), reason, room if reason == Reason.PINNED else min(room, request.preferences))
        return recall.save_context(actor, pair, found, selection, now)

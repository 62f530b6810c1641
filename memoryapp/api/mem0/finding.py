"""mem0's `search`: a recall whose candidates are narrowed by a filter, so that its context holds what was given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice

from accounts.actor import Actor
from accounts.locks import writing
from memoryapp.api.mem0 import shapes
from memoryapp.api.mem0.inputs import Search
from memoryapp.models import Record
from memoryapp.operations import recall
from memoryapp.queries.owners import acting_for
from memoryapp.queries.records import by_ids
from memoryapp.rules import limits
from memoryapp.rules.inputs import NewContext
from memoryapp.rules.vocabulary import Reason
from memoryapp.search.ranking import Hit

READ_AT_ONCE = 100


def search(app: Actor, asked: Search, now: datetime) -> shapes.Json:
    wanted = asked.whole_filter()
    handle = wanted.person()
    actor = acting_for(app, handle)

    def fits(record: Record | None) -> bool:
        return bool(record and record.head and record.owner_id == actor.person_id and wanted.holds(record))

    def narrowed(hits: Iterable[Hit]) -> Iterator[Hit]:
        good = (hit for hit in hits if not asked.threshold or (hit.score or 0) >= asked.threshold)
        while page := list(islice(good, READ_AT_ONCE)):
            records = by_ids(hit.id for hit in page)
            yield from (hit for hit in page if fits(records.get(hit.id)))

    request = NewContext(query=asked.query, limit=asked.top_k, conversation=wanted.run(), history="none")
    found = recall.search(actor, request, now)
    ranking = found.ranking
    # A narrow filter reads much of the scope, which is best done before the locks are taken.
    rest = narrowed(ranking.relevant)
    relevant = chain(list(islice(rest, asked.top_k)), rest)
    matches = replace(found, ranking=replace(ranking, pinned=(), preferences=(), relevant=relevant))
    with writing():
        place = recall.lock_for_recall(actor, found.purpose)
        selection = recall.select(actor, place, matches, now)
        # What a recall gives whatever the query comes last, as top_k counts everything.
        for hits, reason in ((ranking.pinned, Reason.PINNED), (ranking.preferences, Reason.PREFERENCE)):
            room = asked.top_k - len(selection.budget.chosen)
            most = room if reason == Reason.PINNED else min(room, limits.STANDING_PREFERENCES)
            selection.take(narrowed(hits), reason, most)
        view = recall.save_context(actor, place, found, selection, now)
    given = [each for each in view.entries if fits(each.record)]
    return {
        "results": [shapes.memory(each.record, handle) | {"score": each.entry.score} for each in given],
        "context": view.context.id,
        "recall": view.context.recall,
        "warnings": view.context.warnings,
    }

"""mem0's `search`: a recall of the person's own memories that pass its filter."""

from datetime import datetime

from accounts.actor import Actor
from memoryapp.mem0 import shapes
from memoryapp.mem0.inputs import Search
from memoryapp.mem0.owners import acting_for
from memoryapp.models import Record
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import recall


def search(app: Actor, asked: Search, now: datetime) -> shapes.Json:
    wanted = asked.whole_filter()
    handle = wanted.person()
    actor = acting_for(app, handle)

    def fits(record: Record) -> bool:
        return bool(record.head and record.owner_id == actor.person_id and wanted.holds(record))

    def good(record: Record, score: float | None) -> bool:
        return (not asked.threshold or (score or 0) >= asked.threshold) and fits(record)

    request = NewContext(query=asked.query, limit=asked.top_k, conversation=wanted.run(), history="none")
    view = recall(actor=actor, request=request, now=now, where=good)
    given = [each for each in view.entries if fits(each.record)]
    return {
        "results": [shapes.memory(each.record, handle) | {"score": each.entry.score} for each in given],
        "context": view.context.id,
        "recall": view.context.recall,
        "warnings": view.context.warnings,
    }

"""Reading conflicts, and settling one: a memory stays, and its rivals are cleared."""

from datetime import datetime

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.models import Record
from memoryapp.operations.clearing import clear_locked
from memoryapp.operations.correct import locked_record
from memoryapp.operations.inspect import note
from memoryapp.queries import graph
from memoryapp.queries.conflicts import Rivals, list_conflicts, rivals_of
from memoryapp.queries.paging import Page
from memoryapp.queries.records import get_record
from memoryapp.rules.conflicts import ConflictFilter, Settlement
from memoryapp.rules.grants import RECORDS_LISTED


def browse_conflicts(actor: Actor, filters: ConflictFilter, now: datetime) -> Page[Rivals]:
    page = list_conflicts(actor, filters, now)
    note(actor, RECORDS_LISTED, [record for rivals in page.items for record in rivals], now)
    return page


def settle_conflict(*, actor: Actor, settlement: Settlement, now: datetime) -> tuple[Record, list[Record]]:
    """Returns the one kept and those cleared. Nothing is cleared that the caller has not seen as it now reads."""
    actor.require_owner()
    with locked_record(actor, get_record(actor, settlement.keep, now), now) as (place, kept):
        rivals = rivals_of(actor, kept, now)
        if not rivals:
            raise Conflict("Nothing disagrees with this memory now.", code="no_conflict", field="keep")
        if {(each.id, each.version) for each in rivals} != {(each.id, each.version) for each in settlement.expected}:
            raise Conflict(
                "These memories have changed since you read them. Look again, then choose.",
                code="conflict_changed",
                field="expected",
            )
        others = [each for each in rivals if each != kept]
        if kept.id in graph.descendants(each.id for each in others):
            raise Conflict(
                "This memory rests on one that it disagrees with, and would go out of use with it. Correct that one.",
                code="rests_on_rival",
                field="keep",
            )
        clear_locked(actor, place.scope(shared=False), others, now)
    return kept, others

"""The parts of a conversation's summary: where one ends, and which turns none holds."""

from collections.abc import Sequence

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memoryapp.access.usable import BROKEN_LINK
from memoryapp.common.choices import Kind, Status
from memoryapp.models import Dependency, Recipe, Record, Scope
from memoryapp.records.turns import tool_calls

FEWEST_TURNS = 12
MOST_TURNS = 40
# The latest turns are in the history as they are, so no part needs them yet.
LATEST_TURNS = 4
DUE_AT = FEWEST_TURNS + LATEST_TURNS
# A call that has no result this many turns later is taken to be abandoned.
PATIENCE = 12


def clean_ends(values: Sequence[object]) -> list[int]:
    """Return, from each turn's `value`, the lengths at which a run parts no tool call from its result."""
    reach = list(range(len(values)))
    waiting: dict[str, int] = {}
    for at, value in enumerate(values):
        if isinstance(value, dict) and (call := str(value.get("tool_call_id"))) in waiting:
            reach[waiting.pop(call)] = at
        waiting |= {str(each.get("id")): at for each in tool_calls(value)}
    for at in waiting.values():
        if len(values) - at <= PATIENCE:
            reach[at] = len(values)
    ends, furthest = [], 0
    for at, needs in enumerate(reach):
        furthest = max(furthest, needs)
        if furthest == at:
            ends.append(at + 1)
    return ends


def next_length(values: Sequence[object]) -> int:
    """Return how many of these uncovered turns the next part takes: none until enough have gathered."""
    ends = [end for end in clean_ends(values) if FEWEST_TURNS <= end <= len(values) - LATEST_TURNS]
    return max((end for end in ends if end <= MOST_TURNS), default=min(ends, default=0))


def summaries_of(scope: Scope, conversation: str) -> QuerySet[Record]:
    return Record.objects.filter(scope=scope, conversation=conversation, kind=Kind.SUMMARY)


def live_parts(scope: Scope, conversation: str, *, turned_down: bool = False) -> QuerySet[Record]:
    """Return the parts that are in use, or can still come to be. `turned_down` adds the rejected and the cleared."""
    changed = Dependency.objects.filter(revision=OuterRef("head")).filter(BROKEN_LINK)
    live = (
        Q(status=Status.ACTIVE)
        | Q(status=Status.STALE, recipe__isnull=False)
        | Q(~Exists(changed), status=Status.PROPOSED)
    )
    if turned_down:
        live |= Q(status__in=(Status.REJECTED, Status.CLEARED))
    return summaries_of(scope, conversation).filter(live)


def outside(records: QuerySet[Record], parts: QuerySet[Record]) -> QuerySet[Record]:
    """Return the records that none of the parts rests on, or will when it is rebuilt."""
    held = Dependency.objects.filter(parent=OuterRef("id"), revision=F("record__head"))
    wanted = Recipe.sources.through.objects.filter(record=OuterRef("id"))
    return records.filter(
        ~Exists(held.filter(Exists(parts.filter(id=OuterRef("record_id"))))),
        ~Exists(wanted.filter(Exists(parts.filter(id=OuterRef("recipe_id"))))),
    )


def live_turns(scope: Scope, conversation: str) -> QuerySet[Record]:
    turns = Record.objects.filter(scope=scope, conversation=conversation, kind=Kind.MESSAGE)
    return turns.filter(status=Status.ACTIVE, withheld=False, blanked=False).order_by("position")

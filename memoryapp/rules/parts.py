"""Where one part of a conversation's summary ends."""

from collections.abc import Sequence

FEWEST_TURNS = 12
MOST_TURNS = 40
# The latest turns are in the history as they are, so no part needs them yet.
LATEST_TURNS = 4
DUE_AT = FEWEST_TURNS + LATEST_TURNS
# A call that has no result this many turns later is taken to be abandoned.
PATIENCE = 12


def tool_calls(value: object) -> list[dict[str, object]]:
    calls = value.get("tool_calls") if isinstance(value, dict) else None
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def clean_ends(values: Sequence[object]) -> list[int]:
    """Given each turn's `value`, the lengths at which a run leaves no tool call apart from its result."""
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
    """How many of these uncovered turns the next part takes: none until enough have gathered."""
    ends = [end for end in clean_ends(values) if FEWEST_TURNS <= end <= len(values) - LATEST_TURNS]
    return max((end for end in ends if end <= MOST_TURNS), default=min(ends, default=0))

"""Writing turns in the providers' message shapes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from memoryapp.records.turns import NO_ID, ONLY_CALLS, Call, Json, Turn, named_arguments

WITHHELD = "[This turn is withheld: something in it has since been corrected or removed.]"
OPENING_TURN = "[The conversation continues.]"


def units(turns: Iterable[tuple[Any, Turn]]) -> Iterator[list[tuple[Any, Turn]]]:
    """Group turns, given newest first, so that tool calls stay with their results. Each group is oldest first."""
    unit: list[tuple[Any, Turn]] = []
    unasked: Counter[str] = Counter()
    for pair in turns:
        turn = pair[1]
        if unit and not (turn.answers or turn.calls):
            yield unit[::-1]
            unit, unasked = [], Counter()
        unit.append(pair)
        unasked.update(filter(None, [turn.answers]))
        for call in turn.calls:
            answered = call["id"] if call["id"] in unasked else NO_ID
            unasked[answered] -= 1
            if unasked[answered] <= 0:
                del unasked[answered]
        if not unasked:
            yield unit[::-1]
            unit = []
    if unit:
        yield unit[::-1]


def is_complete(unit: Sequence[Turn]) -> bool:
    """Tell whether each call has one result, and each result its call."""
    return _calls_answered(unit) is not None


def _calls_answered(unit: Sequence[Turn]) -> list[int] | None:
    """Return the index of each result's call, or None if they do not pair off. Where ids cannot tell, order does."""
    calls = [call for turn in unit for call in turn.calls]
    waiting: dict[str | None, deque[int]] = defaultdict(deque)
    for index, call in enumerate(calls):
        waiting[call["id"]].append(index)
    results = [turn.answers for turn in unit if turn.role == "tool"]
    if len(results) != len(calls):
        return None
    by_id = [waiting[answers].popleft() if waiting[answers] else None for answers in results]
    if any(index is None and answers != NO_ID for index, answers in zip(by_id, results, strict=True)):
        return None
    left = iter(sorted(index for indexes in waiting.values() for index in indexes))
    return [next(left) if index is None else index for index in by_id]


def formatted(style: str, memory: str, turns: Sequence[Turn]) -> list[Json]:
    """Return messages that the provider takes as they are. The first is the block of memory, as the user's."""
    paired: list[Turn] = [Turn("user", memory)] if memory else []
    used: set[str] = set()
    for unit in reversed(list(units((None, turn) for turn in reversed(turns)))):
        paired += _joined([turn for _, turn in unit], used)
    return [_openai(turn) for turn in paired] if style == "openai" else _anthropic(paired)


def _joined(unit: list[Turn], used: set[str]) -> list[Turn]:
    if (answered := _calls_answered(unit)) is None:
        return [Turn("assistant", WITHHELD)]
    if len(unit) == 1:
        return unit
    said = "\n".join(turn.text for turn in unit if turn.calls and turn.text != ONLY_CALLS)
    calls = [call | {"id": _unused(call["id"], used)} for turn in unit for call in turn.calls]
    given = [turn for turn in unit if turn.role == "tool"]
    results = [replace(turn, answers=calls[index]["id"]) for turn, index in zip(given, answered, strict=True)]
    return [Turn("assistant", said, calls), *results]


def _unused(call_id: str, used: set[str]) -> str:
    """Make an id that Anthropic takes: no repeat, though some servers number each reply afresh, and no punctuation."""
    call_id = re.sub(r"[^A-Za-z0-9_-]", "_", call_id)
    while call_id in used:
        call_id += f"_{len(used)}"
    used.add(call_id)
    return call_id


def _openai(turn: Turn) -> Json:
    if turn.answers:
        return {"role": "tool", "tool_call_id": turn.answers, "content": turn.text}
    calls = [
        {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
        for call in turn.calls
    ]
    return {"role": turn.role, "content": turn.text or None, **({"tool_calls": calls} if calls else {})}


def _anthropic(turns: list[Turn]) -> list[Json]:
    messages: list[Json] = []
    opening = [Turn("user", OPENING_TURN)] if turns and turns[0].role == "assistant" else []
    for turn in [*opening, *turns]:
        role = "assistant" if turn.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        blocks = messages[-1]["content"]
        if turn.answers:
            blocks.append({"type": "tool_result", "tool_use_id": turn.answers, "content": turn.text})
        elif turn.text:
            blocks.append({"type": "text", "text": turn.text})
        blocks += map(_tool_use, turn.calls)
    return messages


def _tool_use(call: Call) -> Json:
    arguments = named_arguments(call)
    given = {"arguments": call["arguments"]} if arguments is None else arguments
    return {"type": "tool_use", "id": call["id"], "name": call["name"], "input": given}

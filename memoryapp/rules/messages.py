"""Turns of a conversation, read from the providers' message shapes and written back into them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from accounts.inputs import UNSTORABLE, storable
from memoryapp.rules import frame, limits, secrets
from memoryapp.rules.conversations import Message
from memoryapp.rules.vocabulary import Origin

ROLES: dict[str, str] = {Origin.PERSON: "user", Origin.MODEL: "assistant", Origin.SOURCE: "tool"}
ONLY_CALLS = "(tool call)"
NO_RESULT = "(no output)"
WITHHELD = "[This turn is withheld: something in it has since been corrected or removed.]"
OPENING_TURN = "[The conversation continues.]"
UNSPOKEN = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_result")
Json = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """`calls` are the assistant's, each with an id, a name and its arguments as text. `answers` is a tool's."""

    role: str
    text: str
    calls: list[dict[str, str]] = field(default_factory=list)
    answers: str | None = None

    @classmethod
    def stored(cls, origin: str, text: str, value: Any) -> "Turn":
        """From a record. Its value may be a caller's own, so only the shape that `value` writes is believed."""
        role, value = ROLES.get(origin, "user"), value if isinstance(value, dict) else {}
        calls = value.get("tool_calls") if role == "assistant" else None
        answers = value.get("tool_call_id") if role == "tool" else None
        believed = [_call(each) for each in calls if isinstance(each, dict)] if isinstance(calls, list) else []
        return cls(role, text, believed, answers if isinstance(answers, str) else None)

    @property
    def origin(self) -> str:
        return next(origin for origin, role in ROLES.items() if role == self.role)

    @property
    def value(self) -> Json | None:
        return {"tool_calls": self.calls} if self.calls else {"tool_call_id": self.answers} if self.answers else None

    @property
    def too_long(self) -> bool:
        calls = json.dumps(self.calls, ensure_ascii=False)
        return len(self.text) > limits.TEXT_CHARS or len(calls) > limits.JSON_FIELD_CHARS

    def redacted(self) -> "Turn":
        calls = [{name: secrets.redact(text) for name, text in call.items()} for call in self.calls]
        return replace(self, text=secrets.redact(self.text), calls=calls)


def turns_in(message: Message) -> list[Turn]:
    """Anthropic puts tools' results in a user's message. They become turns of their own, never the person's words."""
    if message.role is None:
        return _item(message)
    blocks = [each for each in message.content if isinstance(each, dict)] if isinstance(message.content, list) else []
    text = _text(message.content) or _text(message.extra("refusal"))
    if message.role == "tool":
        return [Turn("tool", text or NO_RESULT, answers=message.tool_call_id)]
    if message.role == "assistant":
        calls = [_call(each) for each in [*(message.tool_calls or []), *_of_type(blocks, "tool_use")]]
        return [Turn("assistant", text or ONLY_CALLS, calls)] if text or calls else []
    results = [_result(each.get("tool_use_id"), each.get("content")) for each in _of_type(blocks, "tool_result")]
    return [*results, *([Turn("user", text)] if text else [])]


def _item(item: Message) -> list[Turn]:
    """An item of OpenAI's Responses API that is no message."""
    if item.extra("type") == "function_call":
        return [Turn("assistant", ONLY_CALLS, [_call((item.model_extra or {}) | {"id": item.extra("call_id")})])]
    if item.extra("type") == "function_call_output":
        return [_result(item.extra("call_id"), item.extra("output"))]
    return []


def _of_type(blocks: list[Json], kind: str) -> list[Json]:
    return [each for each in blocks if each.get("type") == kind]


def _result(call_id: Any, content: Any) -> Turn:
    return Turn("tool", _text(content) or NO_RESULT, answers=_clean(call_id)[:255] if call_id else None)


def _call(given: Json) -> dict[str, str]:
    function = given["function"] if isinstance(given.get("function"), dict) else given
    arguments = function.get("arguments", function.get("input", {}))
    return {"id": _clean(given.get("id")), "name": _clean(function.get("name")), "arguments": _clean(arguments)}


def _clean(value: Any) -> str:
    return UNSTORABLE.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _text(content: Any) -> str:
    """A context's block is cut out: a copy of it in a turn would escape every correction."""
    parts = content if isinstance(content, list) else [content]
    return frame.without_blocks(_clean("\n".join(filter(None, map(_part, parts))))).strip()


def _part(part: Any) -> str | None:
    if not isinstance(part, dict):
        return part if isinstance(part, str) else None
    if part.get("type") in UNSPOKEN:
        return None
    text = part.get("text", part.get("refusal"))
    return text if isinstance(text, str) else "[attachment]"


def units(turns: Iterable[tuple[Any, Turn]]) -> Iterator[list[tuple[Any, Turn]]]:
    """From turns newest first: the runs that come together or not at all, newest first, each in its own order."""
    unit: list[tuple[Any, Turn]] = []
    unasked: set[str | None] = set()
    for pair in turns:
        turn = pair[1]
        if unit and not (turn.answers or turn.calls):
            yield unit[::-1]
            unit, unasked = [], set()
        unit.append(pair)
        unasked = (unasked | {turn.answers}) - {None, *(call["id"] for call in turn.calls)}
        if not unasked:
            yield unit[::-1]
            unit = []
    if unit:
        yield unit[::-1]


def is_whole(unit: Sequence[Turn]) -> bool:
    """Whether each call has one result, and each result its call."""
    asked = sorted(call["id"] for turn in unit for call in turn.calls)
    return asked == sorted(turn.answers or "" for turn in unit if turn.role == "tool")


def formatted(style: str, memory: str, turns: Sequence[Turn]) -> list[Json]:
    """Messages that the provider takes as they are. The block of memory opens them, as the user's."""
    paired: list[Turn] = [Turn("user", memory)] if memory else []
    used: set[str] = set()
    for unit in reversed(list(units((None, turn) for turn in reversed(turns)))):
        paired += _joined([turn for _, turn in unit], used)
    return [_openai(turn) for turn in paired] if style == "openai" else _anthropic(paired)


def _joined(unit: list[Turn], used: set[str]) -> list[Turn]:
    if not is_whole(unit):
        return [Turn("assistant", WITHHELD)]
    if len(unit) == 1:
        return unit
    said = "\n".join(turn.text for turn in unit if turn.calls and turn.text != ONLY_CALLS)
    ids = {call["id"]: _unused(call["id"], used) for turn in unit for call in turn.calls}
    calls = [call | {"id": ids[call["id"]]} for turn in unit for call in turn.calls]
    results = [replace(turn, answers=ids[turn.answers]) for turn in unit if turn.answers]
    return [Turn("assistant", said, calls), *results]


def _unused(call_id: str, used: set[str]) -> str:
    """Some servers number their calls afresh in each reply. Anthropic refuses a repeated id, and most punctuation."""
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
        blocks += [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": _input(call["arguments"])}
            for call in turn.calls
        ]
    return messages


def _input(arguments: str) -> Json:
    try:
        parsed = json.loads(arguments, parse_constant=str)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) and storable(parsed) else {"arguments": arguments}

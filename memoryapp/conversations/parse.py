"""Reading turns from the providers' message shapes."""

from typing import Any

from memoryapp.conversations.inputs import Message
from memoryapp.records import prompt
from memoryapp.records.turns import ONLY_CALLS, Json, Turn, read_call, storable_text

NO_RESULT = "(no output)"
UNSPOKEN = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_result")


def turns_in(message: Message) -> list[Turn]:
    """Read a message's turns. Tool results that Anthropic puts in a user's message are never the person's words."""
    if message.role is None:
        return _item(message)
    blocks = message.content if isinstance(message.content, list) else []
    text = _text(message.content) or _text(message.extra("refusal"))
    if message.role == "tool":
        return [Turn("tool", text or NO_RESULT, answers=message.tool_call_id)]
    if message.role == "assistant":
        calls = [read_call(call) for call in [*(message.tool_calls or []), *_of_type(blocks, "tool_use")]]
        return [Turn("assistant", text or ONLY_CALLS, calls)] if text or calls else []
    results = [_result(block.get("tool_use_id"), block.get("content")) for block in _of_type(blocks, "tool_result")]
    return [*results, *([Turn("user", text)] if text else [])]


def _item(item: Message) -> list[Turn]:
    """Read an item of OpenAI's Responses API that is no message."""
    if item.extra("type") == "function_call":
        return [Turn("assistant", ONLY_CALLS, [read_call((item.model_extra or {}) | {"id": item.extra("call_id")})])]
    if item.extra("type") == "function_call_output":
        return [_result(item.extra("call_id"), item.extra("output"))]
    return []


def _of_type(blocks: list[Any], kind: str) -> list[Json]:
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _result(call_id: Any, content: Any) -> Turn:
    return Turn("tool", _text(content) or NO_RESULT, answers=storable_text(call_id)[:255] if call_id else None)


def _text(content: Any) -> str:
    """Return the content as text, less any context's block: a copy of one in a turn would escape every correction."""
    parts = content if isinstance(content, list) else [content]
    return prompt.without_blocks(storable_text("\n".join(filter(None, map(_part, parts))))).strip()


def _part(part: Any) -> str | None:
    if not isinstance(part, dict):
        return part if isinstance(part, str) else None
    if part.get("type") in UNSPOKEN:
        return None
    text = part.get("text", part.get("refusal"))
    return text if isinstance(text, str) else "[attachment]"

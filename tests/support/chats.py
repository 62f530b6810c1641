"""Messages as the two SDKs make them, and the rules that each provider sets for a list of them."""

import json
from itertools import pairwise

from anthropic import types as claude
from openai.types import chat as gpt
from pydantic import TypeAdapter

POLICIES = ("none", "full", "recent", "summary", "selective")
FORMATS = ("openai", "anthropic")
PARAMS = {"openai": TypeAdapter(gpt.ChatCompletionMessageParam), "anthropic": TypeAdapter(claude.MessageParam)}


def user(content, **fields):
    return {"role": "user", "content": content} | fields


def assistant(content, **fields):
    return {"role": "assistant", "content": content} | fields


def tool_use(shape, results, said=None):
    """The assistant calls `weather` once for each call id in `results`, and the tool answers."""
    arguments = {"day": "Friday"}
    if shape == "openai":
        function = {"name": "weather", "arguments": json.dumps(arguments)}
        calls = [{"id": call, "type": "function", "function": function} for call in results]
        asked = gpt.ChatCompletionMessage(role="assistant", content=said, tool_calls=calls).model_dump()
        return [asked, *({"role": "tool", "tool_call_id": call, "content": text} for call, text in results.items())]
    blocks = [claude.TextBlock(type="text", text=said)] if said else []
    blocks += [claude.ToolUseBlock(type="tool_use", id=call, name="weather", input=arguments) for call in results]
    answers = [{"type": "tool_result", "tool_use_id": call, "content": text} for call, text in results.items()]
    return [assistant([block.model_dump() for block in blocks]), user(answers)]


def small_talk(count, start=0):
    return [(assistant if at % 2 else user)(f"Remark {at} on the rain.") for at in range(start, start + count)]


def outcomes(answer):
    """Why each message was skipped, or else its outcome."""
    return [each["reason"] if each["outcome"] == "skipped" else each["outcome"] for each in answer["results"]]


def stored(answer):
    return [each["record"] for each in answer["results"]]


def history(context):
    return [record for record in context["records"] if record["kind"] == "message"]


def texts(records):
    return [record["text"] for record in records]


def _validate(shape, message):
    """The SDKs type their lists as iterables, which pydantic checks only as they are read."""
    for value in PARAMS[shape].validate_python(message).values():
        if not isinstance(value, str | None):
            list(value)


def _openai_calls(messages):
    waiting, calls = [], []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, messages
        assert message.get("content") or message.get("tool_calls"), messages
        waiting = [call["id"] for call in message.get("tool_calls", [])]
        calls += waiting
    assert not waiting, messages
    return calls


def _anthropic_calls(messages):
    roles = [message["role"] for message in messages]
    assert roles[:1] in ([], ["user"]) and all(one != other for one, other in pairwise(roles)), roles
    waiting, calls = [], []
    for message in messages:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        assert blocks and all(block["text"].strip() for block in blocks if block["type"] == "text"), messages
        assert sorted(block.get("tool_use_id", "") for block in blocks[: len(waiting)]) == sorted(waiting), messages
        assert all(block["type"] != "tool_result" for block in blocks[len(waiting) :]), messages
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        calls += waiting
    assert not waiting and len(set(calls)) == len(calls), messages
    return calls


def sendable(shape, messages):
    """Check that the provider would take these, and return the ids of their tool calls."""
    for message in messages:
        _validate(shape, message)
    return (_openai_calls if shape == "openai" else _anthropic_calls)(messages)

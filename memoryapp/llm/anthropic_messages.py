"""Anthropic's Messages API."""

from collections.abc import Awaitable, Sequence
from typing import Any

from memoryapp.llm.interface import Completion, Fault, Json, Model, Prompt, given
from memoryapp.llm.replies import at, conclude, joined, kind, listed, total

STOPS: dict[str, Fault | None] = {
    "end_turn": None,
    "refusal": "refusal",
    "tool_use": "tool_call",
    "schema_enforcement_failed": "malformed",
    **dict.fromkeys(("max_tokens", "stop_sequence", "pause_turn", "model_context_window_exceeded"), "incomplete"),
}
# The blocks of a plain answer, each with the fields that a request takes back. Thinking is signed: never edit it.
BLOCKS = {"text": ("text",), "thinking": ("thinking", "signature"), "redacted_thinking": ("data",)}
USAGE = {
    "input_tokens": ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    "output_tokens": ("output_tokens",),
    "cached_tokens": ("cache_read_input_tokens",),
}


def build(model: Model, prompt: Prompt) -> Json:
    return {
        "model": model.name,
        "system": prompt.instructions,
        "messages": [*prompt.earlier, user_turn(prompt.parts)],
        **({"thinking": {"type": "adaptive"}} if model.reasons else {}),
        "output_config": given(effort=model.effort, format={"type": "json_schema", "schema": prompt.schema}),
        "max_tokens": model.max_output_tokens,
    }


def user_turn(parts: Sequence[str]) -> Json:
    return {"role": "user", "content": [{"type": "text", "text": part} for part in parts if part]}


def assistant_turn(reply: Any) -> list[Json]:
    blocks = [{"type": "text", "text": reply}] if isinstance(reply, str) else listed(at(reply, "content"))
    content = [{k: block.get(k) for k in ("type", *BLOCKS[kind(block)])} for block in blocks if kind(block) in BLOCKS]
    return [{"role": "assistant", "content": content}] if content else []


def read(raw: Json) -> Completion:
    blocks = listed(raw.get("content"))
    return conclude(
        stop=raw.get("stop_reason"),
        stops=STOPS,
        fault=_fault_in(raw, {kind(block) for block in blocks}),
        text=joined([block for block in blocks if kind(block) == "text"]),
        usage=_usage(raw.get("usage")),
    )


def _usage(usage: Any) -> dict[str, int | None]:
    """Anthropic counts the cache's tokens apart from the input, and a compaction's apart from the reply's."""
    passes = [usage, *(each for each in listed(at(usage, "iterations")) if kind(each) == "compaction")]
    return {name: total(at(each, field) for each in passes for field in fields) for name, fields in USAGE.items()}


def _fault_in(raw: Json, kinds: set[str]) -> Fault | None:
    if kind(raw.get("stop_details")) == "refusal":
        return "refusal"
    if any(name.endswith("tool_use") for name in kinds):
        return "tool_call"
    known = raw.get("type") == "message" and raw.get("role") == "assistant" and raw.get("error") is None
    return None if known and kinds <= BLOCKS.keys() else "malformed"


def connect(**options: Any) -> Any:
    from anthropic import AsyncAnthropic

    # The SDK's own spans can be told, by a variable, to carry the words.
    return AsyncAnthropic(**options, open_telemetry=False)


def create(client: Any, payload: Json) -> Awaitable[Any]:
    return client.messages.with_raw_response.create(**payload)


def count(client: Any, payload: Json) -> Awaitable[Any]:
    return client.messages.with_raw_response.count_tokens(**{k: v for k, v in payload.items() if k != "max_tokens"})

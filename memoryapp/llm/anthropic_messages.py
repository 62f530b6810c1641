"""Anthropic's Messages API."""

from collections.abc import Awaitable, Iterator, Sequence
from typing import Any

from memoryapp.llm.interface import Citation, Completion, Fault, Json, Model, Prompt, Summary, given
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
COMPACTION = ("type", "content", "encrypted_content", "signature", "tool_changes")
BETAS = {"threshold": "compact-2026-01-12", "on_demand": "compact-2026-09-04"}
BREAKPOINT: Json = {"cache_control": {"type": "ephemeral"}}
USAGE = {
    "input_tokens": ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    "output_tokens": ("output_tokens",),
    "cached_tokens": ("cache_read_input_tokens",),
}


def build(model: Model, prompt: Prompt) -> Json:
    turn = user_turn(prompt.parts)
    if model.cache:
        turn["content"][0] |= BREAKPOINT
    return {
        "model": model.name,
        "system": [{"type": "text", "text": prompt.instructions} | BREAKPOINT] if model.cache else prompt.instructions,
        "messages": [*prompt.earlier, turn],
        **_thinking(model),
        "output_config": given(effort=model.effort, format={"type": "json_schema", "schema": prompt.schema}),
        "max_tokens": model.max_output_tokens,
        **_compacting(model, prompt),
    }


def _thinking(model: Model) -> Json:
    return {"thinking": {"type": "adaptive"}} if model.reasons else {}


def _compacting(model: Model, prompt: Prompt) -> Json:
    """A block goes back under the protocol that made it, even when no further one is wanted."""
    has_block = any(kind(block) == "compaction" for turn in prompt.earlier for block in turn["content"])
    if model.compaction is None or not (has_block or prompt.compact):
        return {}
    trigger = {"type": "input_tokens", "value": model.compact_at_tokens if prompt.compact else model.context_window}
    edit = given(type="compact_20260112", trigger=trigger, pause_after_compaction=True, instructions=prompt.compact)
    edits = {"context_management": {"edits": [edit]}} if model.compaction == "threshold" else {}
    return {"betas": [BETAS[model.compaction]], **edits}


def compaction(model: Model, instructions: str, earlier: Sequence[Json], how: str) -> Json:
    return {
        "model": model.name,
        "system": instructions,
        "messages": list(earlier),
        "max_tokens": model.max_output_tokens,
        "betas": [BETAS["on_demand"]],
        "compaction": {"type": "summarize", "instructions": how},
    }


def is_paused(raw: Any) -> bool:
    """Tell whether the reply stopped at a compaction, before any answer."""
    kinds = {kind(block) for block in listed(at(raw, "content"))}
    return at(raw, "stop_reason") == "compaction" and kinds <= {"compaction"}


def summary_in(raw: Any) -> Summary | None:
    blocks = listed(at(raw, "content"))
    if not (is_paused(raw) and len(blocks) == 1 and isinstance(text := blocks[0].get("content"), str) and text):
        return None
    block = given(**{name: blocks[0].get(name) for name in COMPACTION})
    proof = block.get("signature") or block.get("encrypted_content")
    return Summary([{"role": "assistant", "content": [block]}], text, str(proof) if proof else None)


def citing(model: Model, instructions: str, documents: Sequence[Json], parts: Sequence[str]) -> Json:
    """Ask for prose that cites the documents, each a `text` and its `context`. No format can go with citations."""
    blocks = [
        {
            "type": "document",
            "source": {"type": "text", "media_type": "text/plain", "data": each["text"]},
            "context": each["context"],
            "citations": {"enabled": True},
        }
        for each in documents
    ]
    if model.cache:
        blocks[-1] |= BREAKPOINT
    return {
        "model": model.name,
        "system": instructions,
        "messages": [{"role": "user", "content": [*blocks, *user_turn(parts)["content"]]}],
        **_thinking(model),
        **({"output_config": {"effort": model.effort}} if model.effort else {}),
        "max_tokens": model.max_output_tokens,
    }


def citations_in(raw: Json) -> Iterator[Citation]:
    """Yield the citations of a reply that `read` gave text for, with their offsets in that text."""
    start = 0
    for block in (block for block in raw["content"] if kind(block) == "text"):
        end = start + len(block["text"])
        for each in listed(block.get("citations")):
            yield Citation(start, end, at(each, "document_index"), at(each, "cited_text"))
        start = end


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


def method(payload: Json) -> str:
    return "beta.messages.create" if "betas" in payload else "messages.create"


def count(client: Any, payload: Json) -> Awaitable[Any]:
    messages = client.beta.messages if "betas" in payload else client.messages
    return messages.with_raw_response.count_tokens(**{k: v for k, v in payload.items() if k != "max_tokens"})

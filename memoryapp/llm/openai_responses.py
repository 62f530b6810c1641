"""OpenAI's Responses API. Nothing is stored there unless a prompt has a seal."""

from collections.abc import Awaitable, Sequence
from typing import Any

from memoryapp.llm.interface import Completion, Fault, Json, Model, Prompt, Summary, given
from memoryapp.llm.replies import at, conclude, joined, kind, listed

STOPS: dict[str, Fault | None] = {
    "completed": None,
    **dict.fromkeys(("incomplete", "failed", "cancelled", "in_progress", "queued"), "incomplete"),
}
ANSWERABLE_CALLS = ("function_call", "custom_tool_call")
COUNTED = ("model", "instructions", "input", "text", "reasoning")
SEAL = "wellkept_assessment"


def build(model: Model, prompt: Prompt) -> Json:
    turns = [*([] if prompt.previous else prompt.earlier), user_turn(prompt.parts)]
    compacting = [{"type": "compaction", "compact_threshold": model.compact_at_tokens}]
    return given(
        model=model.name,
        instructions=prompt.instructions,
        input=list(map(_with_breakpoint, turns)) if model.cache else turns,
        text={"format": {"type": "json_schema", "name": prompt.schema_name, "schema": prompt.schema, "strict": True}},
        reasoning={"effort": model.effort} if model.effort else None,
        temperature=model.temperature,
        top_p=model.top_p,
        max_output_tokens=model.max_output_tokens,
        store=prompt.seal is not None,
        metadata={SEAL: prompt.seal} if prompt.seal else None,
        previous_response_id=prompt.previous,
        prompt_cache_key=prompt.cache_key if model.cache else None,
        context_management=compacting if prompt.compact else None,
        # With nothing stored, a follow-up can replay reasoning only in this form.
        include=["reasoning.encrypted_content"] if model.reasons else None,
    )


def _with_breakpoint(item: Json) -> Json:
    """Mark the first part of a turn that we wrote. The provider's own items have a type, and are left alone."""
    if item.get("role") != "user" or "type" in item:
        return item
    first, *rest = item["content"]
    return item | {"content": [first | {"prompt_cache_breakpoint": {"mode": "explicit"}}, *rest]}


def compaction(model: Model, instructions: str, earlier: Sequence[Json], how: str) -> Json:
    return {"model": model.name, "instructions": f"{instructions}\n\n{how}", "input": list(earlier)}


def summary_in(raw: Any) -> Summary | None:
    """All of a compacted response goes back. Of an answer that compacted on its way, only the last such item does."""
    output = listed(at(raw, "output"))
    proofs = [item.get("encrypted_content") for item in output if kind(item) == "compaction"]
    if not (proofs and all(isinstance(proof, str) and proof for proof in proofs)):
        return None
    if at(raw, "object") != "response.compaction":
        output = [item for item in output if kind(item) == "compaction"][-1:]
    items = [again for item in output for again in _retained(item)]
    return Summary(items, None, proofs[-1]) if len(items) == len(output) else None


def _retained(item: Any) -> list[Json]:
    """Return an item as a request takes it, or nothing if it is of a kind or role that we never send."""
    if kind(item) == "compaction":
        return [given(type="compaction", id=item.get("id"), encrypted_content=item["encrypted_content"])]
    if kind(item) == "message" and item.get("role") == "user":
        texts = [at(part, "text") for part in listed(item.get("content"))]
        return [{"type": "message"} | user_turn(texts)] if all(isinstance(text, str) for text in texts) else []
    return _replayed(item) if kind(item) == "reasoning" or at(item, "role") == "assistant" else []


def seal_of(raw: Any) -> Any:
    return at(raw, "metadata", SEAL)


def lost_previous(raw: Any) -> bool:
    """Tell whether this is the error for an unknown previous response: the whole body, or the SDK's part of it."""
    return "previous_response_not_found" in (at(raw, "code"), at(raw, "error", "code"))


def user_turn(parts: Sequence[str]) -> Json:
    return {"role": "user", "content": [{"type": "input_text", "text": part} for part in parts if part]}


def assistant_turn(reply: Any) -> list[Json]:
    if isinstance(reply, str):
        return [{"role": "assistant", "content": reply}]
    return [again for item in listed(at(reply, "output")) for again in _replayed(item)]


def _replayed(item: Any) -> list[Json]:
    if kind(item) not in ("message", "reasoning", *ANSWERABLE_CALLS):
        return []
    # A caller who dumps the SDK's object without aliases sends Python's spelling, and nulls for absent fields.
    fields = {"async" if k == "async_" else k: v for k, v in item.items() if k != "role" and v is not None}
    if kind(item) == "message":
        parts = [part for part in listed(item.get("content")) if kind(part) in ("output_text", "refusal")]
        content = [{k: v for k, v in part.items() if v is not None} for part in parts]
        return [fields | {"role": "assistant", "content": content}] if content else []
    if kind(item) == "reasoning":
        return [fields]
    # The API wants an output for every call.
    return [fields, {"type": f"{kind(item)}_output", "call_id": item.get("call_id"), "output": "No tool was run."}]


def read(raw: Json) -> Completion:
    items = listed(raw.get("output"))
    answers = [item for item in items if kind(item) == "message" and item.get("phase") != "commentary"]
    fault = next(filter(None, map(_fault_in, items)), None)
    if raw.get("error") is not None or raw.get("incomplete_details") is not None:
        fault = fault or "incomplete"
    return conclude(
        stop=raw.get("status"),
        stops=STOPS,
        fault=fault,
        text=joined(answers[0]["content"]) if not fault and len(answers) == 1 else None,
        usage={
            "input_tokens": at(raw, "usage", "input_tokens"),
            "output_tokens": at(raw, "usage", "output_tokens"),
            "cached_tokens": at(raw, "usage", "input_tokens_details", "cached_tokens"),
        },
    )


def _fault_in(item: Any) -> Fault | None:
    if kind(item).endswith("_call") or kind(item) == "mcp_approval_request":
        return "tool_call"
    if kind(item) in ("reasoning", "compaction"):
        return None if item.get("status") in (None, "completed") else "incomplete"
    if kind(item) != "message":
        return "malformed"
    kinds = {kind(part) for part in listed(item.get("content"))}
    if "refusal" in kinds:
        return "refusal"
    if item.get("status") != "completed":
        return "incomplete"
    known = item.get("role") == "assistant" and item.get("phase") in (None, "commentary", "final_answer")
    return None if known and kinds == {"output_text"} else "malformed"


def connect(**options: Any) -> Any:
    from openai import AsyncOpenAI

    client = AsyncOpenAI(**options)
    # The SDK fills these from OPENAI_* variables, which belong to some other program.
    client.organization = client.project = client.admin_api_key = None
    return client


def method(payload: Json) -> str:
    return "responses.create" if "store" in payload else "responses.compact"


def count(client: Any, payload: Json) -> Awaitable[Any]:
    return client.responses.input_tokens.with_raw_response.count(**{k: payload[k] for k in COUNTED if k in payload})

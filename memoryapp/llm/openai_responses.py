"""OpenAI's Responses API, used without any state at the provider."""

from collections.abc import Awaitable, Sequence
from typing import Any

from memoryapp.llm.interface import Completion, Fault, Json, Model, Prompt, given
from memoryapp.llm.replies import at, conclude, joined, kind, listed

STOPS: dict[str, Fault | None] = {
    "completed": None,
    **dict.fromkeys(("incomplete", "failed", "cancelled", "in_progress", "queued"), "incomplete"),
}
ANSWERABLE_CALLS = ("function_call", "custom_tool_call")
COUNTED = ("model", "instructions", "input", "text", "reasoning")


def build(model: Model, prompt: Prompt) -> Json:
    return given(
        model=model.name,
        instructions=prompt.instructions,
        input=[*prompt.earlier, user_turn(prompt.parts)],
        text={"format": {"type": "json_schema", "name": prompt.schema_name, "schema": prompt.schema, "strict": True}},
        reasoning={"effort": model.effort} if model.effort else None,
        temperature=model.temperature,
        top_p=model.top_p,
        max_output_tokens=model.max_output_tokens,
        store=False,
        # With nothing stored, a follow-up can replay reasoning only in this form.
        include=["reasoning.encrypted_content"] if model.reasons else None,
    )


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
    if kind(item) == "reasoning":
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


def create(client: Any, payload: Json) -> Awaitable[Any]:
    return client.responses.with_raw_response.create(**payload)


def count(client: Any, payload: Json) -> Awaitable[Any]:
    return client.responses.input_tokens.with_raw_response.count(**{k: payload[k] for k in COUNTED if k in payload})

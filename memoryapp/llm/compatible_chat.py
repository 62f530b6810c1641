"""Servers that speak OpenAI's Chat Completions: the route where llama.cpp enforces a schema and admits a cut-off."""

from collections.abc import Sequence
from typing import Any

from memoryapp.llm import openai_responses
from memoryapp.llm.interface import Completion, Fault, Json, Model, Prompt, given
from memoryapp.llm.replies import at, conclude, listed

STOPS: dict[str, Fault | None] = {
    "stop": None,
    "length": "incomplete",
    "content_filter": "refusal",
    "tool_calls": "tool_call",
    "function_call": "tool_call",
}

connect = openai_responses.connect


def build(model: Model, prompt: Prompt) -> Json:
    schema = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
    return given(
        model=model.name,
        messages=[{"role": "system", "content": prompt.instructions}, *prompt.earlier, user_turn(prompt.parts)],
        response_format={"type": "json_schema", "json_schema": schema},
        reasoning_effort=model.effort,
        temperature=model.temperature,
        top_p=model.top_p,
        max_tokens=model.max_output_tokens,
    )


def user_turn(parts: Sequence[str]) -> Json:
    return {"role": "user", "content": [{"type": "text", "text": part} for part in parts if part]}


def assistant_turn(reply: Any) -> list[Json]:
    text = reply if isinstance(reply, str) else at(_choice(reply), "message", "content")
    return [{"role": "assistant", "content": text}] if isinstance(text, str) and text else []


def _choice(raw: Any) -> Any:
    choices = listed(at(raw, "choices"))
    return choices[0] if len(choices) == 1 else None


def read(raw: Json) -> Completion:
    choice = _choice(raw)
    return conclude(
        stop=at(choice, "finish_reason"),
        stops=STOPS,
        fault="incomplete" if raw.get("error") is not None else _fault_in(at(choice, "message")),
        text=at(choice, "message", "content"),
        usage={
            "input_tokens": at(raw, "usage", "prompt_tokens"),
            "output_tokens": at(raw, "usage", "completion_tokens"),
            "cached_tokens": at(raw, "usage", "prompt_tokens_details", "cached_tokens"),
        },
    )


def _fault_in(message: Any) -> Fault | None:
    if at(message, "refusal"):
        return "refusal"
    if at(message, "tool_calls") or at(message, "function_call"):
        return "tool_call"
    return None if at(message, "role") == "assistant" else "malformed"


def method(payload: Json) -> str:
    return "chat.completions.create"

"""The one way to a language model. An SDK is imported only when something is sent or counted."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from django.conf import settings

from memoryapp.llm import (
    anthropic_messages,
    compatible_chat,
    openai_responses,
    registry,
    replies,
    transport,
    truncation,
)
from memoryapp.llm.interface import Compactor, Completion, Json, Model, Prompt, Provider, SendFailed
from memoryapp.text import tokens

PROVIDERS: dict[str, Provider] = {
    "openai": openai_responses,
    "anthropic": anthropic_messages,
    "compatible": compatible_chat,
}
COMPACTORS: dict[str, Compactor] = {"openai": openai_responses, "anthropic": anthropic_messages}
COUNTERS = {"openai": openai_responses.count, "anthropic": anthropic_messages.count}
# Someone is waiting for a count, unlike a reply, which a job fetches.
COUNT_SECONDS = 10
# What a provider adds that the payload does not show: its chat template, and its wording around a schema.
HIDDEN_TOKENS = 200


def resolve(
    provider: str,
    model: str | None = None,
    effort: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    max_output_tokens: int | None = None,
    **features: Any,
) -> Model:
    """Return a model with these settings. Whatever the registry does not list is an `unsupported_setting`."""
    if not model and provider == settings.LLM_PROVIDER:
        model = settings.LLM_MODEL
    known = registry.load(str(settings.LLM_MODELS_FILE))
    return registry.choose(known, provider, model, effort, temperature, top_p, max_output_tokens, **features)


def default_model() -> Model | None:
    """Return the model that extracts and summarises, if one is configured."""
    return resolve(settings.LLM_PROVIDER, effort=settings.LLM_EFFORT or None) if settings.LLM_PROVIDER else None


def build(model: Model, prompt: Prompt) -> Json:
    """Return the exact keyword arguments for the provider's SDK."""
    return PROVIDERS[model.provider].build(model, prompt)


def turns(provider: str, parts: Sequence[str], reply: Any) -> list[Json]:
    """Turn an earlier exchange into items to replay, or none if the reply (raw, or its text) said nothing."""
    said = PROVIDERS[provider].assistant_turn(reply) if reply else []
    return [PROVIDERS[provider].user_turn(parts), *said] if said else []


def estimate(payload: Json) -> int:
    """Estimate input tokens, on the high side: the payload's field names and punctuation count too."""
    return tokens.estimate(json.dumps(payload, ensure_ascii=False)) + HIDDEN_TOKENS


def is_configured(provider: str) -> bool:
    endpoint = settings.LLM_PROVIDERS.get(provider, {})
    return bool(endpoint.get("url") and (endpoint.get("key") or provider == "compatible"))


def can_count(provider: str) -> bool:
    return bool(settings.LLM_COUNT_TOKENS) and provider in COUNTERS and is_configured(provider)


def count(provider: str, payload: Json) -> int:
    """Count input tokens by the provider's counting call, which sends it the words."""
    if provider not in COUNTERS:
        raise SendFailed(f"The provider {provider} has no counting call.")
    raw = _call(provider, lambda client: COUNTERS[provider](client, payload), COUNT_SECONDS)
    if not (counted := replies.tokens(replies.at(raw, "input_tokens"))):
        raise SendFailed("The provider's reply holds no token count.")
    return counted


def send(provider: str, payload: Json) -> Any:
    """Return the raw reply, whatever it says. Raise SendFailed when none arrives."""
    resource, _, name = method(provider, payload).rpartition(".")
    call = attrgetter(f"{resource}.with_raw_response.{name}")
    return _call(provider, lambda client: call(client)(**payload), settings.LLM_TIMEOUT_TOTAL)


def method(provider: str, payload: Json) -> str:
    """Name the method of the SDK's client that takes the payload, such as `responses.create`."""
    return PROVIDERS[provider].method(payload)


def fetch_stored(response_id: str) -> Any:
    return _call("openai", lambda client: client.responses.with_raw_response.retrieve(response_id), COUNT_SECONDS)


def delete_stored(response_id: str) -> None:
    _call("openai", lambda client: client.responses.with_raw_response.delete(response_id), COUNT_SECONDS)


def _call(provider: str, request: Callable[[Any], Awaitable[Any]], seconds: float) -> Any:
    if not is_configured(provider):
        raise SendFailed(f"The provider {provider} is not configured.")
    return transport.call(provider, PROVIDERS[provider].connect, request, min(seconds, settings.LLM_TIMEOUT_TOTAL))


def read(provider: str, raw: Any, payload: Json | None = None) -> Completion:
    """Read a raw reply, which may be any JSON value. Only a known success, on the whole `payload`, gives text."""
    if not isinstance(raw, dict):
        return Completion(None, "malformed")
    completion = PROVIDERS[provider].read(raw)
    if provider == "compatible" and payload and truncation.was_truncated(payload, estimate(payload), raw):
        return replace(completion, text=None, fault="truncated")
    return completion


def same_conversation(one: Json, other: Json) -> bool:
    """Tell whether two payloads give the same model the same instructions and turns."""
    return all(one.get(field) == other.get(field) for field in ("model", "instructions", "system", "input", "messages"))

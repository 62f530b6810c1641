"""Which settings each model supports. The SDKs send anything, so this is the only check before a request leaves."""

import tomllib
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Literal, NoReturn

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, PositiveInt, TypeAdapter, ValidationError

from accounts.errors import Invalid
from memoryapp.llm.interface import Model

DEFAULT_MODELS = {"openai": "gpt-6.1-sol", "anthropic": "claude-sonnet-5-5", "compatible": "local"}
LEAST_OUTPUT = 16
# Room for an answer alone, and for one with the reasoning that counts against the same limit.
PLAIN_OUTPUT, REASONING_OUTPUT = 4096, 16_000

Feature = Literal["chain", "cache", "citations", "threshold_compaction", "on_demand_compaction"]
# What each provider's API has at all, and the lowest threshold for compaction that it takes.
OFFERED = {
    "openai": {"chain", "cache", "threshold_compaction", "on_demand_compaction"},
    "anthropic": {"cache", "citations", "threshold_compaction", "on_demand_compaction"},
    "compatible": set(),
}
LEAST_THRESHOLD = {"openai": 1000, "anthropic": 50_000}


class Capabilities(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    checked: date
    reasons: bool = True
    efforts: list[str] = []
    features: list[Feature] = []
    sampling: Literal["never", "without_reasoning", "always"] = "never"
    context_window: PositiveInt = 128_000
    output_limit: PositiveInt = 32_000
    default_output: PositiveInt | None = None

    def usual_output(self) -> int:
        wanted = min(REASONING_OUTPUT if self.reasons else PLAIN_OUTPUT, output_within(self.context_window))
        return min(self.default_output or wanted, self.output_limit)


def output_within(tokens: int) -> int:
    """Return the most output to allow by default, out of so many tokens for a request and its output together."""
    return min(max(PLAIN_OUTPUT, tokens // 4), max(LEAST_OUTPUT, tokens // 2))


Registry = dict[str, dict[str, Capabilities]]


@cache
def load(extension: str = "") -> Registry:
    """The shipped registry, extended by the operator's file."""
    shipped = _read(Path(__file__).with_name("models.toml"))
    added = _read(Path(extension).expanduser()) if extension else {}
    return {provider: models | added.get(provider, {}) for provider, models in shipped.items()}


def _read(path: Path) -> Registry:
    def refuse(why: object) -> NoReturn:
        raise ImproperlyConfigured(f"WELLKEPT_MODELS_FILE: {path}: {why}") from None

    try:
        found = TypeAdapter(Registry).validate_python(tomllib.loads(path.read_text(encoding="utf-8")))
    except ValidationError as error:
        first = error.errors()[0]
        refuse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    except (OSError, ValueError) as error:
        refuse(getattr(error, "strerror", error))
    if unknown := sorted(found.keys() - DEFAULT_MODELS.keys()):
        refuse(f"{unknown[0]} is not one of {', '.join(DEFAULT_MODELS)}")
    if any(entry.sampling != "never" for entry in found.get("anthropic", {}).values()):
        refuse('Anthropic\'s API has no sampling controls, so sampling must be "never"')
    for provider, models in found.items():
        if lacking := sorted({feature for entry in models.values() for feature in entry.features} - OFFERED[provider]):
            refuse(f"The API of {provider} has no {lacking[0]}")
    return found


def choose(
    registry: Registry,
    provider: str,
    name: str | None = None,
    effort: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    max_output_tokens: int | None = None,
    **features: Any,
) -> Model:
    if provider not in registry:
        _refuse("provider", f"The provider must be one of {', '.join(registry)}.")
    name = name or DEFAULT_MODELS[provider]
    models = registry[provider]
    can = models.get(name) or models.get("*")
    if can is None:
        _refuse(
            "model",
            f"That model is not listed for {provider}. Use one of {', '.join(models)}, "
            "or describe it in the file that WELLKEPT_MODELS_FILE names.",
        )
    if effort is not None and effort not in can.efforts:
        takes = f"these efforts: {', '.join(can.efforts)}" if can.efforts else "no effort setting"
        _refuse("effort", f"{name} takes {takes}.")
    output = can.usual_output() if max_output_tokens is None else max_output_tokens
    if not LEAST_OUTPUT <= output <= can.output_limit:
        _refuse("max_output_tokens", f"max_output_tokens for {name} runs from {LEAST_OUTPUT} to {can.output_limit}.")
    model = Model(provider, name, effort, temperature, top_p, output, can.context_window, can.reasons)
    _check_sampling(model, can)
    return _with_features(replace(model, **features), can)


def _with_features(model: Model, can: Capabilities) -> Model:
    named = {"chain": "chain", "cache": "cache", "citations": "citations"}
    for field, feature in (named | {"compaction": f"{model.compaction}_compaction"}).items():
        if getattr(model, field) and feature not in can.features:
            _refuse(field, f"{model.name} does not support {feature}. It has: {', '.join(can.features) or 'none'}.")
    if model.compaction != "threshold":
        if model.compact_at_tokens is not None:
            _refuse("compact_at_tokens", 'compact_at_tokens needs the compaction "threshold".')
        return model
    least, most = LEAST_THRESHOLD[model.provider], model.context_window
    threshold = model.compact_at_tokens or max(least, most // 2)
    if not least <= threshold <= most:
        _refuse("compact_at_tokens", f"compact_at_tokens for {model.name} runs from {least} to {most}.")
    return replace(model, compact_at_tokens=threshold)


def _check_sampling(model: Model, can: Capabilities) -> None:
    for field, value, most in (("temperature", model.temperature, 2), ("top_p", model.top_p, 1)):
        if value is None:
            continue
        if can.sampling == "never":
            _refuse(field, f"{model.name} does not take {field}.")
        if can.sampling == "without_reasoning" and model.effort != "none":
            _refuse(field, f'{model.name} takes {field} only with the effort "none".')
        if not 0 <= value <= most:
            _refuse(field, f"{field} runs from 0 to {most}.")
    if can.sampling == "without_reasoning" and None not in (model.temperature, model.top_p):
        _refuse("top_p", f"{model.name} takes temperature or top_p, not both.")


def _refuse(field: str, detail: str) -> NoReturn:
    raise Invalid(detail, code="unsupported_setting", field=field)

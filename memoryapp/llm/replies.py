"""Look inside a reply that may be any JSON value. The SDKs do not validate what a server sends."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BeforeValidator

from memoryapp.llm.interface import Completion, Fault, Json

MOST_TOKENS = 2**31 - 1
# For a field of an answer that is an enum: Anthropic does not promise the letter case of its value.
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def kind(item: Any) -> str:
    name = at(item, "type")
    return name if isinstance(name, str) else ""


def tokens(count: Any) -> int | None:
    """Return a token count if it is believable."""
    return count if type(count) is int and 0 <= count <= MOST_TOKENS else None


def total(counts: Iterable[Any]) -> int | None:
    """Add up the believable token counts, if there are any."""
    known = [count for count in map(tokens, counts) if count is not None]
    return tokens(sum(known)) if known else None


def joined(parts: list[Json]) -> str | None:
    texts = [part.get("text") for part in parts]
    return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None


def conclude(
    *, stop: Any, stops: Mapping[str, Fault | None], fault: Fault | None, text: Any, usage: Mapping[str, Any]
) -> Completion:
    """Give the text only if `stops` lists the stop reason as a success and the content showed no `fault`."""
    fault = (stops[stop] or fault) if isinstance(stop, str) and stop in stops else "unknown_stop"
    if fault is None and not (isinstance(text, str) and text.strip()):
        fault = "malformed"
    return Completion(None if fault else text, fault, **{name: tokens(count) for name, count in usage.items()})

"""The two wire formats that the proxy speaks: where each names its person, and how each writes a reply and an error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memoryapp.llm.replies import at
from memoryapp.proxy.streams import AnthropicStream, OpenAIStream, Stream
from memoryapp.records.turns import Json

ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


@dataclass(frozen=True)
class Dialect:
    name: str
    # Under the upstream's /v1.
    chat_path: str
    person_field: tuple[str, ...]
    reply_in: Callable[[Any], Any]
    stream: Callable[[], Stream]

    def error(self, status: int, message: str, code: str, field: str | None = None) -> Json:
        kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        if self is ANTHROPIC:
            return {"type": "error", "error": {"type": kind, "message": message}}
        return {"error": {"message": message, "type": kind, "param": field, "code": code}}

    def is_error(self, body: Any) -> bool:
        return isinstance(at(body, "error", "message"), str) and (self is OPENAI or body.get("type") == "error")


def _first_choice(body: Any) -> Any:
    choices = at(body, "choices")
    return at(choices[0], "message") if isinstance(choices, list) and choices else None


OPENAI = Dialect("openai", "chat/completions", ("user",), _first_choice, OpenAIStream)
ANTHROPIC = Dialect(
    "anthropic",
    "messages",
    ("metadata", "user_id"),
    lambda body: {"role": "assistant", "content": at(body, "content")},
    AnthropicStream,
)

"""A turn of a conversation, as a message record holds it."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from accounts.inputs import UNSTORABLE, storable
from memoryapp.common import limits
from memoryapp.common.choices import Origin
from memoryapp.text import secrets

ROLES: dict[str, str] = {Origin.PERSON: "user", Origin.MODEL: "assistant", Origin.SOURCE: "tool"}
ONLY_CALLS = "(tool call)"
ATTACHMENT = "[attachment]"
# The id of a call that came with none. A result with this id answers the first call that has no other result.
NO_ID = "call"
Json = dict[str, Any]
# Its `id`, `name` and `arguments`, all as text.
Call = dict[str, str]


@dataclass(frozen=True)
class Turn:
    """`calls` are an assistant's tool calls. `answers` is the id of the call that a tool's turn is the result of.

    `speaker` is the name that its message gave, if any.
    """

    role: str
    text: str
    calls: list[Call] = field(default_factory=list)
    answers: str | None = None
    speaker: str | None = None

    @classmethod
    def stored(cls, origin: str, text: str, value: Any) -> "Turn":
        """Read a turn from a message record, whose value may be anything that a caller chose."""
        role = ROLES.get(origin, "user")
        answers = value.get("tool_call_id") if role == "tool" and isinstance(value, dict) else None
        calls = tool_calls(value) if role == "assistant" else []
        return cls(role, text, calls, answers if isinstance(answers, str) else None)

    @property
    def origin(self) -> str:
        return next(origin for origin, role in ROLES.items() if role == self.role)

    @property
    def value(self) -> Json | None:
        return {"tool_calls": self.calls} if self.calls else {"tool_call_id": self.answers} if self.answers else None

    @property
    def too_long(self) -> bool:
        calls = json.dumps(self.calls, ensure_ascii=False)
        return len(self.text) > limits.TEXT_CHARS or len(calls) > limits.JSON_FIELD_CHARS

    def redacted(self) -> "Turn":
        calls = [{name: secrets.redact(text) for name, text in call.items()} for call in self.calls]
        speaker = self.speaker and secrets.redact(self.speaker)
        return replace(self, text=secrets.redact(self.text), calls=calls, speaker=speaker)

    def without(self, passwords: Collection[str]) -> "Turn":
        calls = [call | {"arguments": secrets.without(call["arguments"], passwords)} for call in self.calls]
        return replace(self, text=secrets.without(self.text, passwords), calls=calls)


def without_attachments(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if line != ATTACHMENT).strip()


def tool_calls(value: object) -> list[Call]:
    """Return the tool calls in a message record's value, passing over whatever has another shape."""
    calls = value.get("tool_calls") if isinstance(value, dict) else None
    return [read_call(call) for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def named_arguments(call: Call) -> Json | None:
    """Parse a call's arguments. Return None if they are not a JSON object that can be passed on."""
    try:
        parsed = json.loads(call["arguments"], parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) and storable(parsed) else None


def read_call(given: Json) -> Call:
    """Read a tool call in OpenAI's, Anthropic's or our own shape."""
    function = given["function"] if isinstance(given.get("function"), dict) else given
    arguments = function.get("arguments", function.get("input", {}))
    return {
        "id": storable_text(given.get("id")),
        "name": storable_text(function.get("name")),
        "arguments": storable_text(arguments),
    }


def storable_text(value: Any) -> str:
    return UNSTORABLE.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

"""A turn of a conversation, as a message record holds it."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from accounts.inputs import UNSTORABLE
from memoryapp.common import limits
from memoryapp.common.choices import Origin
from memoryapp.text import secrets


def tool_calls(value: object) -> list[dict[str, object]]:
    calls = value.get("tool_calls") if isinstance(value, dict) else None
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


ROLES: dict[str, str] = {Origin.PERSON: "user", Origin.MODEL: "assistant", Origin.SOURCE: "tool"}
ONLY_CALLS = "(tool call)"
Json = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """`calls` are the assistant's, each with an id, a name and its arguments as text. `answers` is a tool's."""

    role: str
    text: str
    calls: list[dict[str, str]] = field(default_factory=list)
    answers: str | None = None

    @classmethod
    def stored(cls, origin: str, text: str, value: Any) -> "Turn":
        """From a record. Its value may be a caller's own, so only the shape that `value` writes is believed."""
        role, value = ROLES.get(origin, "user"), value if isinstance(value, dict) else {}
        calls = value.get("tool_calls") if role == "assistant" else None
        answers = value.get("tool_call_id") if role == "tool" else None
        believed = [read_call(each) for each in calls if isinstance(each, dict)] if isinstance(calls, list) else []
        return cls(role, text, believed, answers if isinstance(answers, str) else None)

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
        return replace(self, text=secrets.redact(self.text), calls=calls)


def read_call(given: Json) -> dict[str, str]:
    function = given["function"] if isinstance(given.get("function"), dict) else given
    arguments = function.get("arguments", function.get("input", {}))
    return {
        "id": storable_text(given.get("id")),
        "name": storable_text(function.get("name")),
        "arguments": storable_text(arguments),
    }


def storable_text(value: Any) -> str:
    return UNSTORABLE.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

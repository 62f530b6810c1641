"""What every provider takes and gives. A provider is a module that fits `Provider`."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

Json: TypeAlias = dict[str, Any]
Fault: TypeAlias = Literal["refusal", "incomplete", "truncated", "tool_call", "unknown_stop", "malformed"]


@dataclass(frozen=True)
class Outage:
    """A failure that time may mend. `retry_after` is the seconds that the server asked for, or 0."""

    status: int | None = None
    retry_after: float = 0


class SendFailed(Exception):
    """No reply arrived. The message is ours, never the server's, so it is safe to show and to log."""

    def __init__(self, message: str, outage: Outage | None = None) -> None:
        super().__init__(message)
        self.outage = outage


@dataclass(frozen=True)
class Model:
    """A model with settings that it supports. A setting of None is left to the provider."""

    provider: str
    name: str
    effort: str | None
    temperature: float | None
    top_p: float | None
    max_output_tokens: int
    context_window: int
    reasons: bool = True


@dataclass(frozen=True)
class Prompt:
    """`parts` are the separate content parts of one user turn, and `earlier` the items replayed before it."""

    instructions: str
    parts: Sequence[str]
    schema_name: str
    schema: Json
    earlier: Sequence[Json] = ()


@dataclass(frozen=True)
class Completion:
    """A reply, read. Exactly one of `text` and `fault` is set.

    The counts are the provider's own. `input_tokens` is all that it read, the `cached_tokens` among them.
    """

    text: str | None
    fault: Fault | None
    output_tokens: int | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None


class Provider(Protocol):
    def build(self, model: Model, prompt: Prompt) -> Json: ...

    def user_turn(self, parts: Sequence[str]) -> Json: ...

    def assistant_turn(self, reply: Any) -> list[Json]: ...

    def read(self, raw: Json) -> Completion: ...

    def connect(self, **options: Any) -> Any:
        """The SDK's asynchronous client."""

    def create(self, client: Any, payload: Json) -> Awaitable[Any]:
        """The SDK's raw response."""


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}

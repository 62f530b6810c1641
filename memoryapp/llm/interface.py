"""What every provider takes and gives. A provider is a module that fits `Provider`."""

from collections.abc import Sequence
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

    def __init__(self, message: str, outage: Outage | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.outage, self.status = outage, status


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
    # What the provider is to keep or do beyond one plain answer. `compaction` is threshold or on_demand.
    chain: bool | None = None
    cache: bool | None = None
    citations: bool | None = None
    compaction: str | None = None
    compact_at_tokens: int | None = None


@dataclass(frozen=True)
class Prompt:
    """`parts` are the separate content parts of one user turn, and `earlier` the items replayed before it."""

    instructions: str
    parts: Sequence[str]
    schema_name: str
    schema: Json
    earlier: Sequence[Json] = ()
    # For a chain: the metadata to store the response with, and the stored response that stands for `earlier`.
    seal: str | None = None
    previous: str | None = None
    # Requests share a cache only if they share this.
    cache_key: str | None = None
    # Let the provider compact at the model's threshold, with these instructions if it takes any.
    compact: str | None = None


@dataclass(frozen=True)
class Summary:
    """A compaction. `items` go back as they are. `text` is None if it is encrypted, and `proof` if it is unsigned."""

    items: list[Json]
    text: str | None
    proof: str | None


@dataclass(frozen=True)
class Citation:
    """The span of the prose that cites, and what the provider says that it cites. Neither of those is checked."""

    start: int
    end: int
    document: Any
    quote: Any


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

    @property
    def tokens(self) -> dict[str, int]:
        return given(input=self.input_tokens, cached=self.cached_tokens, output=self.output_tokens)


class Provider(Protocol):
    def build(self, model: Model, prompt: Prompt) -> Json: ...

    def user_turn(self, parts: Sequence[str]) -> Json: ...

    def assistant_turn(self, reply: Any) -> list[Json]: ...

    def read(self, raw: Json) -> Completion: ...

    def connect(self, **options: Any) -> Any:
        """The SDK's asynchronous client."""

    def method(self, payload: Json) -> str:
        """The dotted name of the client's method that takes the payload."""


class Compactor(Protocol):
    def compaction(self, model: Model, instructions: str, earlier: Sequence[Json], how: str) -> Json:
        """The request for a summary of the earlier turns, now."""

    def summary_in(self, raw: Any) -> Summary | None: ...


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}

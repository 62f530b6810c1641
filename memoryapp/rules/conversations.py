"""What the conversation routes take, and which messages of a transcript were sent before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, model_validator

from accounts.inputs import Input, Name, Slug, Time
from memoryapp.rules import limits
from memoryapp.rules.filters import Paging


class Message(Input):
    """In OpenAI's or Anthropic's shape. Fields that Wellkept has no use for are ignored."""

    model_config = ConfigDict(extra="allow")

    id: Name | None = None
    role: Literal["user", "assistant", "tool", "system", "developer"] | None = None
    content: Annotated[str, Field(strict=True)] | list[Any] | None = None
    at: Time | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: Name | None = None

    @model_validator(mode="after")
    def _has_a_role(self) -> Self:
        if self.role is None and not isinstance(self.extra("type"), str):
            raise ValueError("Give the message a role")
        return self

    def extra(self, name: str) -> Any:
        return (self.model_extra or {}).get(name)


class NewMessages(Input):
    verbatim = ("messages",)

    purpose: Slug | None = None
    messages: Annotated[list[Message], Field(min_length=1, max_length=limits.TRANSCRIPT)]
    context: UUID | None = Field(None, description="The context that the assistant's turns were answered from.")
    extract: StrictBool | None = Field(None, description="By default, on where a model is configured.")


class Remembering(Input):
    purpose: Slug
    remember: StrictBool


class ConversationFilter(Paging):
    purpose: Slug | None = None


@dataclass(frozen=True)
class Mark:
    """How a message is recognised."""

    content: UUID
    given_id: UUID | None
    at: datetime | None

    def may_be(self, other: "Mark") -> bool:
        pairs = [(self.given_id, other.given_id), (self.at, other.at)]
        return self.content == other.content and all(None in pair or pair[0] == pair[1] for pair in pairs)


def repeats(offered: Sequence[Mark], known: dict[int, Mark], length: int) -> dict[int, int]:
    """For each offered message that was sent before, its ordinal among the `length` that were.

    An id or a time settles it. Without those, the request's opening must continue to the conversation's end, or
    match two messages in a row: one "yes" is not the "yes" of ten turns ago.
    """
    by_id = {mark.given_id: ordinal for ordinal, mark in known.items() if mark.given_id}
    by_content = defaultdict(list)
    for ordinal in sorted(known):
        by_content[known[ordinal].content].append(ordinal)
    best: tuple[int, int] = (0, 0)
    for start in by_content[offered[0].content] if offered else []:
        if min(len(offered), length - start) <= best[0]:
            break
        run = 0
        while run < len(offered) and start + run in known and offered[run].may_be(known[start + run]):
            run += 1
        if run > best[0] and (run > 1 or start + run == length):
            best = (run, start)
    found = {index: best[1] + index for index in range(best[0])}
    by_time = {(mark.content, mark.at): ordinal for ordinal, mark in known.items() if mark.at}
    for index, mark in enumerate(offered):
        timed = by_time.get((mark.content, mark.at))
        if mark.given_id in by_id:
            found[index] = by_id[mark.given_id]
        elif timed is not None and mark.may_be(known[timed]):
            found[index] = timed
    return found

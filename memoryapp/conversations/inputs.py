"""What the conversation routes take."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, model_validator

from accounts.inputs import Input, Name, Slug, Time
from memoryapp.common import limits
from memoryapp.common.paging import Paging


class Message(Input):
    """In OpenAI's or Anthropic's shape. Fields that Wellkept has no use for are ignored."""

    model_config = ConfigDict(extra="allow")

    id: Name | None = None
    role: Literal["user", "assistant", "tool", "system", "developer"] | None = None
    content: Annotated[str, Field(strict=True)] | list[Any] | None = None
    at: Time | None = None
    tool_calls: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = None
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
    extract: StrictBool | None = Field(None, description="False draws no memories from these turns, now or later.")


class Remembering(Input):
    purpose: Slug
    remember: StrictBool


class ConversationFilter(Paging):
    purpose: Slug | None = None

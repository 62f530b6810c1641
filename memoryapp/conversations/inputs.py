"""What the conversation routes take."""

from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, model_validator

from accounts.inputs import Input, Name, Slug, Time
from memoryapp.common import limits
from memoryapp.common.paging import Paging
from memoryapp.conversations.parse import role_of, turns_in, unwrapped
from memoryapp.records.turns import Turn

# The second is what OpenAI's Agents SDK gives every item of another provider.
PLACEHOLDER_IDS = ("", "__fake_id__")


class Message(Input):
    """As OpenAI, Anthropic, Gemini, Bedrock, Ollama, Vercel's AI SDK, LangChain or LlamaIndex gives it.

    A shape or a part that is not understood is refused by name.
    """

    model_config = ConfigDict(extra="allow")

    id: Name | None = None
    role: Name | None = None
    content: Any = None
    at: Time | None = None
    _turns: list[Turn]

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        message = unwrapped(data)
        given = message.get("id")
        return message | {"id": str(given) if type(given) is int else None if given in PLACEHOLDER_IDS else given}

    @model_validator(mode="after")
    def _read(self) -> Self:
        self._turns = turns_in(dict(self))
        return self

    @property
    def turns(self) -> list[Turn]:
        return self._turns

    @property
    def is_instruction(self) -> bool:
        return role_of(dict(self)) == "system"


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


class Transcript(Input):
    purpose: Slug | None = None
    conversation: Name | None = Field(None, description="Its id, if its turns were saved. They are then known exactly.")
    messages: Annotated[list[dict[str, Any]], Field(max_length=limits.TRANSCRIPT, fail_fast=True)]

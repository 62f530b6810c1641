"""Wellkept as a LlamaIndex memory."""

import asyncio
import logging
from typing import Any, Self
from uuid import uuid4

from llama_index.core.base.llms.types import ChatMessage, MessageRole
from llama_index.core.bridge.pydantic import Field
from llama_index.core.memory import BaseMemoryBlock, Memory

from wellkept import Client

logger = logging.getLogger(__name__)


class _Recalled(ChatMessage):
    """A context's text. As a message of its own, no `insert_method` can move it into the system message."""


def _said(messages: list[ChatMessage]) -> list[ChatMessage]:
    return [each for each in messages if each.role == MessageRole.USER and (each.content or "").strip()]


class WellkeptBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Recalls for the person's latest turn. The memory's `session_id` is the conversation.

    LlamaIndex hands a block no turn until the chat overflows. So this one saves the person's turns when it is read,
    unless a `WellkeptMemory` is saving each turn as it comes.
    """

    name: str = "wellkept"
    accept_short_term_memory: bool = False
    client: Client = Field(exclude=True, repr=False)
    recall: dict[str, Any] = Field(default_factory=dict, description="Fields for each recall, such as budget_tokens.")
    save_on_read: bool = True
    context: str | None = Field(default=None, description="The id of the latest recall.")
    skipped: list[str] = Field(default_factory=list, description="Why each turn that was not kept was not.")

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        conversation, said = block_kwargs.get("session_id"), _said(messages or [])
        # An agent passes as `input` the turn that it has already put.
        if len(said) > 1 and messages and messages[-2:] == [said[-1]] * 2:
            said.pop()
        query = said[-1].content if said else None
        context = await asyncio.to_thread(self.client.recall, query, conversation=conversation, **self.recall)
        self.context = context["id"]
        if self.save_on_read and conversation:
            await self.save(conversation, said, new=False)
        return [_Recalled(role=MessageRole.USER, content=context["text"])] if context["text"] else []

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if not messages:
            return
        if not (conversation := messages[0].additional_kwargs.get("session_id")):
            raise ValueError("Name the conversation, as in aput(messages, session_id=...).")
        await self.save(conversation, _said(messages), new=False)

    async def save(self, conversation: str, messages: list[ChatMessage], *, new: bool) -> None:
        """Keep the text of these turns. Unless they are `new`, Wellkept skips those that it has seen."""
        turns = [
            {"role": each.role.value, "content": each.content, "id": str(uuid4()) if new else None}
            for each in messages
            if each.role in (MessageRole.USER, MessageRole.ASSISTANT) and (each.content or "").strip()
        ]
        if not turns:
            return
        captured = await asyncio.to_thread(self.client.add_messages, conversation, turns, self.context)
        for result in captured["results"]:
            if result["outcome"] == "skipped" and result["reason"] != "seen":
                self.skipped.append(str(result["reason"]))
                logger.warning("A turn was not kept: %s", result["reason"])


class WellkeptMemory(Memory):
    """A `Memory` that saves each turn as it comes, and puts what is recalled in the person's present turn."""

    saves: bool = True
    answered_from: str | None = Field(default=None, description="The id of the context behind the latest reply.")

    @classmethod
    def from_client(
        cls, client: Client, *, recall: dict[str, Any] | None = None, save: bool = True, **options: Any
    ) -> Self:
        """`recall` holds fields for each recall. `options`, such as `session_id`, go to `Memory.from_defaults`."""
        block = WellkeptBlock(client=client, recall=recall or {}, save_on_read=False)
        blocks = [block, *options.pop("memory_blocks", ())]
        memory: Any = cls.from_defaults(memory_blocks=blocks, **options)
        memory.saves = save
        return memory

    @property
    def block(self) -> WellkeptBlock:
        for block in self.memory_blocks:
            if isinstance(block, WellkeptBlock):
                return block
        raise ValueError("Make this memory with WellkeptMemory.from_client(client).")

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        # Memory passes `input` on to its blocks only if it is a string.
        question = input.content if isinstance(input, ChatMessage) else input
        found = await super().aget(question, **block_kwargs)
        recalled = [block for each in found if isinstance(each, _Recalled) for block in each.blocks]
        messages = [each for each in found if not isinstance(each, _Recalled)]
        if not recalled:
            return messages
        turn = next((each for each in reversed(messages) if each.role == MessageRole.USER), None)
        if turn is None or (question is not None and turn is not messages[-1]):
            # The caller has yet to add the question, which will follow this.
            return [*messages, ChatMessage(role=MessageRole.USER, blocks=recalled)]
        joined = turn.model_copy(update={"blocks": [*recalled, *turn.blocks]})
        return [joined if each is turn else each for each in messages]

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await super().aput_messages(messages)
        if any(each.role == MessageRole.ASSISTANT for each in messages):
            self.answered_from = self.block.context
        if self.saves:
            await self.block.save(self.session_id, messages, new=True)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """A history that is handed over is not saved again, except a last turn that still awaits its reply."""
        await super().aset(messages)
        if self.saves:
            await self.block.save(self.session_id, _said(messages[-1:]), new=False)

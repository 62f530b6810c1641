"""Wellkept as a LlamaIndex memory."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self
from uuid import uuid4

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.llms.types import ChatMessage, MessageRole
from llama_index.core.bridge.pydantic import Field
from llama_index.core.memory import BaseMemoryBlock, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus

from wellkept import Client
from wellkept.llamaindex_messages import mend, spoken
from wellkept.outages import DOWN, WhenDown, checked_choice

logger = logging.getLogger(__name__)


class _Recalled(ChatMessage):
    """A context's text. As a message of its own, no `insert_method` can move it into the system message."""


def _said(messages: list[ChatMessage]) -> list[ChatMessage]:
    return [each for each in messages if each.role == MessageRole.USER and (each.content or "").strip()]


def _present_turn(messages: list[ChatMessage], question: str | None) -> list[ChatMessage]:
    """Keep the instructions, and the person's last turn with what follows it, unless a new one is yet to be added."""
    start = max((index for index, message in enumerate(messages) if message.role == MessageRole.USER), default=0)
    if question is not None and messages and messages[-1].content != question:
        start = len(messages)
    return [message for index, message in enumerate(messages) if index >= start or message.role == MessageRole.SYSTEM]


class WellkeptBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Mends the chat, and recalls for the person's latest turn. The memory's `session_id` is the conversation.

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
    goes_on: bool = Field(default=False, description="Log that Wellkept is down, and raise nothing.")
    down: bool = Field(default=False, description="The latest read went on without Wellkept.")
    unsent: list[Any] = Field(default_factory=list, exclude=True, repr=False, description="Turns that wait for it.")

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        conversation, chat = block_kwargs.get("session_id"), list(messages or [])
        # An agent passes as `input` the turn that it has already put.
        if len(chat) > 1 and chat[-1] == chat[-2] and _said(chat[-1:]):
            chat.pop()
        as_said = [message.model_copy() for message in _said(chat)]
        self.context, self.down = None, True
        with self._going_on():
            # These are the very objects that the memory is about to give the model, fresh from its store.
            await asyncio.to_thread(mend, self.client, conversation, chat)
            query = said[-1].content if (said := _said(chat)) else None
            context = await asyncio.to_thread(self.client.recall, query, conversation=conversation, **self.recall)
            self.context, self.down = context["id"], False
        if self.down:
            return []
        if self.save_on_read and conversation:
            await self.save(conversation, as_said, new=False)
        return [_Recalled(role=MessageRole.USER, content=context["text"])] if context["text"] else []

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except DOWN as error:
            if not self.goes_on:
                raise
            logger.warning("Going on without Wellkept: %s", error.code)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if not messages:
            return
        if not (conversation := messages[0].additional_kwargs.get("session_id")):
            raise ValueError("Name the conversation, as in aput(messages, session_id=...).")
        await self.save(conversation, _said(messages), new=False)

    async def save(self, conversation: str, messages: list[ChatMessage], *, new: bool) -> None:
        """Keep the text of these turns, after any that are `unsent`. Unless `new`, those seen before are skipped."""
        # A turn that may be sent late needs its time, or it would pass for words said after a later erasure.
        at = datetime.now(UTC) if new and self.goes_on else None
        turns = [
            {"role": message.role.value, "content": words, "id": str(uuid4()) if new else None, "at": at}
            for message in messages
            if message.role in (MessageRole.USER, MessageRole.ASSISTANT) and (words := spoken(message)).strip()
        ]
        if turns:
            self.unsent.append((conversation, turns, self.context))
        with self._going_on():
            while self.unsent:
                sending = self.unsent.pop(0)
                try:
                    captured = await asyncio.to_thread(self.client.add_messages, *sending)
                except DOWN:
                    if self.goes_on:
                        self.unsent.insert(0, sending)
                    raise
                for result in captured["results"]:
                    if result["outcome"] == "skipped" and result["reason"] != "seen":
                        self.skipped.append(str(result["reason"]))
                        logger.warning("A turn was not kept: %s", result["reason"])


class WellkeptMemory(Memory):
    """A `Memory` that saves each turn as it comes, and puts what is recalled in the person's present turn."""

    saves: bool = True
    when_down: WhenDown = "raise"
    answered_from: str | None = Field(default=None, description="The id of the context behind the latest reply.")

    @classmethod
    def from_client(
        cls,
        client: Client,
        *,
        recall: dict[str, Any] | None = None,
        save: bool = True,
        when_down: WhenDown = "raise",
        **options: Any,
    ) -> Self:
        """`recall` holds fields for each recall. `options`, such as `session_id`, go to `Memory.from_defaults`."""
        block = WellkeptBlock(
            client=client, recall=recall or {}, save_on_read=False, goes_on=checked_choice(when_down) != "raise"
        )
        blocks = [block, *options.pop("memory_blocks", ())]
        memory: Any = cls.from_defaults(memory_blocks=blocks, **options)
        memory.saves, memory.when_down = save, when_down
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
        if self.block.down and self.when_down == "continue":
            return _present_turn(messages, question)
        if not recalled:
            return messages
        turn = next((each for each in reversed(messages) if each.role == MessageRole.USER), None)
        if turn is None or (question is not None and turn is not messages[-1]):
            # The caller has yet to add the question, which will follow this.
            return [*messages, ChatMessage(role=MessageRole.USER, blocks=recalled)]
        joined = turn.model_copy(update={"blocks": [*recalled, *turn.blocks]})
        return [joined if each is turn else each for each in messages]

    async def amend(self) -> int:
        """Mend the stored history itself, archive included, and count the messages that changed."""
        kept = {status: await self.aget_all(status) for status in (MessageStatus.ARCHIVED, MessageStatus.ACTIVE)}
        chat = [message for messages in kept.values() for message in messages]
        if changed := await asyncio.to_thread(mend, self.block.client, self.session_id, chat):
            await self.sql_store.delete_messages(self.session_id)
            for status, messages in kept.items():
                if messages:
                    await self.sql_store.add_messages(self.session_id, messages, status)
        return changed

    def mend(self) -> int:
        return asyncio_run(self.amend())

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

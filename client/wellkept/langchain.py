"""Middleware for LangChain's `create_agent`, over a `WellkeptStore`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langgraph.prebuilt.tool_node import ToolCallRequest

from wellkept.langgraph import WellkeptStore
from wellkept.langgraph_tools import acall_tool, call_tool
from wellkept.outages import DOWN, WhenDown, checked_choice

logger = logging.getLogger("wellkept.langgraph")


class WellkeptMiddleware(AgentMiddleware):
    """Mends what the model is given, and tells it of a write that waits or is refused."""

    def __init__(self, store: WellkeptStore, *, when_down: WhenDown = "raise") -> None:
        self.store, self.when_down = store, checked_choice(when_down)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        return handler(self._mended(request))

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]) -> Any:
        return await handler(await asyncio.to_thread(self._mended, request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return call_tool(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await acall_tool(request, handler)

    def _mended(self, request: ModelRequest) -> ModelRequest:
        messages: list[Any] = request.messages
        try:
            messages = self.store.mend(messages)
        except DOWN as error:
            if self.when_down == "raise":
                raise
            logger.warning("Going on without Wellkept: %s", error.code)
            if self.when_down == "continue":
                present = max((index for index, said in enumerate(messages) if said.type == "human"), default=0)
                messages = [said for index, said in enumerate(messages) if index >= present or said.type == "system"]
        return request.override(messages=messages)

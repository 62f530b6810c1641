"""Telling the program, and the model, of a write to the store that did not take effect."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest

from wellkept.errors import PendingReview, WellkeptError

WAITING = "wellkept_proposal"

logger = logging.getLogger("wellkept.langgraph")
_watchers: ContextVar[tuple[list[Exception], ...]] = ContextVar("wellkept_unsaved", default=())


def report(error: Exception) -> None:
    """LangMem's synchronous manager drops a store's exceptions, so raising is not enough. No words are logged."""
    logger.warning(
        "A write did not take effect: %s", error if isinstance(error, PendingReview) else type(error).__name__
    )
    for unsaved in _watchers.get():
        unsaved.append(error)


@contextmanager
def watching() -> Iterator[list[Exception]]:
    """Collect what is reported in the block."""
    unsaved: list[Exception] = []
    token = _watchers.set((*_watchers.get(), unsaved))
    try:
        yield unsaved
    finally:
        _watchers.reset(token)


def tool_node(tools: Sequence[Any], **options: Any) -> ToolNode:
    """A `ToolNode` in which a write that waits is a result and no error, and Wellkept's refusals reach the model."""
    return ToolNode(tools, wrap_tool_call=call_tool, awrap_tool_call=acall_tool, **options)


def call_tool(request: ToolCallRequest, run: Callable[[ToolCallRequest], Any]) -> Any:
    if repeated := _answer_to_a_repeat(request):
        return repeated
    with watching() as unsaved:
        try:
            return _told(request, run(request), unsaved)
        except WellkeptError as error:
            return _answer(request, error)


async def acall_tool(request: ToolCallRequest, run: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
    if repeated := _answer_to_a_repeat(request):
        return repeated
    with watching() as unsaved:
        try:
            return _told(request, await run(request), unsaved)
        except WellkeptError as error:
            return _answer(request, error)


def _told(request: ToolCallRequest, result: Any, unsaved: list[Exception]) -> Any:
    """Mend the answer of a node whose `handle_tool_errors` took a write that waits for a failure."""
    failed = isinstance(result, ToolMessage) and result.status == "error"
    return _answer(request, unsaved[-1]) if failed and unsaved and isinstance(unsaved[-1], PendingReview) else result


def _answer(request: ToolCallRequest, error: WellkeptError) -> ToolMessage:
    call = {"name": request.tool_call["name"], "tool_call_id": request.tool_call["id"]}
    if isinstance(error, PendingReview):
        said = f"{error.detail} until the person approves it. Give them that link, and do not send this again."
        return ToolMessage(said, artifact={WAITING: error.proposal}, **call)
    return ToolMessage(f"This failed ({error.code}): {error.detail}", status="error", **call)


def _answer_to_a_repeat(request: ToolCallRequest) -> ToolMessage | None:
    """Answer as before a call that the last step made too, and that waits. LangMem would give it a new key."""
    state, call = request.state, request.tool_call
    messages = state.get("messages", []) if isinstance(state, Mapping) else getattr(state, "messages", state)
    steps = [message for message in messages if isinstance(message, AIMessage | HumanMessage)]
    earlier = getattr(steps[-2], "tool_calls", []) if len(steps) > 1 else []
    same = {made["id"] for made in earlier if (made["name"], made["args"]) == (call["name"], call["args"])}
    results = (message for message in reversed(messages) if getattr(message, "tool_call_id", None) in same)
    result = next(results, None)
    if result and isinstance(result.artifact, dict) and WAITING in result.artifact:
        return result.model_copy(update={"tool_call_id": call["id"], "id": None})
    return None

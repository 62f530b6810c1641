"""Reading LlamaIndex's messages for Wellkept, and writing mended words back into them."""

import re
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, MessageRole, TextBlock, ThinkingBlock, ToolCallBlock

from wellkept import Client

# ReActAgent keeps its steps and its answer as one reply.
REACT_STEPS = ("Thought: ", "Observation: ")
REACT_ANSWER = re.compile(r"\nAnswer(?: \(Starts With\))?: ")
CALL_FIELDS = ("tool_calls", "tool_call_id")


def spoken(message: ChatMessage) -> str:
    """Return what a message says to the other party."""
    text = message.content or ""
    if message.role == MessageRole.ASSISTANT and text.startswith(REACT_STEPS):
        for step in reversed(list(re.finditer(r"^Thought: ", text, re.MULTILINE))):
            if answer := REACT_ANSWER.search(text, step.start()):
                return text[answer.end() :]
    return text


def mend(client: Client, conversation: str | None, messages: list[ChatMessage]) -> int:
    """Mend the messages in place, and count those that changed."""
    mended = client.mend([_as_json(message) for message in messages], conversation=conversation)
    for index in mended["changed"]:
        message, new = messages[index], mended["messages"][index]
        parts = iter(new["blocks"])
        blocks = (_with_words(block, next(parts)) if _part(block) else block for block in message.blocks)
        # Thinking is signed, so it cannot be edited.
        message.blocks = [block for block in blocks if not isinstance(block, ThinkingBlock)] or [TextBlock(text="")]
        message.additional_kwargs = message.additional_kwargs | new["additional_kwargs"]
    return len(mended["changed"])


def _as_json(message: ChatMessage) -> dict[str, Any]:
    return {
        "role": message.role.value,
        "blocks": [part for block in message.blocks if (part := _part(block))],
        "additional_kwargs": {name: value for name, value in message.additional_kwargs.items() if name in CALL_FIELDS},
    }


def _part(block: object) -> dict[str, Any] | None:
    match block:
        case TextBlock():
            return {"type": "text", "text": block.text}
        case ThinkingBlock():
            return {"type": "reasoning", "text": block.content}
        case ToolCallBlock():
            return {"type": "tool_call", "id": block.tool_call_id, "name": block.tool_name, "args": block.tool_kwargs}
    return None


def _with_words(block: Any, part: dict[str, Any]) -> Any:
    return block.model_copy(update={"tool_kwargs": part["args"]} if "args" in part else {"text": part["text"]})

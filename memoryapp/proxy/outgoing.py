"""Putting the block of memory into a client's messages."""

from collections.abc import Sequence

from memoryapp.conversations.mending import without_thinking
from memoryapp.records.turns import Json


def with_block(messages: Sequence[Json], newest: int, block: str) -> list[Json]:
    """Open the person's newest message with the block.

    There it has no more authority than their own words, roles still alternate, and what comes before can be cached.
    """
    # Earlier thinking was signed after an earlier block, which is no longer there.
    earlier = [without_thinking(message) for message in messages[:newest]]
    content = messages[newest].get("content")
    if block and isinstance(content, list):
        # Anthropic wants tools' results first.
        results = sum(isinstance(part, dict) and part.get("type") == "tool_result" for part in content)
        content = [*content[:results], {"type": "text", "text": block}, *content[results:]]
    elif block:
        content = f"{block}\n\n{content}"
    return [*earlier, messages[newest] | {"content": content}, *messages[newest + 1 :]]

"""A model's reasoning in a client's transcript. It is signed or encrypted, so it cannot be searched or edited."""

from collections.abc import Sequence
from typing import Any

from memoryapp.llm.replies import at, kind
from memoryapp.records.turns import Json

SIGNED = ("thinking", "redacted_thinking")
DROPPED_REASONING = "[Earlier reasoning is withheld.]"


def without_reasoning(messages: Sequence[Json]) -> list[Json]:
    """Take out all sealed reasoning. Each message keeps its place."""
    kept: list[Json] = []
    orphaned = False
    for message in messages:
        if kind(message) == "reasoning":
            kept.append({"role": "assistant", "content": DROPPED_REASONING})
            orphaned = True
        else:
            orphaned = orphaned and message.get("role") != "user"
            kept.append(_without_parts(_unlinked(message) if orphaned else message))
    return kept


def _without_parts(message: Json) -> Json:
    message = {name: part for name, part in message.items() if name not in ("reasoning_details", "thinking_blocks")}
    if not (isinstance(content := message.get("content"), list) and any(map(_is_sealed, content))):
        return message
    kept = [_unlinked(part) for part in content if not _is_sealed(part)]
    return message | {"content": kept or [{"type": "text", "text": DROPPED_REASONING}]}


def _is_sealed(part: Any) -> bool:
    return kind(part) in SIGNED or (kind(part) == "reasoning" and bool(at(part, "encrypted_content") or at(part, "id")))


def _unlinked(item: Any) -> Any:
    """OpenAI ties an item to its reasoning by the item's id. A call is still matched to its result by `call_id`."""
    linked = str(at(item, "id")).startswith(("msg_", "fc_"))
    return {name: part for name, part in item.items() if name != "id"} if linked else item

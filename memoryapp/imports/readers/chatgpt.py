"""Reads ChatGPT's export: its conversations, and the memories that it saved or listed in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memoryapp.imports.readers import chats
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading
from memoryapp.imports.readers.chatgpt_memory import ASSISTANT, SavedMemories, Sighting
from memoryapp.imports.readers.chats import as_dict, as_list, as_text, as_time
from memoryapp.imports.readers.zip import Part

PRIVATE = "You told ChatGPT not to remember this conversation."
ACKNOWLEDGEMENT = "model set context updated"
# The kind of record, the field with the bare text, and the field with the text in ChatGPT's wrapping.
INSTRUCTIONS = [
    ("report", "about_user_message", "user_profile"),
    ("preference", "about_model_message", "user_instructions"),
]


@dataclass
class Node:
    parent: str
    role: str
    name: str
    recipient: str
    content: dict[str, Any]
    metadata: dict[str, Any]
    text: str
    at: datetime | None
    hidden: bool

    @property
    def visible(self) -> bool:
        return bool(self.text) and self.role in ("user", "assistant") and self.recipient == "all" and not self.hidden


def read(parts: list[Part], reading: Reading) -> Iterator[Candidate]:
    saved, transcripts = SavedMemories(reading.zone), chats.Transcripts(ASSISTANT, reading)
    guessed = 0
    shards = [part for part in parts if part.shape.part == "conversations"]
    for number, (_, conversation) in enumerate(chats.entries(shards, reading), 1):
        location = f"conversation {number}"
        if conversation.get("is_do_not_remember"):
            yield Candidate("A private conversation", SKIPPED, PRIVATE, location)
            continue
        nodes = {id: _node(as_dict(node), reading) for id, node in as_dict(conversation.get("mapping")).items()}
        parents = {id: node.parent for id, node in nodes.items()}
        leaf = as_text(conversation.get("current_node"))
        if nodes and leaf not in nodes:
            guessed += 1
            leaf = chats.newest_leaf(parents, {id: node.at for id, node in nodes.items()})
        current = chats.branch(parents, leaf)
        name = as_text(conversation.get("conversation_id")) or as_text(conversation.get("id"))
        started = as_time(conversation.get("create_time"), reading.zone) or chats.LONG_AGO
        _note_memories(saved, nodes, set(current), Sighting(location, started, transcripts.name_of(number, name)))
        turns = [chats.ChatTurn(node.role, node.text, node.at) for id in current if (node := nodes[id]).visible]
        yield from transcripts.candidates(number, name, as_text(conversation.get("title")), turns)
    yield from saved.candidates()
    if not saved.memories:
        reading.warnings.append(chats.PASTE_INSTEAD.format(ASSISTANT))
    if guessed:
        reading.warnings.append(
            f"Conversations that do not say which branch was current: {guessed}. The newest branch was taken."
        )
    transcripts.finish()


def _node(node: dict[str, Any], reading: Reading) -> Node:
    message = as_dict(node.get("message"))
    author, content, metadata = (as_dict(message.get(key)) for key in ("author", "content", "metadata"))
    return Node(
        parent=as_text(node.get("parent")),
        role=as_text(author.get("role")),
        name=as_text(author.get("name")),
        recipient=as_text(message.get("recipient")) or "all",
        content=content,
        metadata=metadata,
        text=_words(content),
        at=as_time(message.get("create_time"), reading.zone),
        hidden=bool(metadata.get("is_visually_hidden_from_conversation")) or message.get("channel") == "analysis",
    )


def _words(content: dict[str, Any]) -> str:
    """Return what was typed or spoken, without pictures, reasoning, code that was run or pages that were read."""
    if content.get("content_type") not in ("text", "multimodal_text"):
        return ""
    pieces = (
        as_text(part["text"] if as_dict(part).get("content_type") == "audio_transcription" and "text" in part else part)
        for part in as_list(content.get("parts"))
    )
    return "\n".join(filter(None, pieces))


def _note_memories(saved: SavedMemories, nodes: dict[str, Node], current: set[str], start: Sighting) -> None:
    acknowledged = {
        node.parent
        for node in nodes.values()
        if (node.role, node.name) == ("tool", "bio") and node.text.lower().startswith(ACKNOWLEDGEMENT)
    }
    for id, node in nodes.items():
        content_type = node.content.get("content_type")
        sighting = replace(start, at=node.at or start.at)
        if (node.role, node.recipient) == ("assistant", "bio") and node.text:
            saved.write(node.text, sighting, current=id in current, acknowledged=id in acknowledged)
        elif content_type == "model_editable_context":
            saved.snapshot(as_text(node.content.get("model_set_context")), sighting)
        elif content_type == "user_editable_context" or "user_context_message_data" in node.metadata:
            bare = as_dict(node.metadata.get("user_context_message_data"))
            for kind, bare_field, wrapped_field in INSTRUCTIONS:
                if text := as_text(bare.get(bare_field)) or _unwrapped(as_text(node.content.get(wrapped_field))):
                    saved.instruction(kind, text, sighting)


def _unwrapped(text: str) -> str:
    return text.partition("```")[2].rpartition("```")[0].strip() if text.count("```") > 1 else text

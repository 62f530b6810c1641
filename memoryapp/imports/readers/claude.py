"""Claude's export: its memory summaries, the instructions of projects, and conversations."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from memoryapp.imports.readers import chats
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading
from memoryapp.imports.readers.chats import as_dict, as_list, as_text, as_time
from memoryapp.imports.readers.claude_memory import ASSISTANT, memories
from memoryapp.imports.readers.zip import Part

MANIFEST = (
    "This is only the list of an export's files, and holds no memories. "
    "Download memories-000.zip from Claude, and upload that."
)
PLACEHOLDER = re.compile(r"(```\n)?This block is not supported on your current device yet\.(\n```)?\n?")
ROLES = {"human": "user", "assistant": "assistant"}
# Projects come first, as memories name them by id.
ORDER = ("projects", "memories", "conversations")


def read(parts: list[Part], reading: Reading) -> Iterator[Candidate]:
    transcripts = chats.Transcripts(ASSISTANT, reading)
    names: dict[str, str] = {}
    numbers: Counter[str] = Counter()
    found = False
    files = [part for kind in ORDER for part in parts if part.shape.part == kind]
    for kind, entry in chats.entries(files, reading):
        numbers[kind] += 1
        if kind == "conversations":
            id, title = as_text(entry.get("uuid")), as_text(entry.get("name"))
            yield from transcripts.candidates(numbers[kind], id, title, _turns(entry, reading))
            continue
        for candidate in _project(entry, numbers[kind], names) if kind == "projects" else memories(entry, names):
            found = found or candidate.disposition != SKIPPED
            yield candidate
    if not found:
        kinds = {part.shape.part for part in parts}
        if "manifest" in kinds:
            reading.warnings.append(MANIFEST)
        else:
            reading.warnings.append(chats.PASTE_INSTEAD.format(ASSISTANT))
            if "memories" not in kinds:
                reading.warnings.append("If Claude gave you several files, the memories are in memories-000.zip.")
    transcripts.finish()


def _project(project: dict[str, Any], number: int, names: dict[str, str]) -> Iterator[Candidate]:
    id, location = as_text(project.get("uuid"))[:100], f"project {number}"
    name = names[id] = as_text(project.get("name"))[:200] or id or location
    if project.get("is_starter_project"):
        yield Candidate(name, SKIPPED, "This is Claude's own example project.", location)
        return
    if instructions := as_text(project.get("prompt_template")):
        yield Candidate(instructions, location=location, kind="preference", applies_to=name)
    for document in as_list(project.get("docs")):
        filename = as_text(as_dict(document).get("filename")) or "Untitled document"
        yield Candidate(filename, SKIPPED, "This is a project's document, not a memory.", location)


def _turns(conversation: dict[str, Any], reading: Reading) -> list[chats.ChatTurn]:
    listed = [as_dict(message) for message in as_list(conversation.get("chat_messages"))]
    messages = {as_text(message.get("uuid")) or str(index): message for index, message in enumerate(listed)}
    times = {id: as_time(message.get("created_at"), reading.zone) for id, message in messages.items()}
    parents = {id: as_text(message.get("parent_message_uuid")) for id, message in messages.items()}
    current = list(messages)
    # Older exports name no parents, or the root as everyone's.
    if any(parent in messages for parent in parents.values()):
        leaf = as_text(conversation.get("current_leaf_message_uuid"))
        current = chats.branch(parents, leaf if leaf in messages else chats.newest_leaf(parents, times))
    return [
        chats.ChatTurn(role, text, times[id])
        for id in current
        if (role := ROLES.get(as_text(messages[id].get("sender")))) and (text := _words(messages[id]))
    ]


def _words(message: dict[str, Any]) -> str:
    """`text` mixes in reasoning and placeholders, so it serves only where there are no blocks."""
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    if not blocks:
        return PLACEHOLDER.sub("", as_text(message.get("text"))).strip()
    return "\n\n".join(text for block in blocks if block.get("type") == "text" and (text := as_text(block.get("text"))))

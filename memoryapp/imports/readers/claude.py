"""Reads Claude's export: its memory summaries, the instructions of projects, and conversations."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from memoryapp.imports.readers import chats
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading, hold
from memoryapp.imports.readers.chats import as_dict, as_list, as_text, as_time
from memoryapp.imports.readers.tidy import heading_for
from memoryapp.imports.readers.zip import Part
from memoryapp.text import markdown
from memoryapp.text.markdown import Role

MANIFEST = (
    "This is only the list of an export's files, and holds no memories. "
    "Download memories-000.zip from Claude, and upload that."
)
PLACEHOLDER = re.compile(r"(```\n)?This block is not supported on your current device yet\.(\n```)?\n?")
ROLES = {"human": "user", "assistant": "assistant"}
# Projects come first, as memories name them by id.
ORDER = ("projects", "memories", "conversations")
ASSISTANT = "Claude"
# Claude titles sections in bold, and their parts in italics. A sentence in either is no title.
TITLE = re.compile(r"\*\*(?P<section>[^*]{0,80}[^*.!?])\*\*:?|\*(?P<part>[^* ][^*]{0,80}[^*.!?])\*")
BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
BASIS = re.compile(r"\[(stated|inferred)\]\s*", re.IGNORECASE)
RELATIVE_DATE = re.compile(
    r"\b(today|tonight|tomorrow|yesterday|(next|last|this) (week|weekend|month|year))\b", re.IGNORECASE
)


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
        for candidate in _project(entry, numbers[kind], names) if kind == "projects" else _memories(entry, names):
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


def _memories(entry: dict[str, Any], project_names: dict[str, str]) -> Iterator[Candidate]:
    yield from _candidates(as_text(entry.get("conversations_memory")), "memory summary")
    for number, (id, text) in enumerate(as_dict(entry.get("project_memories")).items(), 1):
        project = project_names.get(id) or id[:100] or f"project {number}"
        yield from _candidates(as_text(text), f"project memory {number}", project)
    for number, file in enumerate(map(as_dict, as_list(entry.get("memory_files"))), 1):
        path, location = as_text(file.get("path"))[:200], f"memory file {number}"
        empty = True
        for candidate in _candidates(as_text(file.get("content")), location):
            empty = False
            if path:
                candidate.metadata["file"] = path
            yield candidate
        if empty:
            yield Candidate(path or "Untitled file", SKIPPED, "This memory file is empty.", location)


def _candidates(memory: str, location: str, project: str | None = None) -> Iterator[Candidate]:
    for number, (section, block) in enumerate(_paragraphs(memory), 1):
        basis = BASIS.match(block)
        text = block[basis.end() :] if basis else block
        relative = RELATIVE_DATE.search(text)
        notes = {
            "origin": "Claude's summary",
            "section": section,
            "basis": basis and basis[1].lower(),
            "unresolved_date": relative and relative[0],
        }
        candidate = Candidate(text, location=f"{location}, entry {number}", speaker=ASSISTANT, applies_to=project)
        candidate.metadata = {name: note for name, note in notes.items() if note}
        candidate.heading = heading_for(text, section.split(" / "))
        if notes["basis"] == "inferred":
            hold(candidate, "Claude inferred this. You did not say it.")
        if text:
            yield candidate


def _paragraphs(memory: str) -> Iterator[tuple[str, str]]:
    """Yield each paragraph or outermost bullet, with its heading. A list stays with the line that introduces it."""
    top = markdown.front_matter_length(markdown.numbered(memory))
    section = part = ""
    lines: list[str] = []
    introduced = False
    for line in markdown.parse(islice(markdown.numbered(memory), top, None)):
        if lines and line.role in (Role.CODE, Role.CLOSING_FENCE):
            lines.append(line.text)
            continue
        title, bullet = TITLE.fullmatch(line.text), BULLET.match(line.text)
        body = line.text[bullet.end() :] if bullet else line.text
        divides = line.role in (Role.HEADING, Role.UNDERLINE, Role.RULE) and not line.text.startswith(" ")
        if lines and (not line.text or title or divides or BASIS.match(body) or (bullet and not introduced)):
            yield " / ".join(filter(None, (section, part))), "\n".join(lines).strip()
            lines = []
        if title and title["part"]:
            part = title["part"]
        elif title or divides:
            section, part = (title["section"] if title else line.title[:200]), ""
        elif lines:
            lines.append(line.text)
        elif line.text:
            lines, introduced = [body], not bullet and body.endswith(":")
    if lines:
        yield " / ".join(filter(None, (section, part))), "\n".join(lines).strip()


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
    """Join a message's text blocks. Its `text` field mixes in reasoning, and serves only if there are no blocks."""
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    if not blocks:
        return PLACEHOLDER.sub("", as_text(message.get("text"))).strip()
    return "\n\n".join(text for block in blocks if block.get("type") == "text" and (text := as_text(block.get("text"))))

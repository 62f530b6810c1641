"""Splits the Markdown in which Claude keeps its memory into entries. None of it has a date of its own."""

import io
import re
from collections.abc import Iterator
from typing import Any

from memoryapp.imports.readers.base import HELD, SKIPPED, Candidate
from memoryapp.imports.readers.chats import as_dict, as_list, as_text

ASSISTANT = "Claude"
INFERRED = "Claude inferred this. You did not say it."
# A sentence in bold or italics is no heading.
HEADING = re.compile(r"#{1,6} +(.*)|\*\*([^*]{0,80}[^*.!?])\*\*:?|\*([^* ][^*]{0,80}[^*.!?])\*|[-*_]{3,}")
BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
FRONT_MATTER = re.compile(r"\A---\n(?=\w+:).*?\n---(\n|\Z)", re.DOTALL)
BASIS = re.compile(r"\[(stated|inferred)\]\s*", re.IGNORECASE)
RELATIVE_DATE = re.compile(
    r"\b(today|tonight|tomorrow|yesterday|(next|last|this) (week|weekend|month|year))\b", re.IGNORECASE
)


def memories(entry: dict[str, Any], project_names: dict[str, str]) -> Iterator[Candidate]:
    yield from _candidates(as_text(entry.get("conversations_memory")), "memory summary")
    for number, (id, text) in enumerate(as_dict(entry.get("project_memories")).items(), 1):
        project = project_names.get(id) or id[:100] or f"project {number}"
        yield from _candidates(as_text(text), f"project memory {number}", project)
    for number, file in enumerate(map(as_dict, as_list(entry.get("memory_files"))), 1):
        path, location = as_text(file.get("path"))[:200], f"memory file {number}"
        empty = True
        for candidate in _candidates(FRONT_MATTER.sub("", as_text(file.get("content"))), location):
            empty = False
            if path:
                candidate.metadata["file"] = path
            yield candidate
        if empty:
            yield Candidate(path or "Untitled file", SKIPPED, "This memory file is empty.", location)


def _candidates(markdown: str, location: str, project: str | None = None) -> Iterator[Candidate]:
    for number, (section, block) in enumerate(_blocks(markdown), 1):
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
        if notes["basis"] == "inferred":
            candidate.disposition, candidate.reason = HELD, INFERRED
        if text:
            yield candidate


def _blocks(markdown: str) -> Iterator[tuple[str, str]]:
    """Each paragraph or outermost bullet, with its heading. A list stays with the line that introduces it."""
    section = subsection = ""
    lines: list[str] = []
    introduced = False
    for line in map(str.rstrip, io.StringIO(markdown + "\n\n")):
        heading, bullet = HEADING.fullmatch(line), BULLET.match(line)
        tagged = BASIS.match(line, bullet.end() if bullet else 0)
        if lines and (not line or heading or tagged or (bullet and not introduced)):
            yield " / ".join(filter(None, (section, subsection))), "\n".join(lines).strip()
            lines = []
        if heading and heading[3]:
            subsection = heading[3]
        elif heading:
            section, subsection = (heading[1] or heading[2] or "")[:200], ""
        elif lines:
            lines.append(line)
        elif line:
            lines, introduced = [line[bullet.end() :] if bullet else line], not bullet and line.endswith(":")

"""Tells what a file is from its content."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from memoryapp.imports.readers import json_stream
from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.files import open_text

HEAD_CHARS = 16_384
PIECES_SEARCHED = 200_000

# "[2025-01-01] - Likes tea", "[ ] Buy milk" and "[[A note]]" begin lists.
JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[[\s\[]*(\{|"[^"\n]*"\s*(,|\]\s*$))|\[[\s\[\]\d,]*$)')
WRAPPING = re.compile(r"\s*((```|~~~|//)[^\n]*\n\s*)+")
MCP_LINE = re.compile(r'^[^\S\n]*\{.*"type"\s*:\s*"(entity|relation)"', re.MULTILINE)
ACCEPTED = "Upload a text or Markdown list, a CSV file, or an export from ChatGPT, Claude, mem0, MCP or Wellkept."

# The keys that give a format away, and which part of an export they mark.
MARKS = {
    key: (format, part)
    for format, part, keys in [
        ("chatgpt", "conversations", "mapping current_node"),
        ("chatgpt", "account", "chatgpt_plus_user"),
        ("claude", "conversations", "chat_messages"),
        ("claude", "memories", "conversations_memory project_memories memory_files"),
        ("claude", "projects", "prompt_template is_starter_project"),
        ("claude", "manifest", "data_files"),
        ("claude", "account", "verified_phone_number login_events"),
        ("mem0", "", "memory memories results"),
        ("mcp", "", "entities observations entityType entityName relationType relation_type"),
    ]
    for key in keys.split()
}
ENTRY_PATHS = ("", "item", "conversations.item")


class Unrecognised(Unreadable):
    """A file of no kind that can be imported. In a zip, it is passed over."""


@dataclass(frozen=True)
class Shape:
    # One of the formats, or "zip", or "text" for a list or CSV.
    format: str
    part: str = ""
    # Where the entries are in the JSON.
    path: str = ""


# Keys that count only if no other does. mem0 can return "relations" too.
WEAK_MARKS = {"account_uuid": Shape("claude", "account"), "relations": Shape("mcp")}


def shape_of(file: BinaryIO) -> Shape:
    # A byte that does not decode is left for the reader to refuse, so that in a zip its file is not passed over.
    text = open_text(file, errors="replace").read(HEAD_CHARS)
    # Unlike zipfile.is_zipfile, this knows a zip that was cut off, and need not unpack a file to reach its end.
    if text.startswith(("PK\x03\x04", "PK\x05\x06")):
        return Shape("zip")
    if not text.strip() and len(text) < HEAD_CHARS:
        raise Unrecognised("The file is empty.")
    wrapping = WRAPPING.match(text)
    if wrapping and JSON_START.match(text, wrapping.end()) and any(f'"{key}"' in text for key in [*MARKS, "wellkept"]):
        raise Unreadable("This JSON has a code fence or a comment around it. Remove those lines and try again.")
    if not JSON_START.match(text):
        if MCP_LINE.match(text.strip().partition("\n")[2].lstrip()):
            return Shape("mcp")
        if text.startswith(("%PDF-", "{\\rtf")):
            raise Unrecognised(f"This is a PDF or a rich text document, not plain text. {ACCEPTED}")
        if "\0" in text:
            raise Unrecognised(f"This file holds a zero byte, as pictures and other binary files do. {ACCEPTED}")
        return Shape("text")
    try:
        return _json_shape(file)
    except Unreadable:
        # JSON Lines whose first line is damaged.
        if MCP_LINE.search(text):
            return Shape("mcp")
        raise


def _json_shape(file: BinaryIO) -> Shape:
    fallback = None
    pieces = 0
    for path, event, key in islice(json_stream.events(file), PIECES_SEARCHED):
        pieces += 1
        if event != "map_key" or path not in ENTRY_PATHS:
            continue
        if key == "wellkept" and not path:
            return Shape("wellkept")
        if key in MARKS:
            return Shape(*MARKS[key], path)
        fallback = fallback or WEAK_MARKS.get(key)
    if fallback:
        return fallback
    if pieces <= 2:
        raise Unrecognised("The JSON file is empty: it holds no entries.")
    raise Unrecognised(f"The file is JSON, but not in a format that Wellkept knows. {ACCEPTED}")

"""Tells what a file is from its content."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

from memoryapp.imports.readers import json_stream
from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.columns import holds
from memoryapp.imports.readers.files import BINARY, NotText, Unrecognised, open_text

HEAD_CHARS = 16_384
PIECES_SEARCHED = 200_000

# "[2025-01-01] - Likes tea", "[ ] Buy milk" and "[[A note]]" begin lists.
JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[[\s\[]*(\{|"(?:[^"\\\n]|\\.)*"\s*(,|\]\s*$))|\[[\s\[\]\d,]*$)')
WRAPPING = re.compile(r"\s*((```|~~~|//)[^\n]*\n\s*)+")
MCP_LINE = re.compile(r'^[^\S\n]*\{.*"type"\s*:\s*"(entity|relation)"', re.MULTILINE)
ROW_LINE = re.compile(r'^\{.*"(memory|text|content)"\s*:.*\}[^\S\n]*$', re.MULTILINE)
# A web page, a value as Python prints it, and JSON inside a JSON string.
WRAPPERS = {
    "html": re.compile(
        r"\s*(<\?xml[^<>]*>\s*)?(<!--[^<>]*-->\s*)*<(!doctype html|html|head|body|meta)\b"
        r"|\s*<(div|p|[ou]l|h\d|table)\b.*>\s*\Z",
        re.I | re.S,
    ),
    "python": re.compile(r"\s*(\[\s*)?\{\s*'[^'\n]*'\s*:|\s*\[\s*'[^'\n]*'\s*[,\]]"),
    "string": re.compile(r'\s*"(\\n|[\[ ])*(\{(\\n| )*|\[(\\n| )*)\\"'),
}
ACCEPTED = "Upload a list, rows in CSV or JSON, or an export from ChatGPT, Claude, mem0, MCP or Wellkept."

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
        ("mcp", "", "entities observations entityType entityName relationType relation_type"),
    ]
    for key in keys.split()
}
ENTRY_PATHS = ("", "item", "conversations.item")
# Where a list of rows can be: at the root, or under one or two keys such as these.
ROWS_PATH = re.compile(r"((results|memories|memory|data|items|rows|records|facts|entries|notes|content)\.){0,2}item")
# In place of a path: one row a line.
LINES = "(lines)"
ROW_FORMATS = ("mem0", "json")
# The part of rows none of whose keys is a usual name for a text.
UNNAMED = "unnamed"


@dataclass(frozen=True)
class Shape:
    # One of the formats, or "zip", or "text" for a list or CSV, or one of the wrappers.
    format: str
    part: str = ""
    # Where the entries are in the JSON.
    path: str = ""


# Keys that count only if no other does. mem0 can return "relations" too.
WEAK_MARKS = {"account_uuid": Shape("claude", "account"), "relations": Shape("mcp")}


def shape_of(file: BinaryIO) -> Shape:
    file.seek(0)
    # Unlike zipfile.is_zipfile, this knows a zip that was cut off, and need not unpack a file to reach its end.
    if (start := file.read(5)).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Shape("zip")
    if start in (b"%PDF-", b"{\\rtf"):
        raise Unrecognised(f"This is a PDF or a rich text document, not plain text. {ACCEPTED}")
    # A byte that does not decode is left for the reader to refuse, so that in a zip its file is not passed over.
    text = open_text(file, errors="replace").read(HEAD_CHARS)
    if not text.strip() and len(text) < HEAD_CHARS:
        raise NotText("The file is empty.")
    if wrapper := next((name for name, start in WRAPPERS.items() if start.match(text)), None):
        return Shape(wrapper)
    wrapping = WRAPPING.match(text)
    keys = [*MARKS, "wellkept", "memory", "memories", "results"]
    if wrapping and JSON_START.match(text, wrapping.end()) and any(f'"{key}"' in text for key in keys):
        raise Unreadable("This JSON has a code fence or a comment around it. Remove those lines and try again.")
    second_line = text.strip().partition("\n")[2].lstrip()
    if not JSON_START.match(text):
        if "\0" in text:
            raise NotText(BINARY)
        return Shape("mcp") if MCP_LINE.match(second_line) else Shape("text")
    try:
        shape = _json_shape(file)
    except Unreadable:
        # JSON Lines whose first line is damaged.
        if MCP_LINE.search(text):
            return Shape("mcp")
        if ROW_LINE.match(second_line) and text.lstrip().startswith("{") and "[" not in text.strip().partition("\n")[0]:
            return Shape("mem0" if '"memory"' in second_line else "json", path=LINES)
        raise
    is_one_line = not second_line or second_line.startswith("{")
    return replace(shape, path=LINES) if shape.format in ROW_FORMATS and not shape.path and is_one_line else shape


def _json_shape(file: BinaryIO) -> Shape:
    """Tell JSON by a key that gives it away, or else by its first row that has a text."""
    rows = fallback = None
    pieces = 0
    for path, event, value in islice(json_stream.events(file), PIECES_SEARCHED):
        pieces += 1
        key = value if event == "map_key" else None
        if key == "wellkept" and not path:
            return Shape("wellkept")
        if key in MARKS and path in ENTRY_PATHS:
            return Shape(*MARKS[key], path)
        if key == "results" and not path:
            fallback = Shape("mem0", path="results.item")
        elif key in WEAK_MARKS and path in ENTRY_PATHS and (fallback is None or fallback.part == UNNAMED):
            fallback = WEAK_MARKS[key]
        elif ROWS_PATH.fullmatch(path) or not path:
            if key == "memory" and (path or rows is None):
                rows = Shape("mem0", path=path)
            elif (event == "string" and path) or (key and holds(key, "text")):
                rows = rows if rows and rows.path == path else Shape("json", path=path)
            elif key and path:
                fallback = fallback or Shape("json", UNNAMED, path)
            if rows and rows.path == path and event in ("end_map", "string"):
                break
    # An object whose "results" or "memories" is an empty list is no row itself.
    if found := (rows if rows and (rows.path or not fallback) else fallback):
        return found
    if pieces <= 2:
        raise Unrecognised("The JSON file is empty: it holds no entries.")
    raise Unrecognised(f"The file is JSON, but not in a format that Wellkept knows. {ACCEPTED}")

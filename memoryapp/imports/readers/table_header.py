"""Tells a table from a list, and finds its header."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from memoryapp.imports.readers import list_wording
from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.list_lines import Line

# Each field with the names that its column may have, the likeliest first.
NAMES = {
    "text": ("text", "memory", "memory_text", "content", "fact", "note", "memories", "facts", "notes", "entry"),
    "date": ("said_at", "date", "said", "when", "timestamp", "created_at", "created", "date_added", "saved"),
    "kind": ("kind", "type"),
    "tags": ("tags", "tag", "labels", "categories", "category"),
    "key": ("key",),
    "applies_to": ("applies_to", "subject", "project"),
    "speaker": ("speaker", "said_by", "author"),
    "status": ("status",),
    "withheld": ("withheld",),
    "expires_at": ("expires_at", "expires", "expiration_date"),
    "qualifications": ("qualifications",),
    "id": ("id",),
    "purpose": ("purpose",),
}
DELIMITERS = ",;\t"
# In a single column, a comma is part of the text.
NO_DELIMITER = "\x1f"
LINES_SEARCHED = 30
NO_TEXT_COLUMN = (
    "This looks like a table, but no column is headed “text”. Add a header row if there is none, "
    "and name the column that holds the memories “text”."
)


@dataclass
class Header:
    number: int
    delimiter: str
    width: int
    columns: dict[str, int]
    # The table stands in a code fence, as assistants give it.
    fenced: bool = False


def find_header(lines: Iterable[Line]) -> Header | None:
    """The header row, or None if this is no table. Raises Unreadable for a table with no text column."""
    top = list(islice(((number, line[:10_000]) for number, line in lines if line.strip(' ,;\t"')), LINES_SEARCHED))
    stated = re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', top[0][1], re.I) if top else None
    delimiters, top = (stated[1], top[1:]) if stated else (DELIMITERS, top)
    headers = [found for at in range(len(top)) for mark in delimiters if (found := _header(top[at:], mark))]
    if headers:
        # A title such as "Memories,," names a text column too, but fewer of the others.
        best = max(headers, key=lambda header: (len(header.columns), -_rank(header, top)))
        above = [line.strip() for number, line in top if number < best.number]
        best.fenced = any(map(list_wording.FENCE.fullmatch, above))
        # A table that a Markdown list merely quotes is not the file's format.
        if sum(map(list_wording.is_marked, above)) < (1 if best.fenced else 2) or _are_comments(above):
            return best
        return None
    if single := _single_column(top):
        return single
    if stated or any(_is_table([line for _, line in top], mark) for mark in delimiters):
        raise Unreadable(NO_TEXT_COLUMN)
    return None


def _are_comments(lines: list[str]) -> bool:
    return all(line.startswith("#") for line in lines)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").strip(" '\"\ufeff").split())


def _columns(cells: list[str]) -> dict[str, int]:
    names = [_name(cell) for cell in cells]
    return {
        field: names.index(found)
        for field, known in NAMES.items()
        if (found := next((name for name in known if name in names), None))
    }


def _rank(header: Header, top: list[Line]) -> int:
    cells = _cells(dict(top)[header.number], header.delimiter)
    return NAMES["text"].index(_name(cells[header.columns["text"]]))


def _header(lines: list[Line], delimiter: str) -> Header | None:
    number, line = lines[0]
    cells = _cells(line, delimiter)
    columns = _columns(cells)
    if len(cells) < 2 or "text" not in columns or list_wording.MARKER.match(line) or line.endswith("."):
        return None
    if len(columns) == 1 and delimiter != "\t" and f"{delimiter} " in line:
        # "Likes music, text, films" is a sentence, unless the lines below it have its shape.
        below = [len(_cells(row, delimiter)) for _, row in lines[1:]]
        if columns["text"] > 0 and (len(below) < 2 or set(below) != {len(cells)} or " " in cells[0]):
            return None
    return Header(number, delimiter, len(cells), columns)


def _single_column(top: list[Line]) -> Header | None:
    for at, (number, line) in enumerate(top[:4]):
        # Below a title, a plural such as "Notes" is more likely a heading of a list.
        if _name(line) in (NAMES["text"][:4] if at else NAMES["text"]):
            below = [row.strip() for _, row in top[at + 1 :]]
            if at == 0 and below and _name(below[0]) == "text":
                continue
            if _name(line) == "text" and not all(map(list_wording.is_dated, below[:1] or [""])):
                return Header(number, NO_DELIMITER, 1, {"text": 0})
            if not any(list_wording.is_marked(row) or list_wording.FENCE.match(row) for row in below):
                return Header(number, NO_DELIMITER, 1, {"text": 0})
    return None


def _is_table(lines: list[str], delimiter: str) -> bool:
    """Whether, below any title, nearly all lines split into as many cells, and not as sentences do."""
    start = next((at for at, line in enumerate(lines[:4]) if len(_cells(line, delimiter)) > 1), len(lines))
    rows = [_cells(line, delimiter) for line in lines[start:]]
    if len(rows) < 2 or any(
        list_wording.is_marked(line.strip()) or line[0].isspace() for line in lines[start : start + 2]
    ):
        return False
    regular = sum(len(row) == len(rows[0]) for row in rows) >= 0.8 * len(rows)
    prose = delimiter != "\t" and re.search(r"[,;] |\d,\d{3}(?![\d-])", lines[start])
    return regular and (not prose or bool(_columns(rows[0])))

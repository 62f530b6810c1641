"""Tells a CSV file from a list, finds its header, and reads its rows. Wellkept's own CSV export is one."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import (
    NOT_A_MEMORY,
    NOT_ACTIVE,
    Candidate,
    Reading,
    Unreadable,
    checked,
    hold,
    set_kind,
    skip,
)
from memoryapp.imports.readers.files import LINE_CHARS, read_lines
from memoryapp.imports.readers.text_list import MARKER, is_dated, is_marked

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
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\n])")
FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`~]*")

Line = tuple[int, str]


@dataclass
class Header:
    number: int
    delimiter: str
    width: int
    columns: dict[str, int]
    # The table is in a code fence, as assistants give it.
    fenced: bool = False


def find_header(file: BinaryIO) -> Header | None:
    """Return the header row, or None if this is no table. Raise Unreadable for a table with no text column."""
    lines = read_lines(file)
    top = list(islice(((number, line[:10_000]) for number, line in lines if line.strip(' ,;\t"')), LINES_SEARCHED))
    stated = re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', top[0][1], re.I) if top else None
    delimiters, top = (stated[1], top[1:]) if stated else (DELIMITERS, top)
    headers = [found for at in range(len(top)) for mark in delimiters if (found := _header(top[at:], mark))]
    if headers:
        # A title such as "Memories,," names a text column too, but fewer of the others.
        best = max(headers, key=lambda header: (len(header.columns), -_rank(header, top)))
        above = [line.strip() for number, line in top if number < best.number]
        best.fenced = any(map(FENCE.fullmatch, above))
        # A table that a Markdown list merely quotes is not the file's format.
        if sum(map(is_marked, above)) < (1 if best.fenced else 2) or all(line.startswith("#") for line in above):
            return best
        return None
    if single := _single_column(top):
        return single
    if stated or any(_is_table([line for _, line in top], mark) for mark in delimiters):
        raise Unreadable(NO_TEXT_COLUMN)
    return None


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
    if len(cells) < 2 or "text" not in columns or MARKER.match(line) or line.endswith("."):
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
            if _name(line) == "text" and not all(map(is_dated, below[:1] or [""])):
                return Header(number, NO_DELIMITER, 1, {"text": 0})
            if not any(is_marked(row) or FENCE.match(row) for row in below):
                return Header(number, NO_DELIMITER, 1, {"text": 0})
    return None


def _is_table(lines: list[str], delimiter: str) -> bool:
    """Tell whether, below any title, nearly all lines split into as many cells, and not as sentences do."""
    start = next((at for at, line in enumerate(lines[:4]) if len(_cells(line, delimiter)) > 1), len(lines))
    rows = [_cells(line, delimiter) for line in lines[start:]]
    if len(rows) < 2 or any(is_marked(line.strip()) or line[0].isspace() for line in lines[start : start + 2]):
        return False
    regular = sum(len(row) == len(rows[0]) for row in rows) >= 0.8 * len(rows)
    prose = delimiter != "\t" and re.search(r"[,;] |\d,\d{3}(?![\d-])", lines[start])
    return regular and (not prose or bool(_columns(rows[0])))


def read(file: BinaryIO, header: Header, reading: Reading) -> Iterator[Candidate]:
    return checked(_candidates(file, header, reading), reading, "This table has no rows under its header.")


def _candidates(file: BinaryIO, header: Header, reading: Reading) -> Iterator[Candidate]:
    for number, cells in _rows(file, header, reading):
        if header.fenced and len(cells) == 1 and FENCE.fullmatch(cells[0]):
            if any(line.strip() for at, line in read_lines(file) if at > number):
                reading.warn("Text after the table's code block was left out", f"after line {number}")
            return
        if not any(cell.strip() for cell in cells):
            continue
        spilled = any(cell.strip() for cell in cells[header.width :])
        if spilled and header.columns["text"] == header.width - 1:
            cells[header.width - 1] = f"{header.delimiter} ".join(cells[header.width - 1 :])
        row = {name: GUARD.sub("", cells[at].strip()).strip() for name, at in header.columns.items() if at < len(cells)}
        candidate = _candidate(row, f"line {number}", reading)
        if spilled:
            hold(candidate, "Its row has more cells than the header, so its text may be cut short. Put it in quotes.")
        yield candidate


def _rows(file: BinaryIO, header: Header, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Yield each row below the header, with the line on which it starts."""
    start, size = header.number + 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for number, line in read_lines(file, reading.progress):
            if number > header.number:
                size += len(line) + 1
                if size > LINE_CHARS:
                    raise Unreadable(f"The row on line {start} is over the limit of {LINE_CHARS:,} characters.")
                yield f"{line}\n"

    reader = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start, cells
            start, size = header.number + reader.line_num + 1, 0
    except csv.Error:
        raise Unreadable(
            f"The row on line {start} has a quotation mark that is not closed where its cell ends, or a cell of over "
            f"{csv.field_size_limit():,} characters. Inside a quoted cell, write each quotation mark twice."
        ) from None


def _candidate(row: dict[str, str], location: str, reading: Reading) -> Candidate:
    if not row.get("text"):
        return skip("", location, "Its text cell is empty.")
    if row.get("kind") in ("query", "activity") and "purpose" in row:
        return skip("", location, NOT_A_MEMORY)
    candidate = Candidate(
        row["text"],
        location=location,
        key=row.get("key") or None,
        applies_to=row.get("applies_to") or None,
        speaker=row.get("speaker") or None,
        tags=list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;|\n]", row.get("tags", "")))))),
    )
    if row.get("status", "").lower() not in ("", "active"):
        candidate.metadata["status"] = row["status"][:200]
        hold(candidate, NOT_ACTIVE)
    if row.get("withheld", "").lower() == "true":
        hold(candidate, NOT_ACTIVE)
    if row.get("qualifications"):
        candidate.metadata["qualifications"] = row["qualifications"]
        hold(candidate, "Its qualifications would be kept only as a note. A JSON export keeps them as qualifications.")
    reading.warn(dates.set_date(candidate, row.get("date"), reading.zone), location)
    hold(candidate, dates.set_expiry(candidate, row.get("expires_at"), reading.zone))
    reading.warn(set_kind(candidate, row.get("kind", "")), location)
    return candidate

"""Tells a CSV file from a list, finds its header, and reads its rows. Wellkept's own CSV export is one."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import BinaryIO

from memoryapp.imports.readers.base import Reading, Row, Unreadable
from memoryapp.imports.readers.columns import plain, usual_columns, usual_field
from memoryapp.imports.readers.files import LINE_CHARS, read_lines
from memoryapp.imports.readers.text_list import MARKER, is_dated, is_marked

SINGLE_COLUMNS = ("text", "memory", "memory_text", "content", "fact", "note", "memories", "facts", "notes", "entry")
DELIMITERS = ",;\t"
# In a single column, a comma is part of the text.
NO_DELIMITER = "\x1f"
LINES_SEARCHED = 30
SPILLED = "Its row has more cells than the header, so its text may be cut short. Put it in quotes."
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\n])")
DATE_CELL = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}(?:[ T][\d:.+Z APM-]+)?")
FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`~]*")
# Markdown's delimiter, and the line under its table's header.
PIPE = "|"
RULE = re.compile(r"\|[-:| ]+")

Line = tuple[int, str]


@dataclass
class Header:
    # Its line. For a table with no header, the line above the first row.
    number: int
    delimiter: str
    names: list[str]
    # The table is in a code fence, as assistants give it.
    fenced: bool = False
    # The table is Markdown's, which quotes nothing.
    piped: bool = False

    @property
    def likelihood(self) -> tuple[int, int]:
        """Rank it among rival lines. A title such as "Memories,," names a text column too, but fewer of the others."""
        usual = usual_columns(self.names)
        text = usual_field(usual["text"][0]) if "text" in usual else None
        return len(usual), -text[1] if text else 0


def find_header(file: BinaryIO, text_column: str | None = None) -> Header | None:
    """Return the header row, or None if this is no table."""
    lines = read_lines(file)
    top = list(islice(((number, line[:10_000]) for number, line in lines if line.strip(' ,;\t"')), LINES_SEARCHED))
    if piped := _markdown_table(file, top, text_column):
        return piped
    stated = re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', top[0][1], re.I) if top else None
    delimiters, top = (stated[1], top[1:]) if stated else (DELIMITERS, top)
    headers = [
        found for at in range(len(top)) for mark in delimiters if (found := _header(top[at:], mark, text_column))
    ]
    if headers:
        best = max(headers, key=lambda header: header.likelihood)
        above = [line.strip() for number, line in top if number < best.number]
        best.fenced = any(map(FENCE.fullmatch, above))
        # A table that a Markdown list merely quotes is not the file's format.
        if sum(map(is_marked, above)) < (1 if best.fenced else 2) or all(line.startswith("#") for line in above):
            return best
        return None
    others = (_unnamed_table(top, mark, stated=bool(stated)) for mark in delimiters)
    return _single_column(top) or next(filter(None, others), None)


def _markdown_table(file: BinaryIO, top: list[Line], text_column: str | None) -> Header | None:
    """Find the header of a file that is one Markdown table and nothing else."""
    if len(top) < 2 or not RULE.fullmatch(top[1][1]):
        return None
    names = _between_pipes(top[0][1])
    if text_column not in names and "text" not in usual_columns(names):
        return None
    is_alone = all(line.startswith(PIPE) for _, line in read_lines(file) if line.strip())
    return Header(top[1][0], PIPE, names, piped=True) if is_alone else None


def _between_pipes(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix(PIPE))
    return [cell.replace("\\|", PIPE).strip() for cell in (cells if cells[-1] else cells[:-1])]


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _header(lines: list[Line], delimiter: str, text_column: str | None) -> Header | None:
    number, line = lines[0]
    cells = [cell.strip() for cell in _cells(line, delimiter)]
    usual = usual_columns(cells)
    text = text_column if text_column in cells else usual.get("text", [None])[0]
    if len(cells) < 2 or text is None or MARKER.match(line) or line.endswith("."):
        return None
    if len(usual) == 1 and delimiter != "\t" and f"{delimiter} " in line:
        # "Likes music, text, films" is a sentence, unless the lines below it have its shape.
        below = [len(_cells(row, delimiter)) for _, row in lines[1:]]
        if cells[0] != text and (len(below) < 2 or set(below) != {len(cells)} or " " in cells[0]):
            return None
    return Header(number, delimiter, cells)


def _unnamed_table(top: list[Line], delimiter: str, *, stated: bool) -> Header | None:
    """Find a table that names no text column: below any title, nearly all its lines split into as many cells."""
    start = next((at for at, (_, line) in enumerate(top[:4]) if len(_cells(line, delimiter)) > 1), len(top))
    rows = [_cells(line, delimiter) for _, line in top[start:]]
    if len(rows) < 2 or any(is_marked(line.strip()) or line[0].isspace() for _, line in top[start : start + 2]):
        return None
    if sum(len(row) == len(rows[0]) for row in rows) < 0.8 * len(rows):
        return None
    (number, line), first = top[start], [cell.strip() for cell in rows[0]]
    has_date = any(DATE_CELL.fullmatch(cell) for cell in first)
    if not has_date and (usual_columns(first) or re.fullmatch(rf"[^\W\d]+(?:{re.escape(delimiter)}\w+){{2,}}", line)):
        return Header(number, delimiter, first)
    # "Likes tea,coffee" is a memory with a comma in it.
    is_table = has_date or stated or delimiter == "\t"
    return Header(number - 1, delimiter, [""] * len(first)) if is_table else None


def _single_column(top: list[Line]) -> Header | None:
    for at, (number, line) in enumerate(top[:4]):
        # Below a title, a plural such as "Notes" is more likely a heading of a list.
        if plain(line) in (SINGLE_COLUMNS[:4] if at else SINGLE_COLUMNS):
            below = [row.strip() for _, row in top[at + 1 :]]
            if at == 0 and below and plain(below[0]) == "text":
                continue
            if plain(line) == "text" and not all(map(is_dated, below[:1] or [""])):
                return Header(number, NO_DELIMITER, [line.strip(' "')])
            if not any(is_marked(row) or FENCE.match(row) for row in below):
                return Header(number, NO_DELIMITER, [line.strip(' "')])
    return None


def rows(file: BinaryIO, header: Header, reading: Reading) -> Iterator[Row]:
    names: dict[str, None] = {}
    for at, name in enumerate(header.names, 1):
        names[f"{name} ({at})" if name in names else name or f"Column {at}"] = None
    width = len(names)
    for number, cells in _records(file, header, reading):
        if header.fenced and len(cells) == 1 and FENCE.fullmatch(cells[0]):
            if any(line.strip() for at, line in read_lines(file) if at > number):
                reading.warn("Text after the table's code block was left out", f"after line {number}")
            return
        spilled = any(cell.strip() for cell in cells[width:])
        if spilled:
            cells[width - 1 :] = [f"{header.delimiter} ".join(cells[width - 1 :])]
        values = [GUARD.sub("", cell.strip()).strip() for cell in cells[:width]]
        # Tables that were joined repeat their header.
        if any(values) and values != header.names:
            yield Row(f"line {number}", dict(zip_longest(names, values, fillvalue="")), SPILLED if spilled else None)


def _records(file: BinaryIO, header: Header, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Yield each row below the header, with the line on which it starts."""
    if header.piped:
        for number, line in read_lines(file, reading.progress):
            if number > header.number and not RULE.fullmatch(line):
                yield number, _between_pipes(line)
        return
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

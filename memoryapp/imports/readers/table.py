"""Reads the rows of a CSV file, Wellkept's own among them."""

import csv
import re
from collections.abc import Iterator
from typing import BinaryIO

from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import (
    NOT_A_MEMORY,
    NOT_ACTIVE,
    Candidate,
    Remarks,
    Unreadable,
    hold,
    set_kind,
    skip,
)
from memoryapp.imports.readers.list_lines import LINE_CHARS, read_lines
from memoryapp.imports.readers.list_wording import FENCE
from memoryapp.imports.readers.table_header import Header

# The apostrophe that keeps a spreadsheet from running a cell as a formula.
GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\n])")


def read_rows(file: BinaryIO, header: Header, remarks: Remarks) -> Iterator[Candidate]:
    for number, cells in _rows(file, header, remarks):
        if header.fenced and len(cells) == 1 and FENCE.fullmatch(cells[0].strip()):
            if any(line.strip() for at, line in read_lines(file) if at > number):
                remarks.warn("Text after the table's code block was left out", f"after line {number}")
            return
        if not any(cell.strip() for cell in cells):
            continue
        spilled = any(cell.strip() for cell in cells[header.width :])
        if spilled and header.columns["text"] == header.width - 1:
            cells[header.width - 1] = f"{header.delimiter} ".join(cells[header.width - 1 :])
        row = {name: GUARD.sub("", cells[at].strip()).strip() for name, at in header.columns.items() if at < len(cells)}
        candidate = _candidate(row, f"line {number}", remarks)
        if spilled:
            hold(candidate, "Its row has more cells than the header, so its text may be cut short. Put it in quotes.")
        yield candidate


def _rows(file: BinaryIO, header: Header, remarks: Remarks) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with the line on which it starts."""
    start, size = header.number + 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for number, line in read_lines(file, remarks.reading.progress):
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


def _candidate(row: dict[str, str], location: str, remarks: Remarks) -> Candidate:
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
        hold(candidate, "Its qualifications would be kept only as a note. A JSON export brings them in whole.")
    zone = remarks.reading.zone
    remarks.warn(dates.set_date(candidate, row.get("date"), zone), location)
    hold(candidate, dates.set_expiry(candidate, row.get("expires_at"), zone))
    remarks.warn(set_kind(candidate, row.get("kind", "")), location)
    return candidate

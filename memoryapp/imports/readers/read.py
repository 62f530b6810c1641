"""Tells the format of an import file, and hands the file to that format's reader."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import BinaryIO

from memoryapp.imports.readers import chatgpt, claude, json_rows, mcp, table, text_list, wellkept
from memoryapp.imports.readers.base import Candidate, Reading, Unreadable
from memoryapp.imports.readers.detect import ACCEPTED, ROW_FORMATS, WRAPPERS, Shape, shape_of
from memoryapp.imports.readers.files import encoding_of, watched
from memoryapp.imports.readers.rows import Rows
from memoryapp.imports.readers.tidy import checked
from memoryapp.imports.readers.unwrap import unwrapped
from memoryapp.imports.readers.zip import Archive, Part

# Their exports are made of several files.
VENDORS = {"chatgpt": chatgpt.read, "claude": claude.read}
SINGLE_FILES = {"wellkept": wellkept.read, "mcp": mcp.read, "list": text_list.read}


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    """Yield the entries of a seekable file. If `Unreadable` is raised midway, drop the entries before it."""
    with ExitStack() as stack:
        parts = _parts(file, reading, stack)
        shape = parts[0].shape
        if shape.format in VENDORS:
            yield from checked(VENDORS[shape.format](parts, reading), reading)
        else:
            single = stack.enter_context(parts[0].open())
            if rows := _rows(single, shape, reading, stack):
                yield from rows.of_chosen_owner(reading)
            else:
                reading.format = "list" if shape.format == "text" else shape.format
                yield from SINGLE_FILES[reading.format](single, reading)
    reading.progress(1)


@contextmanager
def user_base(file: BinaryIO, reading: Reading) -> Iterator[Rows]:
    """Open a file of rows, to read each person's in turn."""
    with ExitStack() as stack:
        part = _parts(file, reading, stack)[0]
        rows = _rows(stack.enter_context(part.open()), part.shape, reading, stack)
        if rows is None:
            raise Unreadable("Only rows, in CSV, JSON or JSON Lines, can be moved for all their owners.")
        yield rows


def _parts(file: BinaryIO, reading: Reading, stack: ExitStack) -> list[Part]:
    plain = watched(file, lambda size: reading.heartbeat())
    shape = shape_of(plain)
    if shape.format == "zip":
        parts = _unzip(file, Archive(stack, reading.heartbeat), reading)
    else:
        parts = [Part(shape, plain.seek(0, io.SEEK_END), lambda: nullcontext(plain))]
    with parts[0].open() as first:
        if not (encoding := encoding_of(first)).lower().startswith("utf"):
            reading.warnings.append(
                f"The file is not in Unicode, and was read as {encoding}. If its letters look wrong, "
                "save it again as UTF-8 (in a spreadsheet, choose “CSV UTF-8”)."
            )
        if parts[0].shape.format in WRAPPERS:
            return _parts(unwrapped(first, parts[0].shape.format), reading, stack)
    reading.format = parts[0].shape.format
    return parts


def _rows(file: BinaryIO, shape: Shape, reading: Reading, stack: ExitStack) -> Rows | None:
    if shape.format in ROW_FORMATS:
        rows = json_rows.rows(file, shape, reading)
    elif (
        shape.format == "text"
        and not reading.as_list
        and (header := table.find_header(file, reading.columns.get("text")))
    ):
        reading.format, rows = "csv", table.rows(file, header, reading)
    else:
        return None
    # With no name, SQLite makes a private file that goes when it is closed, or the process dies.
    return Rows(rows, reading, stack.enter_context(closing(sqlite3.connect(""))))


def _unzip(file: BinaryIO, archive: Archive, reading: Reading) -> list[Part]:
    """Return the files of the one export, or the one list, that a zip holds."""
    found = archive.parts(file)
    exported = [part for part in found if part.shape.format in VENDORS]
    # An export has JSON of its own, such as feedback, that only looks like rows.
    loose = ("text", "json", *WRAPPERS) if exported else ("text",)
    structured = [part for part in found if part.shape.format not in loose]
    if archive.faults and not any(part.shape.part != "account" for part in structured):
        raise archive.faults[0]
    parts = exported or structured or found
    if not parts:
        raise Unreadable(f"The zip holds nothing that can be imported. {ACCEPTED}")
    if len({part.shape.format for part in exported}) > 1:
        raise Unreadable("The zip holds exports from both ChatGPT and Claude. Upload them one at a time.")
    if not exported and len(parts) > 1:
        raise Unreadable(f"The zip holds {len(parts)} separate files to import. Upload them one at a time.")
    reading.warnings += [f"{fault} Whatever it held is missing here." for fault in archive.faults]
    # The loose files beside an export are its attachments.
    if others := len(structured if exported else found) - len(parts):
        reading.warnings.append(f"Other files in the zip that were not read: {others}. Upload each on its own.")
    return parts

"""Tells the format of an import file, and hands the file to that format's reader."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from typing import BinaryIO

from memoryapp.imports.readers import chatgpt, claude, mcp, mem0, table, text_list, wellkept
from memoryapp.imports.readers.base import Candidate, Reading, Unreadable
from memoryapp.imports.readers.detect import ACCEPTED, shape_of
from memoryapp.imports.readers.files import watched
from memoryapp.imports.readers.zip import Archive, Part


def _read_text(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    header = table.find_header(file)
    reading.format = "csv" if header else "list"
    return table.read(file, header, reading) if header else text_list.read(file, reading)


# Their exports are made of several files.
VENDORS = {"chatgpt": chatgpt.read, "claude": claude.read}
SINGLE_FILES = {"wellkept": wellkept.read, "mem0": mem0.read, "mcp": mcp.read, "text": _read_text}


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    """Yield the entries of a seekable file. If `Unreadable` is raised midway, drop the entries before it."""
    with ExitStack() as stack:
        plain = watched(file, lambda size: reading.heartbeat())
        shape = shape_of(plain)
        if shape.format == "zip":
            parts = _unzip(file, Archive(stack, reading.heartbeat), reading)
        else:
            parts = [Part(shape, plain.seek(0, io.SEEK_END), lambda: nullcontext(plain))]
        format = reading.format = parts[0].shape.format
        if format in VENDORS:
            yield from VENDORS[format](parts, reading)
        else:
            with parts[0].open() as single:
                yield from SINGLE_FILES[format](single, reading)
    reading.progress(1)


def _unzip(file: BinaryIO, archive: Archive, reading: Reading) -> list[Part]:
    """Return the files of the one export, or the one list, that a zip holds."""
    found = archive.parts(file)
    exported = [part for part in found if part.shape.format in VENDORS]
    structured = [part for part in found if part.shape.format != "text"]
    if archive.faults and not any(part.shape.part != "account" for part in structured):
        raise archive.faults[0]
    parts = exported or structured or found
    if not parts:
        raise Unreadable(f"The zip holds nothing that can be imported. {ACCEPTED}")
    if len({part.shape.format for part in exported}) > 1:
        raise Unreadable("The zip holds exports from both ChatGPT and Claude. Upload them one at a time.")
    if not exported and len(parts) > 1:
        raise Unreadable(f"The zip holds {len(parts)} separate files to import. Upload them one at a time.")
    if archive.faults:
        reading.warnings.append(f"Unreadable files in the zip: {len(archive.faults)}. {archive.faults[0]}")
    # The loose files beside an export are its attachments.
    if others := len(structured if exported else found) - len(parts):
        reading.warnings.append(f"Other files in the zip that were not read: {others}. Upload each on its own.")
    return parts

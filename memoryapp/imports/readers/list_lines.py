"""The lines of a text file, one at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from memoryapp.imports.readers.base import Unreadable

LINE_CHARS = 1_000_000
LINES = 1_000_000
TOO_MANY_LINES = f"The file has more than {LINES:,} lines. Split it up."
NOT_UTF8 = (
    "This file is not UTF-8 text. Save it again with the encoding UTF-8 (in a spreadsheet, choose “CSV UTF-8”), "
    "or paste its text."
)

Line = tuple[int, str]


def read_lines(file: BinaryIO, progress: Callable[[float], None] | None = None) -> Iterator[Line]:
    """Each line from the start of the file, with its number and without its ending. The file is left open."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        for number, line in enumerate(iter(lambda: text.readline(LINE_CHARS + 1), ""), 1):
            line = line.removesuffix("\n")
            if "\0" in line:
                raise Unreadable(f"Line {number} holds a zero byte. {NOT_UTF8}")
            if len(line) > LINE_CHARS:
                raise Unreadable(f"Line {number} is over the limit of {LINE_CHARS:,} characters for one line.")
            if number > LINES:
                raise Unreadable(TOO_MANY_LINES)
            if progress and number % 1000 == 0:
                progress(file.tell() / size)
            yield number, line
    except UnicodeDecodeError:
        raise Unreadable(NOT_UTF8) from None
    finally:
        # The caller may have closed the file before a half-read iterator is collected.
        with suppress(ValueError):
            text.detach()

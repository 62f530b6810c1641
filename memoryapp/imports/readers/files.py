"""Reads a file's bytes as text, and its text as lines."""

import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TextIO, cast

from memoryapp.imports.readers.base import Progress, Unreadable
from memoryapp.text import encodings

LINE_CHARS = 1_000_000
LINES = 1_000_000
UNDECODABLE = (
    "Part of this file is damaged, or is in another encoding than the rest. Save it again with the encoding UTF-8 "
    "(in a spreadsheet, choose “CSV UTF-8”), or paste its text."
)
BINARY = "This is not a text file. It holds a zero byte or control codes, as pictures and other binary files do."


class Unrecognised(Unreadable):
    """A file of no kind that can be imported. In a zip, it is passed over."""


class NotText(Unrecognised):
    """A file that is empty or binary."""


class _Watched:
    closed = False

    def __init__(self, file: BinaryIO, before_read: Callable[[int], None]) -> None:
        self.file, self.before_read = file, before_read

    def read(self, size: int = -1) -> bytes:
        self.before_read(size)
        return self.file.read(size)

    read1 = read

    def close(self) -> None:
        """Leave the file open for the next pass."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


def watched(file: BinaryIO, before_read: Callable[[int], None] = lambda size: None) -> BinaryIO:
    """Wrap a file so that `before_read` is told the size of each read. Closing the wrapper leaves the file open."""
    return cast(BinaryIO, _Watched(file, before_read))


def encoding_of(file: BinaryIO) -> str:
    file.seek(0)
    encoding = encodings.encoding_of(file.read(encodings.SAMPLE_BYTES))
    file.seek(0)
    if encoding is None:
        raise NotText(BINARY)
    return encoding


def open_text(file: BinaryIO, errors: str = "strict") -> TextIO:
    """Open a file from its start as text."""
    return io.TextIOWrapper(watched(file), encoding_of(file), errors)


def read_lines(
    file: BinaryIO, progress: Progress | None = None, longest: int = LINE_CHARS, errors: str = "strict"
) -> Iterator[tuple[int, str]]:
    """Yield each line from the start of the file, with its number and without its ending."""
    size = file.seek(0, io.SEEK_END) if progress else 0
    text = open_text(file, errors)
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > longest:
                raise Unreadable(f"Line {number} is over the limit of {longest:,} characters for one line.")
            if number > LINES:
                raise Unreadable(f"The file has more than {LINES:,} lines. Split it up.")
            if progress and number % 1000 == 0:
                progress(file.tell() / size)
            yield number, line
    except UnicodeError:
        raise Unreadable(UNDECODABLE) from None

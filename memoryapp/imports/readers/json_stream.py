"""Reads JSON a piece at a time, within limits, so that a file's size does not decide the memory it takes."""

import io
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, BinaryIO

import ijson

from memoryapp.imports.readers.base import Progress, Unreadable
from memoryapp.imports.readers.files import UNDECODABLE, open_text, read_lines

DEPTH = 100
ENTRY_BYTES = 32_000_000
ENTRY_PIECES = 2_000_000
TOO_LARGE = (
    f"One conversation or entry in the file is too large: the limit is {ENTRY_BYTES // 1_000_000} MB, "
    f"and {ENTRY_PIECES:,} pieces of JSON."
)
INVALID = "The file starts as JSON, but is not valid JSON. It may be damaged, or hold NaN or a comma too many."
LINE_CHARS = 5_000_000
CHUNK = 512 * 1024
# The least that Python can be set to convert. Given an integer that Python refuses, ijson's parser crashes the process.
NUMBER_DIGITS = 640
AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)

# Exports hold halves of emoji, where a text was cut short, and the parser cannot take those.
SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
FIRST_HALF = re.compile(r"\\ud[89ab]", re.IGNORECASE)
ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class _Feed:
    """What ijson reads: the text in UTF-8, less what would crash it. `unfinished` counts the current entry's bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self.text = open_text(file)
        self.unfinished = 0
        self.rest = ""
        self.in_string = False
        # The end of what was read, unless that is in a string.
        self.bare = b""

    def read(self, size: int) -> bytes:
        text = ""
        while size and not text:
            if self.unfinished > ENTRY_BYTES + CHUNK:
                raise Unreadable(TOO_LARGE)
            more = self.text.read(size)
            self.unfinished += len(more.encode())
            text = self.rest + more
            cut = _after_escapes(text) if more else len(text)
            text, self.rest = text[:cut], text[cut:]
            if not more:
                break
        if SURROGATE.search(text):
            text = ESCAPES.sub(lambda found: found[1] or "\ufffd", text)
        encoded = text.encode()
        self._refuse_long_numbers(encoded)
        return encoded

    def _refuse_long_numbers(self, data: bytes) -> None:
        """Look for long runs of digits outside strings. `data` must not end in the middle of an escape."""
        pieces = (self.bare + data.replace(b"\\\\", b"").replace(b'\\"', b"")).split(b'"')
        if b"0" * (NUMBER_DIGITS + 1) in b" ".join(pieces[self.in_string :: 2]).translate(AS_ZEROS):
            raise Unreadable(f"A number in the JSON is too long: the limit is {NUMBER_DIGITS} digits.")
        self.in_string ^= len(pieces) % 2 == 0
        self.bare = b"" if self.in_string else pieces[-1][-NUMBER_DIGITS:]


def _after_escapes(text: str) -> int:
    """Find an offset near the end of the text that splits neither an escape nor a surrogate pair."""
    slash = text.rfind("\\", -6)
    if slash < 0:
        return len(text)
    cut = len(text[:slash].rstrip("\\"))
    return len(text[: cut - 6].rstrip("\\")) if cut >= 6 and FIRST_HALF.match(text, cut - 6) else cut


def _events(feed: _Feed) -> Iterator[tuple[str, str, Any]]:
    # ijson's own paths are not used: their cost grows with the square of the nesting, before it can be refused.
    path = ""
    outer: list[str] = []
    try:
        for event, value in ijson.basic_parse(feed, buf_size=CHUNK):
            if event == "map_key":
                yield outer[-1], event, value
                path = f"{outer[-1]}.{value[:100]}" if outer[-1] else value[:100] or "."
            elif event in ("start_map", "start_array"):
                yield path, event, value
                outer.append(path)
                if len(outer) > DEPTH:
                    raise Unreadable(f"The JSON is nested too deeply: the limit is {DEPTH} levels.")
                if event == "start_array":
                    path = f"{path}.item" if path else "item"
            elif event in ("end_map", "end_array"):
                path = outer.pop()
                yield path, event, value
            else:
                yield path, event, float(value) if isinstance(value, Decimal) else value
    except UnicodeError:
        raise Unreadable(UNDECODABLE) from None
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        # The parser's message quotes the file, so it is not passed on.
        if "premature EOF" in str(error).partition("\n")[0]:
            raise Unreadable("The JSON is cut off before its end. Download or copy the file again.") from None
        raise Unreadable(INVALID) from None


def events(file: BinaryIO) -> Iterator[tuple[str, str, Any]]:
    """Yield (path, event, value) from the start of the file, as `ijson.parse` gives them."""
    feed = _Feed(file)
    for event in _events(feed):
        feed.unfinished = 0
        yield event


def items(file: BinaryIO, path: str, progress: Progress | None = None) -> Iterator[Any]:
    """Yield each value at a path such as "item", "results.item" or "" (the root), from the start of the file."""
    size = file.seek(0, io.SEEK_END) if progress else 0
    feed = _Feed(file)
    builder, depth, pieces = ijson.ObjectBuilder(), 0, 0
    for at, event, value in _events(feed):
        if not depth and at != path:
            feed.unfinished = 0
            continue
        builder.event(event, value)
        pieces += 1
        if pieces > ENTRY_PIECES:
            raise Unreadable(TOO_LARGE)
        if event in ("start_map", "start_array"):
            depth += 1
        elif event in ("end_map", "end_array"):
            depth -= 1
        if not depth:
            # The builder refers to itself, so the value is taken from it to be freed without waiting for a collection.
            yield vars(builder).pop("value")
            if progress:
                progress(file.tell() / size)
            builder, pieces, feed.unfinished = ijson.ObjectBuilder(), 0, 0


def loads(text: str) -> Any:
    """Return the value that a short text holds as JSON, or None if it is damaged or nested too deeply."""
    try:
        if text.count("[") + text.count("{") > DEPTH:
            return next(items(io.BytesIO(text.encode("utf-8-sig")), ""))
        return json.loads(text.encode(), parse_constant=lambda name: None)
    except (ValueError, Unreadable):
        return None


def lines(file: BinaryIO, progress: Progress | None = None) -> Iterator[tuple[str, Any]]:
    """Yield the location and value of each line of JSON Lines. A damaged line gives None, and costs no other."""
    for number, line in read_lines(file, progress, LINE_CHARS, errors="surrogateescape"):
        if line.strip():
            yield f"line {number}", loads(line.rstrip().removesuffix(","))

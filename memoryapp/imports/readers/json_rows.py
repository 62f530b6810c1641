"""Finds the rows in JSON or JSON Lines, such as what mem0's `get_all` returns, or OpenMemory's backup."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from memoryapp.imports.readers import json_stream
from memoryapp.imports.readers.base import Reading, Row, Unreadable
from memoryapp.imports.readers.columns import plain
from memoryapp.imports.readers.detect import LINES, Shape

# The sizes at which mem0's `get_all` stops unless told otherwise. It gives no sign of having done so.
DEFAULT_LIMITS = (20, 100)


def rows(file: BinaryIO, shape: Shape, reading: Reading) -> Iterator[Row]:
    if shape.path == LINES:
        yield from (Row(location, _cells(value)) for location, value in json_stream.lines(file, reading.progress))
        return
    count = 0
    for count, value in enumerate(json_stream.items(file, shape.path, reading.progress), 1):
        yield Row(f"row {count}", _cells(value))
    total, has_next = _paging(file, shape.path)
    if total > count:
        reading.warnings.append(
            f"This file holds {count:,} of {total:,} memories. Save and import the other pages too."
        )
    elif has_next:
        reading.warnings.append("This file is one page of several. Save and import the other pages too.")
    elif not total and count in DEFAULT_LIMITS and shape.format == "mem0":
        reading.warnings.append(
            f"This file holds exactly {count} memories, which is where get_all stops by default. "
            "There may be more: call it again with a higher limit."
        )


def _cells(value: Any) -> dict[str, Any] | None:
    """Make a row of an object, or of a string, which may itself be an object in JSON."""
    if isinstance(value, str):
        inner = json_stream.loads(value) if value.startswith("{") else None
        value = inner if isinstance(inner, dict) else {"text": value}
    if not isinstance(value, dict):
        return None
    notes = value["metadata"] if isinstance(value.get("metadata"), dict) else {}
    return value | {f"metadata.{name}": note for name, note in notes.items() if plain(name) == "user_id"}


def _paging(file: BinaryIO, rows_path: str) -> tuple[int, bool]:
    """Read how many rows the object around them says there are, and whether it names a next page."""
    total, has_next, has_list = 0, False, False
    if not rows_path.endswith(".item"):
        return total, has_next
    for path, event, value in json_stream.events(file):
        has_list |= event == "start_array" and f"{path}.item" == rows_path
        if path in ("count", "total") and event == "number" and 0 < value < 10**12:
            total = int(value)
        elif path == "next" and event == "string":
            has_next = bool(value)
    if not has_list:
        raise Unreadable("This mem0 file has no list under “results”. Save all that get_all returns, as JSON.")
    return total, has_next

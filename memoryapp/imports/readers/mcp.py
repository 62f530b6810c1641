"""Reads the MCP memory server's file, which is JSON Lines, or the graph that the server returns."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from memoryapp.imports.readers import json_stream
from memoryapp.imports.readers.base import Candidate, Reading, Remarks, Unreadable, skip
from memoryapp.imports.readers.list_lines import LINES, NOT_UTF8, TOO_MANY_LINES

LINE_BYTES = 5_000_000
DAMAGED = "An entry is damaged, not UTF-8, or neither an entity nor a relation, and was left out"
# The keys that the server and its forks use.
NAME = ("name", "entityName", "entity_name")
ENTITY_TYPE = ("entityType", "entity_type")
RELATION = (("from", "from_id", "source"), ("relationType", "relation_type"), ("to", "to_id", "target"))


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    reading.format = "mcp"
    rows = _graph if _is_graph(file) else _lines
    names = {_word(row, NAME) for _, row in rows(file, None) if isinstance(row, dict)}
    remarks, found = Remarks(reading), False
    for location, row in rows(file, reading.progress):
        for candidate in _candidates(row if isinstance(row, dict) else {}, location, names, remarks):
            found = True
            yield remarks.checked(candidate)
    remarks.finish()
    if not found:
        reading.warnings.append("This memory file holds no observations and no relations.")


def _is_graph(file: BinaryIO) -> bool:
    """Whether the file is one JSON value that holds lists of entities or relations, rather than a line for each."""
    with suppress(Unreadable):
        for path, event, value in json_stream.events(file):
            if event == "start_array" and path in ("entities", "relations"):
                return True
            if event == "start_map" and path == "item":
                return True
            if not path and (event in ("end_map", "end_array") or value == "observations"):
                break
    return False


def _graph(file: BinaryIO, progress: json_stream.Progress | None) -> Iterator[tuple[str, Any]]:
    parts = [("entity", "entities.item", progress), ("relation", "relations.item", None)]
    if next(json_stream.events(file))[1] == "start_array":
        parts = [("entry", "item", progress)]
    for label, path, told in parts:
        for number, row in enumerate(json_stream.items(file, path, told), 1):
            yield f"{label} {number}", row


def _lines(file: BinaryIO, progress: json_stream.Progress | None) -> Iterator[tuple[str, Any]]:
    """Lines are decoded one by one, so that a damaged one costs only itself."""
    size = file.seek(0, io.SEEK_END)
    if not json_stream.encoding_of(file).startswith("utf-8"):
        raise Unreadable(NOT_UTF8)
    for number, line in enumerate(iter(lambda: file.readline(LINE_BYTES + 1), b""), 1):
        if len(line) > LINE_BYTES:
            raise Unreadable(f"Line {number} is over the limit of {LINE_BYTES:,} bytes for one line.")
        if number > LINES:
            raise Unreadable(TOO_MANY_LINES)
        if progress and number % 1000 == 0:
            progress(file.tell() / size)
        if line.strip():
            try:
                row = json.loads(line.decode("utf-8-sig"))
            except (ValueError, RecursionError):
                row = None
            yield f"line {number}", row


def _candidates(row: dict[str, Any], location: str, names: set[str], remarks: Remarks) -> Iterator[Candidate]:
    """Each entry starts with its subject, without which an observation means nothing."""
    start, relation, end = (_word(row, keys) for keys in RELATION)
    name, observations = _word(row, NAME), row.get("observations") or []
    if start and relation and end:
        if not {start, end} <= names:
            remarks.warn("A relation names something that has no entity in the file, and was kept", location)
        text = f"{start} {relation.replace('_', ' ')} {end}"
        yield Candidate(text, location=location, metadata={"from": start, "relation": relation, "to": end})
    elif name and isinstance(observations, list):
        about = {"entity": name, "entity_type": _word(row, ENTITY_TYPE)}
        for observation in observations:
            if isinstance(observation, str) and observation.strip():
                yield Candidate(f"{name}: {observation.strip()}", location=location, metadata=dict(about))
            else:
                yield skip("", location, "This observation is empty, or is not text.")
    else:
        remarks.warn(DAMAGED, location)


def _word(row: dict[str, Any], keys: tuple[str, ...]) -> str:
    """A name. Its length is bounded, as it is repeated in each of its entity's observations."""
    values = (row.get(key) for key in keys)
    return next((value.strip() for value in values if isinstance(value, str) and 0 < len(value) <= 1000), "")

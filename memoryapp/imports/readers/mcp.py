"""Reads the MCP memory server's file, which is JSON Lines, or the graph that the server returns."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from memoryapp.imports.readers import dates, json_stream
from memoryapp.imports.readers.base import Candidate, Progress, Reading, Unreadable, skip
from memoryapp.imports.readers.columns import usual_columns
from memoryapp.imports.readers.tidy import checked

DAMAGED = "An entry is damaged, not UTF-8, or neither an entity nor a relation, and was left out"
# The keys that the server and its forks use.
NAME = ("name", "entityName", "entity_name")
ENTITY_TYPE = ("entityType", "entity_type")
RELATION = (("from", "from_id", "source"), ("relationType", "relation_type"), ("to", "to_id", "target"))


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    rows = _graph if _is_graph(file) else json_stream.lines
    names = {_word(row, NAME) for _, row in rows(file, None) if isinstance(row, dict)}
    candidates = (
        candidate
        for location, row in rows(file, reading.progress)
        for candidate in _candidates(row if isinstance(row, dict) else {}, location, names, reading)
    )
    return checked(candidates, reading, "This memory file holds no observations and no relations.")


def _is_graph(file: BinaryIO) -> bool:
    """Tell whether the file is one JSON value with lists of entities or relations, and not JSON Lines."""
    with suppress(Unreadable):
        for path, event, value in json_stream.events(file):
            if event == "start_array" and path in ("entities", "relations"):
                return True
            if event == "start_map" and path == "item":
                return True
            if not path and (event in ("end_map", "end_array") or value == "observations"):
                break
    return False


def _graph(file: BinaryIO, progress: Progress | None) -> Iterator[tuple[str, Any]]:
    parts = [("entity", "entities.item", progress), ("relation", "relations.item", None)]
    if next(json_stream.events(file))[1] == "start_array":
        parts = [("entry", "item", progress)]
    for label, path, tell_progress in parts:
        for number, row in enumerate(json_stream.items(file, path, tell_progress), 1):
            yield f"{label} {number}", row


def _candidates(row: dict[str, Any], location: str, names: set[str], reading: Reading) -> Iterator[Candidate]:
    """Start each entry with its subject, without which an observation means nothing."""
    start, relation, end = (_word(row, keys) for keys in RELATION)
    name, observations = _word(row, NAME), row.get("observations") or []
    if start and relation and end:
        if not {start, end} <= names:
            reading.warn("A relation names something that has no entity in the file, and was kept", location)
        text = f"{start} {relation.replace('_', ' ')} {end}"
        yield Candidate(text, location=location, metadata={"from": start, "relation": relation, "to": end})
    elif name and isinstance(observations, list):
        about = {"entity": name, "entity_type": _word(row, ENTITY_TYPE)}
        for observation in observations:
            yield _observation(observation, about, location, reading)
    else:
        reading.warn(DAMAGED, location)


def _observation(observation: Any, about: dict[str, str], location: str, reading: Reading) -> Candidate:
    """Read a string, or an object with a text and perhaps a date, as some forks of the server write."""
    cells = observation if isinstance(observation, dict) else {"text": observation}
    fields = {field: cells[names[0]] for field, names in usual_columns(cells).items()}
    if not isinstance(text := fields.get("text"), str) or not text.strip():
        return skip("", location, "This observation is empty, or is not text.")
    candidate = Candidate(f"{about['entity']}: {text.strip()}", location=location, metadata=dict(about))
    reading.warn(dates.set_date(candidate, fields.get("date"), reading.zone, reading.date_order), location)
    return candidate


def _word(row: dict[str, Any], keys: tuple[str, ...]) -> str:
    """Return the name under any of these keys. Its length is bounded, as every observation repeats it."""
    values = (row.get(key) for key in keys)
    return next((value.strip() for value in values if isinstance(value, str) and 0 < len(value) <= 1000), "")

"""What the readers of ChatGPT's and Claude's exports share. Any field of an export may hold any type."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from memoryapp.imports.readers import dates, json_stream
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading, Unreadable
from memoryapp.imports.readers.zip import Part, naming

LONG_AGO = datetime.min.replace(tzinfo=UTC)
PASTE_INSTEAD = "This export holds no saved memories. Ask {} to list what it remembers about you, and paste that list."


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""


def as_time(value: Any, zone: tzinfo) -> datetime | None:
    """Read seconds or milliseconds since 1970, or a written date. Return None for anything else."""
    if isinstance(value, int | float):
        seconds = value / 1000 if 1e12 <= value < 1e13 else value
        return datetime.fromtimestamp(seconds, UTC) if 1e9 <= seconds < 1e10 else None
    with suppress(dates.UnclearDate):
        if isinstance(value, str) and (found := dates.read_date(value, zone)):
            return found[0].astimezone(UTC)
    return None


def entries(parts: list[Part], reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the entries of several files, one at a time, each with the part of the export that it belongs to."""
    total, done = sum(part.size for part in parts), 0
    for part in parts:

        def progress(share: float, done: int = done, size: int = part.size) -> None:
            reading.progress((done + share * size) / total)

        try:
            with part.open() as file:
                for entry in json_stream.items(file, part.shape.path, progress):
                    yield part.shape.part, as_dict(entry)
        except Unreadable as fault:
            raise naming(part.name, fault) from None
        done += part.size


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """Return the ids from the root down to a leaf. A loop ends the walk."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def newest_leaf(parents: Mapping[str, str], times: Mapping[str, datetime | None]) -> str:
    """Return the id of the newest message that has no reply. In a tie, the last in the file wins."""
    leaves = parents.keys() - set(parents.values())
    return max((id for id in reversed(list(parents)) if id in leaves), key=lambda id: times[id] or LONG_AGO, default="")


@dataclass(frozen=True)
class ChatTurn:
    role: str
    text: str
    at: datetime | None


@dataclass
class Transcripts:
    """Turns one assistant's conversations into candidates, if they were asked for."""

    assistant: str
    reading: Reading
    left_out: int = 0

    def name_of(self, number: int, id: str) -> str:
        return f"{self.assistant.lower()}-{id[:100] or number}"

    def candidates(self, number: int, id: str, title: str, turns: list[ChatTurn]) -> Iterator[Candidate]:
        location = f"conversation {number}"
        if not turns:
            yield Candidate(title or "Untitled conversation", SKIPPED, "This conversation has no messages.", location)
        elif not self.reading.conversations:
            self.left_out += 1
        else:
            for position, turn in enumerate(turns, 1):
                yield Candidate(
                    turn.text,
                    location=f"{location}, message {position}",
                    kind="message",
                    speaker=self.assistant if turn.role == "assistant" else None,
                    said_at=turn.at,
                    metadata={"title": title[:200]} if title else {},
                    conversation=self.name_of(number, id),
                    role=turn.role,
                )

    def finish(self) -> None:
        if self.left_out:
            self.reading.warnings.append(
                f"Conversations left out: {self.left_out}. They are imported only if you ask for them."
            )

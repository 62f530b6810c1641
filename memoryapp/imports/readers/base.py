"""What every reader of an import file takes and gives."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

from memoryapp.common import limits
from memoryapp.common.choices import Kind
from memoryapp.common.said import Precision

OFFERED, HELD, SKIPPED = "offered", "held", "skipped"
LOCATIONS_NAMED = 5
# Chosen in place of a column, to say that none holds the field.
NO_COLUMN = "-"
DateOrder = Literal["day_first", "month_first"]

# Told the share of the file that has been read, from 0 to 1.
Progress = Callable[[float], None]


class Unreadable(Exception):
    """The file yields nothing. The message names the cause, and quotes none of its memories."""


class ColumnMapping(TypedDict):
    """How a file of rows was read. `fields` gives the column that each field was taken from."""

    columns: list[str]
    fields: dict[str, str]
    ignored: list[str]
    date_order: DateOrder | None


@dataclass
class Reading:
    """One reading of one file: what was asked for, and what the reader found out on the way."""

    owner: str | None = None
    conversations: bool = False
    # The purpose that was named. Wellkept's own export keeps its purposes, unless it has one and another is named.
    purpose: str | None = None
    # For dates that name no zone.
    zone: tzinfo = UTC
    progress: Progress = lambda share: None
    # Called before each block of the file is read, even in a pass that yields nothing. It may raise to end the reading.
    heartbeat: Callable[[], None] = lambda: None
    # The column that the person chose for a field, in place of the usual one.
    columns: dict[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    # Read text as a list, even if it looks like a table.
    as_list: bool = False

    format: str | None = None
    mapping: ColumnMapping | None = None
    # Warnings must quote no memory, as they outlive its erasure.
    warnings: list[str] = field(default_factory=list)
    # Set when the file holds several people's memories, for the person to choose from.
    owners: list[str] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)
    _locations: dict[str, list[str]] = field(default_factory=dict)

    def warn(self, fault: str | None, location: str | None) -> None:
        """Note a fault, if there is one. The same fault on a thousand lines makes one warning."""
        if fault:
            self._counts[fault] += 1
            if self._counts[fault] <= LOCATIONS_NAMED:
                self._locations.setdefault(fault, []).append(str(location))

    def add_noted_faults(self) -> None:
        for fault, locations in self._locations.items():
            more = self._counts[fault] - len(locations)
            self.warnings.append(f"{fault} ({', '.join(locations)}{f' and {more:,} more' if more else ''}).")


@dataclass
class Candidate:
    """One entry of a file. One that is held or skipped has a `reason`, in plain words that quote no memory."""

    text: str
    disposition: str = OFFERED
    reason: str | None = None
    # Where it is in the file, such as "line 12".
    location: str | None = None
    kind: str = "report"
    # None is the importing person. Anyone else, such as "Claude", is named.
    speaker: str | None = None
    # None is unknown. Put a date that could not be read in `metadata`.
    said_at: datetime | None = None
    said_precision: str = Precision.TIME
    expires_at: datetime | None = None
    applies_to: str | None = None
    key: str | None = None
    tags: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    # Wordings that it replaced, oldest first. They become its earlier versions.
    earlier: list[str] = field(default_factory=list)
    conversation: str | None = None
    # For the kind message: user or assistant.
    role: str | None = None
    # None is the import's.
    purpose: str | None = None
    # The headings above it, if it needs them to be understood. They come to lead its text.
    heading: str | None = None
    # A record of Wellkept's own export, with its versions and what they rest on.
    exported: dict[str, Any] | None = None


class Row(NamedTuple):
    """One row of CSV or JSON, by column. It has no cells if it is damaged, and `doubt` is a reason to hold it."""

    location: str
    cells: dict[str, Any] | None
    doubt: str | None = None


TOO_LONG = f"It is over the limit of {limits.TEXT_CHARS:,} characters for one memory."
NOT_ACTIVE = "The file says that it is not active."
NOT_A_MEMORY = "It is a question or a line of activity, not a memory."
KINDS = frozenset(kind.value for kind in Kind) - {Kind.MESSAGE, Kind.REFERENCE}


def hold(candidate: Candidate, reason: str | None) -> None:
    """Hold an offered entry, if there is a reason to. The first reason is kept."""
    if reason and candidate.disposition == OFFERED:
        candidate.disposition, candidate.reason = HELD, reason


def set_kind(candidate: Candidate, written: str) -> str | None:
    """Give the entry the kind that the file names. Return a warning if it cannot have that kind."""
    kind = written.lower()
    if kind in KINDS:
        candidate.kind = kind
    elif kind == Kind.MESSAGE:
        hold(candidate, "It is a message from a conversation, not a memory.")
    elif kind:
        candidate.metadata["raw_kind"] = written[:200]
        return "A kind is not one that can be imported, so the entry is read as a report"
    return None


def skip(text: str, location: str, reason: str) -> Candidate:
    return Candidate(text[:200], SKIPPED, reason, location)

"""What every reader of an import file takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

OFFERED, HELD, SKIPPED = "offered", "held", "skipped"


class Unreadable(Exception):
    """The file yields nothing. The message names the cause, and quotes none of its memories."""


@dataclass
class Reading:
    """One reading of one file: what was asked for, and what the reader found out on the way."""

    owner: str | None = None
    conversations: bool = False
    # For dates that name no zone.
    zone: tzinfo = UTC
    # Told the share of the file that has been read, from 0 to 1, as often as suits the reader.
    progress: Callable[[float], None] = lambda share: None
    # Called for each block of the file that is read, in any pass. What it raises ends the reading.
    working: Callable[[], None] = lambda: None

    format: str | None = None
    # Our own sentences. They quote no memory, as they outlive its erasure.
    warnings: list[str] = field(default_factory=list)
    # Set when the file holds several people's memories, for the person to choose from.
    owners: list[str] = field(default_factory=list)


@dataclass
class Candidate:
    """One entry of a file. One that is held or skipped has a `reason`, in plain words that quote no memory."""

    text: str
    disposition: str = OFFERED
    reason: str | None = None
    # Where it stands in the file, such as "line 12".
    place: str | None = None
    kind: str = "report"
    # None is the importing person. Anyone else, such as "Claude", is named.
    speaker: str | None = None
    # None is unknown. Put a date that could not be read, or a coarser precision, in `metadata`.
    said_at: datetime | None = None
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
    # A record of Wellkept's own export, with its versions and what they rest on.
    whole: dict[str, Any] | None = None

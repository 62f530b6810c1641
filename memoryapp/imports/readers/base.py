"""What every reader of an import file takes and gives."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from memoryapp.common import limits
from memoryapp.common.choices import Kind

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
    location: str | None = None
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


PLACES_NAMED = 5
TOO_LONG = f"It is over the limit of {limits.TEXT_CHARS:,} characters for one memory."
NOT_ACTIVE = "The file says that it is not active."
NOT_A_MEMORY = "It is a question or a line of activity, not a memory."
KINDS = frozenset(kind.value for kind in Kind) - {Kind.MESSAGE, Kind.REFERENCE}
# Things of which a person usually has one at a time.
ONE_AT_A_TIME = re.compile(
    r"(?:(?:the )?user(?:'s)? |i |my )?(?:now |currently )?(?:(live)s? in|(work)s? (?:at|for)|(name) is) (.{1,80})",
    re.I,
)


def hold(candidate: Candidate, reason: str | None) -> None:
    """Hold an offered entry, if there is a reason to. The first reason stands."""
    if reason and candidate.disposition == OFFERED:
        candidate.disposition, candidate.reason = HELD, reason


def set_kind(candidate: Candidate, written: str) -> str | None:
    """Give the entry the kind that the file names. Gives a warning to pass on, if it cannot have that kind."""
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


class Remarks:
    """Gathers warnings, so that a fault on a thousand lines makes one sentence."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.counts: Counter[str] = Counter()
        self.places: dict[str, list[str]] = {}
        self.claims: dict[tuple[str | None, str], tuple[str, str | None]] = {}

    def warn(self, sentence: str | None, location: str | None) -> None:
        if sentence:
            self.counts[sentence] += 1
            if self.counts[sentence] <= PLACES_NAMED:
                self.places.setdefault(sentence, []).append(str(location))

    def checked(self, candidate: Candidate) -> Candidate:
        """The entry, skipped if it is too long, and marked if it seems to contradict an earlier one."""
        if len(candidate.text) > limits.TEXT_CHARS:
            return skip(candidate.text, str(candidate.location), TOO_LONG)
        claim = ONE_AT_A_TIME.match(candidate.text)
        if claim and candidate.disposition == OFFERED:
            topic = next(word for word in claim.groups() if word).lower()
            value = claim[4].lower().rstrip(". ")
            first, location = self.claims.setdefault((candidate.applies_to, topic), (value, candidate.location))
            if not (value.startswith(first) or first.startswith(value)):
                candidate.reason = f"Possible conflict with {location}."
                self.warn("Possible conflict: check which is true now", f"{location} and {candidate.location}")
        return candidate

    def finish(self) -> None:
        for sentence, places in self.places.items():
            more = self.counts[sentence] - len(places)
            self.reading.warnings.append(f"{sentence} ({', '.join(places)}{f' and {more:,} more' if more else ''}).")

"""What the readers of lists, tables and other memory stores have to say about their entries."""

import re
from collections import Counter

from memoryapp.formats.candidates import HELD, OFFERED, SKIPPED, Candidate, Reading
from memoryapp.rules import limits
from memoryapp.rules.vocabulary import Kind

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


def skip(text: str, place: str, reason: str) -> Candidate:
    return Candidate(text[:200], SKIPPED, reason, place)


class Remarks:
    """Gathers warnings, so that a fault on a thousand lines makes one sentence."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.counts: Counter[str] = Counter()
        self.places: dict[str, list[str]] = {}
        self.claims: dict[tuple[str | None, str], tuple[str, str | None]] = {}

    def warn(self, sentence: str | None, place: str | None) -> None:
        if sentence:
            self.counts[sentence] += 1
            if self.counts[sentence] <= PLACES_NAMED:
                self.places.setdefault(sentence, []).append(str(place))

    def checked(self, candidate: Candidate) -> Candidate:
        """The entry, skipped if it is too long, and marked if it seems to contradict an earlier one."""
        if len(candidate.text) > limits.TEXT_CHARS:
            return skip(candidate.text, str(candidate.place), TOO_LONG)
        claim = ONE_AT_A_TIME.match(candidate.text)
        if claim and candidate.disposition == OFFERED:
            topic = next(word for word in claim.groups() if word).lower()
            value = claim[4].lower().rstrip(". ")
            first, place = self.claims.setdefault((candidate.applies_to, topic), (value, candidate.place))
            if not (value.startswith(first) or first.startswith(value)):
                candidate.reason = f"Possible conflict with {place}."
                self.warn("Possible conflict: check which is true now", f"{place} and {candidate.place}")
        return candidate

    def finish(self) -> None:
        for sentence, places in self.places.items():
            more = self.counts[sentence] - len(places)
            self.reading.warnings.append(f"{sentence} ({', '.join(places)}{f' and {more:,} more' if more else ''}).")

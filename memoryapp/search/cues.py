"""What a query says besides its subject: whose words it asks for, and from when."""

import calendar
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from memoryapp.text.terms import STOP_WORDS, terms, words

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? ?(?P<year>\d{4}))"
# The most exact form first: each takes its words out of the query.
_DATES = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}?",
        rf"{_MONTH} {_DAY}{_YEAR}?",
        rf"{_MONTH}{_YEAR}",
        rf"(?:in|during|last) {_MONTH}",
        r"(?P<relative>yesterday|last week|last month)",
    )
]
# People tell of a day shortly before it, or in the week after.
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=7)
_ASKING = frozenset(terms("say said tell told talk discuss mention happen ask write wrote remember"))
_NAME_PART = re.compile(r"\w+(?:['\u2019]s\b)?")
_LONGEST_NAME = 3


@dataclass(frozen=True)
class Dates:
    periods: list[tuple[datetime, datetime]]
    # The query has no other subject, as in "What did I say yesterday?".
    alone: bool


def named_dates(query: str, now: datetime, zone: tzinfo) -> Dates:
    """When the records that a query asks for would have been said. A date with no year is its latest occurrence."""
    today = now.astimezone(zone).date()
    periods = []
    for pattern in _DATES:
        for match in pattern.finditer(query):
            try:
                first, last = _days(match.groupdict(), today)
                periods.append((_midnight(first, zone), _midnight(last + timedelta(days=1), zone)))
            except (ValueError, OverflowError):
                continue  # Such as 31 February.
        query = pattern.sub(" ", query)
    return Dates(list(dict.fromkeys(periods)), alone=bool(periods) and _ASKING.issuperset(terms(query)))


def possible_names(query: str) -> set[str]:
    """Each short run of the query's words, folded."""
    return {name for name, _, _ in _phrases(query)}


def without_names(query: str, names: Collection[str]) -> str:
    """A speaker's name would draw the embedding towards everything they said, whatever its subject."""
    kept, at = [], 0
    for name, start, end in _phrases(query) if names else ():
        if name in names:
            kept.append(query[at:start])
            at = max(at, end)
    rest = " ".join("".join([*kept, query[at:]]).split())
    return rest if terms(rest) else query


def _phrases(query: str) -> Iterator[tuple[str, int, int]]:
    parts = [(" ".join(words(match[0])), *match.span()) for match in _NAME_PART.finditer(query)]
    for first, (_, start, _) in enumerate(parts):
        name = ""
        for word, _, end in parts[first : first + _LONGEST_NAME]:
            name = f"{name} {word}".strip()
            if name not in STOP_WORDS:
                yield name, start, end


def _days(parts: dict[str, str], today: date) -> tuple[date, date]:
    if "relative" in parts:
        return _relative_days(parts["relative"].lower(), today)
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3].lower()) + 1
    day = int(parts.get("day") or 1)
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    first = date(year, month, day)
    last = first if parts.get("day") else first.replace(day=calendar.monthrange(year, month)[1])
    return first - _BEFORE, last + _AFTER


def _relative_days(phrase: str, today: date) -> tuple[date, date]:
    if phrase == "yesterday":
        return today - timedelta(days=1), today - timedelta(days=1)
    if phrase == "last week":
        return today - timedelta(days=today.weekday() + 7), today - timedelta(days=today.weekday() + 1)
    last = today - timedelta(days=today.day)
    return last.replace(day=1), last


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)

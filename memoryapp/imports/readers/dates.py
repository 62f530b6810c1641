"""Reads dates as people and programs write them. One that could mean two days is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial

from dateutil import parser

from memoryapp.imports.readers.base import Candidate

UNKNOWN = frozenset({"", "unknown", "unknown date", "date unknown", "no date", "undated", "n/a", "none", "null", "-"})
LONGEST = 64
UNREADABLE = "is impossible or could not be read"
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# dateutil fills in what a date leaves out. Parsing with two defaults shows what that was.
DEFAULTS = (datetime(1, 1, 1, 0, tzinfo=UTC), datetime(2, 3, 20, 1, tzinfo=UTC))
# By whether the month, the day and the hour are given.
PRECISIONS = {
    (True, True, True): "time",
    (True, True, False): "day",
    (True, False, False): "month",
    (False, False, False): "year",
}


class UnclearDate(Exception):
    """The message says what is wrong with the date, and does not quote it."""


def read_date(value: object, zone: tzinfo) -> tuple[datetime, str] | None:
    """Return the moment and its precision: time, day, month or year. Return None if the value gives no date."""
    raw = "" if value is None else " ".join(str(value).upper().split())
    if raw.lower() in UNKNOWN:
        return None
    try:
        moment, precision = _parse(raw, zone)
    except (ValueError, ArithmeticError, LookupError):
        raise UnclearDate(UNREADABLE) from None
    if not 1900 <= moment.year < 9999:
        raise UnclearDate(UNREADABLE)
    return moment, precision


def set_date(candidate: Candidate, value: object, zone: tzinfo) -> str | None:
    """Set when the entry was said. If the date is unclear, keep it as written and return a warning."""
    try:
        found = read_date(value, zone)
    except UnclearDate as error:
        candidate.metadata["raw_date"] = str(value).strip()[:200]
        return f"A date {error}, so it is left unknown; write it as year-month-day"
    if found:
        candidate.said_at, candidate.said_precision = found
    return None


def set_expiry(candidate: Candidate, value: object, zone: tzinfo) -> str | None:
    """Set when the entry expires, and return any reason to hold it. A day with no time counts to its end."""
    with suppress(UnclearDate):
        found = read_date(value, zone)
        if found is None:
            return None
        moment, precision = found
        if precision in ("time", "day"):
            candidate.expires_at = moment + timedelta(days=precision == "day")
            return f"It expired on {moment.date()}." if candidate.expires_at <= datetime.now(UTC) else None
    candidate.metadata["raw_expiry"] = str(value).strip()[:200]
    return "Its expiry date could not be read."


def _parse(raw: str, zone: tzinfo) -> tuple[datetime, str]:
    if re.fullmatch(r"1\d{9}(?:\.\d+)?", raw):
        return datetime.fromtimestamp(float(raw), UTC), "time"
    # Exports hold ISO dates by the hundred thousand, and dateutil is slow.
    if ISO_DAY.fullmatch(re.split("[T ]", raw)[0]):
        with suppress(ValueError):
            moment = datetime.fromisoformat(raw)
            return moment.replace(tzinfo=moment.tzinfo or zone), "time" if raw[10:] else "day"
    if len(raw) > LONGEST:
        raise UnclearDate(UNREADABLE)

    def zone_named(name: str | None, offset: int | None) -> tzinfo:
        if name and offset is None:
            raise UnclearDate("names its time zone by letters, which can mean several zones")
        return zone if offset is None else timezone(timedelta(seconds=offset))

    # dateutil takes "GMT+2" to be behind Greenwich, as POSIX does, but people mean ahead.
    parse = partial(parser.parse, re.sub(r"(?:GMT|UTC)(?=[+-])", "", raw), tzinfos=zone_named)
    moment, other = (parse(default=default) for default in DEFAULTS)
    if f"{moment.year:04}" not in raw or moment.year != other.year:
        raise UnclearDate(UNREADABLE)
    if not raw[:4].isdecimal() and parse(default=DEFAULTS[0], dayfirst=True) != moment:
        raise UnclearDate("is ambiguous, as either the day or the month could come first")
    return moment, PRECISIONS[moment.month == other.month, moment.day == other.day, moment.hour == other.hour]

"""Dates as people and programs write them. One that could mean two days is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from memoryapp.imports.readers.base import Candidate

UNKNOWN = frozenset({"", "unknown", "unknown date", "date unknown", "no date", "undated", "n/a", "none", "null", "-"})
LONGEST = 64
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:length]: n for n, name in enumerate(MONTHS.split(), 1) for length in (3, 4, 9)}
CLOCK = re.compile(r"(?:,? at |,? |t)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$")
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")


class UnclearDate(ValueError):
    """The message says what is wrong with the date, and does not quote it."""


def read_date(value: object, zone: tzinfo) -> tuple[datetime, str] | None:
    """The moment, and its precision: time, day, month or year. None if the value gives no date."""
    raw = "" if value is None else " ".join(str(value).lower().split())
    if raw in UNKNOWN:
        return None
    if len(raw) <= LONGEST:
        try:
            moment, precision = _parse(raw, zone)
        except UnclearDate:
            raise
        except (ValueError, OverflowError):
            pass
        else:
            if 1900 <= moment.year < 9999:
                return moment, precision
    raise UnclearDate("is impossible or could not be read")


def set_date(candidate: Candidate, value: object, zone: tzinfo) -> str | None:
    """Say when it was said. An unclear date stays unknown, is kept as written, and gives a warning to pass on."""
    try:
        found = read_date(value, zone)
    except UnclearDate as error:
        candidate.metadata["raw_date"] = str(value).strip()[:200]
        return f"A date {error}, so it is left unknown; write it as year-month-day"
    if found:
        candidate.said_at, precision = found
        if precision in ("month", "year"):
            candidate.metadata["date_precision"] = precision
    return None


def set_expiry(candidate: Candidate, value: object, zone: tzinfo) -> str | None:
    """Say when it expires. A day with no time counts to its end. Gives a reason to hold the entry, if there is one."""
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
    clock = CLOCK.search(raw)
    day, precision = _day(raw[: clock.start()] if clock else raw)
    if not clock:
        return datetime.combine(day, time(), zone), precision
    hours, rest, half, offset = clock.groups("")
    hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours)
    at = time.fromisoformat(f"{hour:02}{rest}{'Z' if offset.isalpha() else offset}")
    return datetime.combine(day, at, at.tzinfo or zone), "time"


def _day(raw: str) -> tuple[date, str]:
    if re.fullmatch(r"\d{8}", raw):
        return date.fromisoformat(raw), "day"
    parts = re.findall(r"[^\s,./-]+", ORDINAL.sub("", WEEKDAY.sub("", raw)))
    years = [part for part in parts if len(part) == 4 and part.isdecimal()]
    if len(years) != 1 or len(parts) > 3:
        raise ValueError
    year, year_first = int(years[0]), parts[0] == years[0]
    parts.remove(years[0])
    numbers = [MONTH_NUMBERS.get(part) or int(part) for part in parts]
    if len(numbers) < 2:
        return date(year, numbers[0] if numbers else 1, 1), "month" if numbers else "year"
    first, second = numbers
    if parts[1] in MONTH_NUMBERS:
        day_first = True
    elif parts[0] in MONTH_NUMBERS or year_first:
        day_first = False
    elif first != second and min(numbers) > 0 and max(numbers) <= 12:
        raise UnclearDate("is ambiguous, as either the day or the month could come first")
    else:
        day_first = first > 12
    return date(year, second, first) if day_first else date(year, first, second), "day"

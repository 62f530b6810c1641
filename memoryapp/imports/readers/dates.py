"""Reads dates as people and programs write them. One that could mean two days is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import partial

from dateutil import parser

from memoryapp.imports.readers.base import Candidate, DateOrder

UNKNOWN = frozenset({"", "unknown", "unknown date", "date unknown", "no date", "undated", "n/a", "none", "null", "-"})
LONGEST = 64
UNREADABLE = "is impossible or could not be read"
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
AMBIGUOUS = "is ambiguous, as either the day or the month could come first"
# A day and a month in either order, the year, and perhaps a time.
NUMERIC = re.compile(r"(?:[A-Z]{3,9},? )?(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,? (.*))?", re.I)
# 15-Mar-24, 15 March 24, Mar 15, 24 and Mar-24, up to the year.
SHORT_YEAR = re.compile(r"^(\d\d?[-/ ][A-Z]{3,9}\.?[-/ ]|[A-Z]{3,9} \d\d?, |[A-Z]{3,9}-)(\d\d)(?= |$)")
# Spreadsheets count days from this one. Five digits reach from 1927, and past 2100 they are some other number.
SERIAL, SERIAL_START, LAST_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?"), date(1899, 12, 30), 73_050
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


def orders_shown(value: object) -> set[DateOrder]:
    """Tell which order of day and month a date proves, as 25/3/2024 does."""
    found = NUMERIC.fullmatch(value.strip()) if isinstance(value, str) else None
    if not found or _may_start_with_year(found) or min(int(found[1]), int(found[3])) > 12:
        return set()
    return {"day_first"} if int(found[1]) > 12 else {"month_first"} if int(found[3]) > 12 else set()


def one_order(shown: set[DateOrder], chosen: DateOrder | None) -> DateOrder | None:
    """Settle the order for a whole file: the person's choice, or else the only one that its dates show."""
    return chosen or (next(iter(shown)) if len(shown) == 1 else None)


def read_date(value: object, zone: tzinfo, order: DateOrder | None = None) -> tuple[datetime, str] | None:
    """Return the moment and its precision: time, day, month or year. Return None if the value gives no date."""
    raw = "" if value is None else " ".join(str(value).upper().split())
    if raw.lower() in UNKNOWN:
        return None
    try:
        moment, precision = _parse(_spelt_out(raw, order), zone)
    except (ValueError, ArithmeticError, LookupError):
        raise UnclearDate(UNREADABLE) from None
    if not 1900 <= moment.year < 9999:
        raise UnclearDate(UNREADABLE)
    return moment, precision


def set_date(candidate: Candidate, value: object, zone: tzinfo, order: DateOrder | None = None) -> str | None:
    """Set when the entry was said. If the date is unclear, keep it as written and return a warning."""
    try:
        found = read_date(value, zone, order)
    except UnclearDate as error:
        candidate.metadata["raw_date"] = str(value).strip()[:200]
        remedy = "say which does, or write" if str(error) == AMBIGUOUS else "write"
        return f"A date {error}, so it is left unknown; {remedy} it as year-month-day"
    if found:
        candidate.said_at, candidate.said_precision = found
    return None


def set_expiry(candidate: Candidate, value: object, zone: tzinfo, order: DateOrder | None = None) -> str | None:
    """Set when the entry expires, and return any reason to hold it. A day with no time counts to its end."""
    with suppress(UnclearDate):
        found = read_date(value, zone, order)
        if found is None:
            return None
        moment, precision = found
        if precision in ("time", "day"):
            candidate.expires_at = moment + timedelta(days=precision == "day")
            return f"It expired on {moment.date()}." if candidate.expires_at <= datetime.now(UTC) else None
    candidate.metadata["raw_expiry"] = str(value).strip()[:200]
    return "Its expiry date could not be read."


def _may_start_with_year(numeric: re.Match[str]) -> bool:
    return numeric[2] == "-" and len(numeric[4]) == 2


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else parser.parserinfo().convertyear(int(digits))


def _spelt_out(raw: str, order: DateOrder | None) -> str:
    """Rewrite a spreadsheet's spelling of a date, with its year in full and no doubt about its month."""
    if SERIAL.fullmatch(raw) and (days := float(raw.replace(",", "."))) <= LAST_SERIAL:
        moment = datetime.combine(SERIAL_START, time()) + timedelta(seconds=round(days * 86_400))
        return str(moment.date() if days.is_integer() else moment)
    if found := NUMERIC.fullmatch(raw):
        order = one_order(orders_shown(raw), order)
        if order is None and (int(found[1]) != int(found[3]) or _may_start_with_year(found)):
            raise UnclearDate(AMBIGUOUS if min(int(found[1]), int(found[3])) <= 12 else UNREADABLE)
        day, month = (found[1], found[3]) if order == "day_first" else (found[3], found[1])
        return f"{date(_year(found[4]), int(month), int(day))} {found[5] or ''}".strip()
    return SHORT_YEAR.sub(lambda found: f"{found[1]}{_year(found[2])}", raw)


def _parse(raw: str, zone: tzinfo) -> tuple[datetime, str]:
    if re.fullmatch(r"1\d{12}", raw):
        return datetime.fromtimestamp(int(raw) / 1000, UTC), "time"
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
        raise UnclearDate(AMBIGUOUS)
    return moment, PRECISIONS[moment.month == other.month, moment.day == other.day, moment.hour == other.hour]

"""When a thing was said, no more precisely than its source gave it."""

from datetime import datetime, tzinfo
from enum import StrEnum


class Precision(StrEnum):
    TIME = "time"
    DAY = "day"
    MONTH = "month"
    YEAR = "year"
    UNKNOWN = "unknown"


_ISO_CHARS: dict[str, int] = {Precision.MONTH: 7, Precision.YEAR: 4}


def iso_date(at: datetime | None, precision: str, zone: tzinfo) -> str | None:
    """Write the date by a person's calendar, as 2025-06-14, 2025-06 or 2025. Return None if it is unknown."""
    if at is None or precision == Precision.UNKNOWN:
        return None
    return at.astimezone(zone).date().isoformat()[: _ISO_CHARS.get(precision)]

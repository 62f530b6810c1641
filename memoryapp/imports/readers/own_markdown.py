"""Reads back an item of Wellkept's own Markdown export."""

import re
from datetime import tzinfo

from memoryapp.common.choices import Status
from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import NOT_ACTIVE, Candidate, hold, set_kind

ESCAPE = re.compile(r"\\([^\w\s]|_)")
INACTIVE = frozenset({*Status, "withheld"}) - {Status.ACTIVE}


def exported_item(item: str, location: str, zone: tzinfo) -> Candidate:
    """Read an item, which ends in its notes."""
    text, _, ending = item.removesuffix(")*").rpartition(" *(")
    candidate = Candidate(ESCAPE.sub(r"\1", text), location=location)
    kind, *notes = ESCAPE.sub(r"\1", ending).split("; ")
    set_kind(candidate, kind)
    for note in notes:
        if note in INACTIVE:
            hold(candidate, NOT_ACTIVE)
        elif re.fullmatch(r"\d{4}(-\d\d){0,2}", note):
            dates.set_date(candidate, note, zone)
        elif note.startswith("until ") and dates.ISO_DAY.fullmatch(note[6:]):
            hold(candidate, dates.set_expiry(candidate, note[6:], zone))
        elif note.startswith("said by "):
            candidate.speaker = note.removeprefix("said by ")
        elif note.startswith("applies to "):
            candidate.applies_to = note.removeprefix("applies to ")
        elif note.startswith("tagged "):
            candidate.tags.append(note.removeprefix("tagged "))
        elif note not in ("pinned", "written by a model", "date unknown"):
            candidate.metadata.setdefault("notes", []).append(note)
            if not note.startswith("in "):
                hold(candidate, "Its conditions would be kept only as a note. A JSON export keeps them as conditions.")
    return candidate

"""Reads back an item of Wellkept's own Markdown export, which ends in a line of notes."""

import re
from datetime import tzinfo

from memoryapp.common.choices import Status
from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import NOT_A_MEMORY, NOT_ACTIVE, Candidate, hold, set_kind, skip

ESCAPE = re.compile(r"\\([^\w\s]|_)")
DAY = re.compile(r"\d{4}-\d\d-\d\d")
INACTIVE = frozenset({*Status, "withheld"}) - {Status.ACTIVE}
WITHOUT_EFFECT = ("pinned", "written by a model", "date unknown")


def is_exported(text: str, section: list[str]) -> bool:
    return len(section) == 2 and section[0].startswith("Memories of ") and text.endswith(")*") and " *(" in text


def restore(item: str, location: str, section: list[str], zone: tzinfo) -> Candidate:
    if section[-1] in ("Questions asked", "Activity"):
        return skip("", location, NOT_A_MEMORY)
    text, _, ending = item.removesuffix(")*").rpartition(" *(")
    candidate = Candidate(ESCAPE.sub(r"\1", text), location=location)
    kind, *notes = ESCAPE.sub(r"\1", ending).split("; ")
    set_kind(candidate, kind)
    for note in notes:
        if note in INACTIVE:
            hold(candidate, NOT_ACTIVE)
        elif DAY.fullmatch(note):
            dates.set_date(candidate, note, zone)
        elif note.startswith("until ") and DAY.fullmatch(note[6:]):
            hold(candidate, dates.set_expiry(candidate, note[6:], zone))
        elif note.startswith("said by "):
            candidate.speaker = note.removeprefix("said by ")
        elif note.startswith("applies to "):
            candidate.applies_to = note.removeprefix("applies to ")
        elif note.startswith("tagged "):
            candidate.tags.append(note.removeprefix("tagged "))
        elif note not in WITHOUT_EFFECT:
            candidate.metadata.setdefault("notes", []).append(note)
            if not note.startswith("in "):
                hold(candidate, "Its conditions would be kept only as a note. A JSON export brings them in whole.")
    return candidate

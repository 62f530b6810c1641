"""Makes an entry of one row, whose cells are already named by the fields that they hold."""

import re
from datetime import UTC
from typing import Any

from memoryapp.common.choices import Status
from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import (
    NOT_A_MEMORY,
    NOT_ACTIVE,
    Candidate,
    DateOrder,
    Reading,
    hold,
    set_kind,
    skip,
)
from memoryapp.imports.readers.columns import usual_columns
from memoryapp.imports.readers.tidy import cleaned

Fields = dict[str, Any]
IN_USE = frozenset({"active", "current", "enabled", "live", "valid", "approved", "confirmed", "true", "yes", "1"})
REMOVED = frozenset({"deleted", "archived", "removed", "erased", "forgotten", "trashed"})
STATES = IN_USE | REMOVED | {*Status, "paused", "inactive", "disabled", "expired"}
NO = frozenset({"", "false", "no", "0", "0.0", "none", "null", "nan", "[]", "{}"})


def word(cell: Any) -> str:
    """Return a cell as a name. An object is known by its id or its name, and a list by all its parts."""
    if isinstance(cell, dict):
        return next((name for key in ("id", "user_id", "name", "email") if (name := word(cell.get(key)))), "")
    if isinstance(cell, list):
        return "/".join(filter(None, map(word, cell)))
    return "" if cell is None or isinstance(cell, bool) else cleaned(str(cell))


def text_of(fields: Fields) -> str:
    text = fields.get("text")
    if isinstance(text, dict) and (names := usual_columns(text).get("text")):
        text = text[names[0]]
    return cleaned(text) if isinstance(text, str) else ""


def candidate_of(fields: Fields, location: str, order: DateOrder | None, reading: Reading) -> Candidate:
    state = "" if fields.get("state") is None else cleaned(str(fields["state"])).lower()
    if not (text := text_of(fields)):
        return skip("", location, "It has no text.")
    if fields.get("is_activity"):
        return skip("", location, NOT_A_MEMORY)
    if state in REMOVED or _is_set(fields.get("removed")):
        return skip("", location, "The file says that it was deleted or archived.")
    candidate = Candidate(text, location=location, tags=_tags(fields.get("tags")), metadata=_metadata(fields))
    candidate.key, candidate.applies_to, candidate.speaker = (
        word(fields.get(name)) or None for name in ("key", "applies_to", "speaker")
    )
    if state and state not in IN_USE:
        candidate.metadata["status"] = state[:200]
        hold(candidate, NOT_ACTIVE)
    _hold_doubtful(candidate, fields)
    reading.warn(dates.set_date(candidate, fields.get("date"), reading.zone, order), location)
    # mem0 keeps a memory to the end of its last day in UTC.
    zone = UTC if reading.format == "mem0" else reading.zone
    hold(candidate, dates.set_expiry(candidate, fields.get("expires_at"), zone, order))
    reading.warn(set_kind(candidate, word(fields.get("kind"))), location)
    return candidate


def _hold_doubtful(candidate: Candidate, fields: Fields) -> None:
    if _is_set(fields.get("withheld")):
        hold(candidate, NOT_ACTIVE)
    if qualifications := word(fields.get("qualifications")):
        candidate.metadata["qualifications"] = qualifications
        hold(candidate, "Its qualifications would be kept only as a note. A JSON export keeps them as qualifications.")
    if _is_set(fields.get("replaced_by")):
        hold(candidate, "It was replaced by a memory that is not in this file.")
    if word(fields.get("role")).lower() in ("assistant", "ai", "model", "system", "tool"):
        candidate.speaker = "Assistant"
        hold(candidate, "It is attributed to the assistant, not to you.")
    if _is_set(fields.get("synthesized")):
        candidate.speaker = "mem0"
        hold(candidate, "mem0 synthesized it from other memories, and its sources are unknown.")


def _is_set(cell: Any) -> bool:
    return str(cell).lower() not in NO


def _tags(cell: Any) -> list[str]:
    """Read a list, or a cell that a program printed one into, such as `['pets', 'home']`."""
    if isinstance(cell, str):
        cell = [part.strip().strip("'\"") for part in re.split(r"[,;|\n]", cell.strip("[]{}"))]
    parts = cell if isinstance(cell, list) else []
    return list(
        dict.fromkeys(filter(None, (word(part.get("name") if isinstance(part, dict) else part) for part in parts)))
    )


def _metadata(fields: Fields) -> dict[str, Any]:
    if (labels := fields.get("labels")) is None:
        kept = {"source_id": word(fields.get("id")), "source_metadata": fields.get("metadata")}
    else:
        kept = {
            "mem0_id": word(fields.get("id")),
            "run_id": labels.get("run_id") or labels.get("session_id"),
            "agent_id": labels.get("agent_id"),
            "updated_at": labels.get("updated_at"),
            "mem0_metadata": fields.get("metadata"),
        }
    return {name: value for name, value in kept.items() if value}

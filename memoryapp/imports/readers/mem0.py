"""Reads what mem0's `get_all` returns, from the library or from the hosted service."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC
from typing import Any, BinaryIO

from memoryapp.imports.readers import dates, json_stream
from memoryapp.imports.readers.base import Candidate, Reading, Remarks, Unreadable, hold, skip

# The sizes at which `get_all` stops unless told otherwise. It gives no sign of having done so.
DEFAULT_LIMITS = (20, 100)
OWNER_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "session_id")
NOBODY = ("", "(no owner)")
OWNERS_LISTED = 1_000

Row = dict[str, Any]
# The field that names the owner, and its value.
Owner = tuple[str, str]


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    reading.format = "mem0"
    survey, remarks = Survey(file), Remarks(reading)
    owner = _choose(survey.owners, reading)
    reading.warnings += survey.warnings()
    if others := sum(rows for other, rows in survey.owners.items() if other != owner):
        reading.warnings.append(f"Rows that belong to other owners were left out: {others:,}.")
    earlier, absorbed = _histories(file, survey, owner)
    for number, row in enumerate(json_stream.items(file, survey.path, reading.progress), 1):
        location = f"row {number}"
        if not isinstance(row, dict):
            yield skip("", location, "It is not a mem0 memory.")
        elif not _text(row):
            if owner_of(row) in (owner, NOBODY):
                yield skip("", location, "It has no text in its “memory” field.")
        elif owner_of(row) == owner and number in absorbed:
            yield skip(_text(row), location, "A later memory replaced it. It is kept as that one's earlier version.")
        elif owner_of(row) == owner:
            candidate = _candidate(row, location, remarks)
            candidate.earlier = earlier.get(_id(row, "id"), [])
            yield remarks.checked(candidate)
    remarks.finish()


class Survey:
    """Where the rows are, whose they are, and whether there should be more."""

    def __init__(self, file: BinaryIO) -> None:
        self.path, self.rows, self.total, self.has_next, self.has_replaced = "item", 0, 0, False, False
        self.owners: Counter[Owner] = Counter()
        self._read_envelope(file)
        for row in json_stream.items(file, self.path):
            self.rows += 1
            if isinstance(row, dict) and (_text(row) or owner_of(row) != NOBODY):
                self.owners[owner_of(row)] += 1
                self.has_replaced |= bool(row.get("replaced_by"))

    def _read_envelope(self, file: BinaryIO) -> None:
        for path, event, value in json_stream.events(file):
            if event == "start_array" and not path:
                return
            if event == "start_array" and path in ("results", "memories"):
                self.path = f"{path}.item"
            elif path == "count" and event == "number" and 0 < value < 10**12:
                self.total = int(value)
            elif path == "next" and event == "string":
                self.has_next = bool(value)
        if self.path == "item":
            raise Unreadable("This mem0 file has no list under “results”. Save all that get_all returns, as JSON.")

    def warnings(self) -> list[str]:
        if self.total > self.rows:
            return [f"This file holds {self.rows:,} of {self.total:,} memories. Save and import the other pages too."]
        if self.has_next:
            return ["This file is one page of several. Save and import the other pages too."]
        if not self.total and self.rows in DEFAULT_LIMITS:
            return [
                f"This file holds exactly {self.rows} memories, which is where get_all stops by default. "
                "There may be more: call it again with a higher limit."
            ]
        return [] if self.rows else ["This mem0 file holds no memories."]


def _choose(owners: Counter[Owner], reading: Reading) -> Owner | None:
    """The one owner whose rows are read. An agent that has a person's name is still someone else."""
    named: dict[str, Owner] = {}
    for field, name in sorted(owners, key=lambda owner: owner[0] != "user_id"):
        named[f"{name} ({field})" if name in named else name] = (field, name)
    if len(named) > 1 or (named and reading.owner and reading.owner not in named):
        reading.owners = list(named)[:OWNERS_LISTED]
        if len(named) > OWNERS_LISTED:
            reading.warnings.append(f"Only the first {OWNERS_LISTED:,} owners are listed. The API takes any of them.")
    if reading.owner in named:
        return named[reading.owner]
    if reading.owner and set(owners) - {NOBODY}:
        raise Unreadable("The owner that you chose has no memories in this file. Choose one of its owners.")
    if len(named) > 1:
        raise Unreadable(f"This file holds the memories of {len(named):,} owners. Choose which owner to import.")
    return next(iter(owners), None)


def _histories(file: BinaryIO, survey: Survey, owner: Owner | None) -> tuple[dict[str, list[str]], set[int]]:
    """The wordings that each standing row replaced, oldest first, and the numbers of the rows that they come from."""
    earlier: dict[str, list[str]] = {}
    absorbed: set[int] = set()
    if not survey.has_replaced:
        return earlier, absorbed
    standing: list[str] = []
    replaced: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for number, row in enumerate(json_stream.items(file, survey.path), 1):
        if isinstance(row, dict) and _text(row) and owner_of(row) == owner:
            if successor := _id(row, "replaced_by"):
                replaced[successor].append((number, _id(row, "id"), _text(row)))
            elif not row.get("replaced_by"):
                standing.append(_id(row, "id"))
    for row_id in standing:
        chain = replaced.pop(row_id, [])[::-1]
        for number, before, _ in chain:
            absorbed.add(number)
            chain.extend(reversed(replaced.pop(before, [])))
        if chain:
            earlier[row_id] = [text for _, _, text in reversed(chain)]
    return earlier, absorbed


def _candidate(row: Row, location: str, remarks: Remarks) -> Candidate:
    candidate = Candidate(_text(row), location=location, speaker=_id(row, "actor_id") or None)
    if isinstance(categories := row.get("categories"), list):
        candidate.tags = [name.strip() for name in categories if isinstance(name, str) and name.strip()]
    kept = {
        "mem0_id": _id(row, "id"),
        "run_id": _id(row, "run_id") or _id(row, "session_id"),
        "agent_id": _id(row, "agent_id"),
        "updated_at": _id(row, "updated_at"),
        "mem0_metadata": row.get("metadata"),
    }
    candidate.metadata = {name: value for name, value in kept.items() if value}
    remarks.warn(dates.set_date(candidate, row.get("created_at"), remarks.reading.zone), location)
    if row.get("replaced_by"):
        hold(candidate, "It was replaced by a memory that is not in this file.")
    if "assistant" in (row.get("attributed_to"), row.get("role")):
        candidate.speaker = "Assistant"
        hold(candidate, "It is attributed to the assistant, not to you.")
    if row.get("synthesized"):
        candidate.speaker = "mem0"
        hold(candidate, "mem0 synthesized it from other memories, and its sources are unknown.")
    hold(candidate, dates.set_expiry(candidate, row.get("expiration_date"), UTC))
    return candidate


def _text(row: Row) -> str:
    text = row.get("memory", row.get("text"))
    return text.strip() if isinstance(text, str) else ""


def _id(row: Row, field: str) -> str:
    value = row.get(field)
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else ""


def owner_of(row: Row) -> Owner:
    return next(((field, _id(row, field)) for field in OWNER_FIELDS if _id(row, field)), NOBODY)

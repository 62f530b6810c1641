"""Reads what mem0's `get_all` returns, from the library or from the hosted service."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC
from typing import Any, BinaryIO

from memoryapp.imports.readers import dates, json_stream
from memoryapp.imports.readers.base import Candidate, Progress, Reading, Unreadable, checked, hold, skip
from memoryapp.imports.readers.detect import shape_of

# The sizes at which `get_all` stops unless told otherwise. It gives no sign of having done so.
DEFAULT_LIMITS = (20, 100)
OWNER_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "session_id")
NOBODY = ("", "(no owner)")
OWNERS_LISTED = 1_000

Row = dict[str, Any]
# The field that names the owner, and its value.
Owner = tuple[str, str]
NumberedRows = Iterable[tuple[int, Any]]


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    survey = Survey(file)
    owner = _choose(survey.owners, reading)
    reading.warnings += survey.warnings()
    if others := sum(rows for other, rows in survey.owners.items() if other != owner):
        reading.warnings.append(f"Rows that belong to other owners were left out: {others:,}.")
    histories = _histories(survey.numbered_rows() if survey.has_replaced else (), owner)
    return checked(_candidates(survey.numbered_rows(reading.progress), owner, *histories, reading), reading)


def _candidates(
    rows: NumberedRows, owner: Owner | None, earlier: dict[str, list[str]], absorbed: set[int], reading: Reading
) -> Iterator[Candidate]:
    for number, row in rows:
        location = f"row {number}"
        if not isinstance(row, dict):
            yield skip("", location, "It is not a mem0 memory.")
        elif not _text(row):
            if _owner(row) in (owner, NOBODY):
                yield skip("", location, "It has no text in its “memory” field.")
        elif _owner(row) == owner and number in absorbed:
            yield skip(_text(row), location, "A later memory replaced it. It is kept as that one's earlier version.")
        elif _owner(row) == owner:
            candidate = _candidate(row, location, reading)
            candidate.earlier = earlier.get(_id(row, "id"), [])
            yield candidate


class Survey:
    """Where the rows are, whose they are, and whether there should be more."""

    def __init__(self, file: BinaryIO) -> None:
        self.path, self.rows, self.total, self.has_next, self.has_replaced = "item", 0, 0, False, False
        self.owners: Counter[Owner] = Counter()
        self.file = file
        self._read_envelope(file)
        for _, row in self.numbered_rows():
            self.rows += 1
            if isinstance(row, dict) and (_text(row) or _owner(row) != NOBODY):
                self.owners[_owner(row)] += 1
                self.has_replaced |= bool(row.get("replaced_by"))

    def numbered_rows(self, progress: Progress | None = None) -> NumberedRows:
        return enumerate(json_stream.items(self.file, self.path, progress), 1)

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


class UserBase:
    """A file split by `user_id`. Its rows wait on disk, so that it is read three times however many people it holds."""

    def __init__(self, file: BinaryIO, spool: sqlite3.Connection) -> None:
        if shape_of(file).format != "mem0":
            raise Unreadable("Only the JSON that mem0's get_all returns, unzipped, can be moved for all its owners.")
        survey = Survey(file)
        self.spool = spool
        self.warnings = survey.warnings()
        self.owners = [name for field, name in survey.owners if field == "user_id"]
        self.ownerless = survey.rows - sum(survey.owners["user_id", name] for name in self.owners)
        rows = (
            (_owner(row)[1], number, json.dumps(row))
            for number, row in survey.numbered_rows()
            if isinstance(row, dict) and _owner(row)[0] == "user_id"
        )
        spool.execute("CREATE TABLE rows (owner TEXT, number INTEGER, content TEXT)")
        spool.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
        spool.execute("CREATE INDEX by_owner ON rows (owner, number)")

    def read(self, user_id: str, reading: Reading) -> Iterator[Candidate]:
        reading.format, owner = "mem0", ("user_id", user_id)
        histories = _histories(self._rows(user_id), owner)
        return checked(_candidates(self._rows(user_id), owner, *histories, reading), reading)

    def _rows(self, user_id: str) -> NumberedRows:
        rows = self.spool.execute("SELECT number, content FROM rows WHERE owner = ? ORDER BY number", [user_id])
        return ((number, json.loads(content)) for number, content in rows)


@contextmanager
def user_base(file: BinaryIO) -> Iterator[UserBase]:
    # With no name, SQLite makes a private file that goes when it is closed, or the process dies.
    with closing(sqlite3.connect("")) as spool:
        yield UserBase(file, spool)


def _choose(owners: Counter[Owner], reading: Reading) -> Owner | None:
    """Choose the one owner whose rows are read. An agent that has a person's name is still someone else."""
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


def _histories(rows: NumberedRows, owner: Owner | None) -> tuple[dict[str, list[str]], set[int]]:
    """Return the wordings that each current row replaced, oldest first, and the numbers of the replaced rows."""
    earlier: dict[str, list[str]] = {}
    absorbed: set[int] = set()
    current: list[str] = []
    replaced: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for number, row in rows:
        if isinstance(row, dict) and _text(row) and _owner(row) == owner:
            if successor := _id(row, "replaced_by"):
                replaced[successor].append((number, _id(row, "id"), _text(row)))
            elif not row.get("replaced_by"):
                current.append(_id(row, "id"))
    for row_id in current:
        chain = replaced.pop(row_id, [])[::-1]
        for number, before, _ in chain:
            absorbed.add(number)
            chain.extend(reversed(replaced.pop(before, [])))
        if chain:
            earlier[row_id] = [text for _, _, text in reversed(chain)]
    return earlier, absorbed


def _candidate(row: Row, location: str, reading: Reading) -> Candidate:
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
    reading.warn(dates.set_date(candidate, row.get("created_at"), reading.zone), location)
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


def _owner(row: Row) -> Owner:
    return next(((field, _id(row, field)) for field in OWNER_FIELDS if _id(row, field)), NOBODY)

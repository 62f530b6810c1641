"""The ledger as it is kept outside the database, and exported: a small SQLite file of its own."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from accounts.errors import Problem
from memoryapp.ledger.entries import PERSONAL, Erased, PersonRemoved

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"WKLG")
WAIT_SECONDS = 60
# How many verified rows are checked again. A database that was put back lacks the newest entries, which are among them.
RECHECKED_ROWS = 1000
# It also brings a file of an earlier format up to date.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id TEXT PRIMARY KEY, number INTEGER, kind TEXT, tenant TEXT, person TEXT, data TEXT, at TEXT, noted_at TEXT
);
CREATE INDEX IF NOT EXISTS entries_of_person ON entries (person, kind);
-- A deleted person's digests and purposes go, whichever of the two entries arrives first.
DROP TRIGGER IF EXISTS digests_go_with_their_person;
CREATE TRIGGER digests_go_with_their_person AFTER INSERT ON entries
WHEN NEW.kind IN {(*PERSONAL, Erased.kind, PersonRemoved.kind)}
AND EXISTS (SELECT 1 FROM entries WHERE person = NEW.person AND kind = '{PersonRemoved.kind}')
BEGIN
    UPDATE entries SET data = '{{}}' WHERE person = NEW.person AND kind IN {PERSONAL};
    UPDATE entries SET data = json_set(data, '$.purpose', NULL) WHERE person = NEW.person AND kind = '{Erased.kind}';
END;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class LedgerUnavailable(Problem):
    status = 503
    code = "ledger_unavailable"


class StoredEntry(NamedTuple):
    id: UUID
    number: int
    kind: str
    tenant: UUID | None
    person: UUID | None
    data: dict[str, Any]
    at: datetime
    noted_at: datetime


@dataclass(frozen=True)
class Progress:
    """How far the file and the database are known to agree."""

    # The file has the database's entries up to this one, but for the numbers that were unused at the given times.
    number: int = 0
    entry: str | None = None
    # On PostgreSQL a lower number can commit after a higher one.
    skipped: list[tuple[int, float]] = field(default_factory=list)
    # The database had taken in the file's rows up to this one.
    verified: int = 0


def add(path: Path, entries: Iterable[StoredEntry]) -> None:
    """Write the entries that the file lacks, all or none, and make the file if it is missing."""
    with _opened(path, create=True) as file, file:
        _insert(file, entries)


def _insert(file: sqlite3.Connection, entries: Iterable[StoredEntry]) -> None:
    file.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(_stored, entries))


def progress(path: Path) -> Progress:
    with _opened(path) as file:
        return _progress(file)


def advance(path: Path, before: Progress, after: Progress, entries: Iterable[StoredEntry] = ()) -> None:
    """Add entries and note the progress that they make, unless the file has moved on or been replaced meanwhile."""
    with _opened(path, create=True) as file, file:
        file.execute("BEGIN IMMEDIATE")
        _insert(file, entries)
        if _progress(file) == before:
            file.execute("CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, fields TEXT)")
            file.execute("REPLACE INTO progress VALUES (1, ?)", [json.dumps(asdict(after))])


def _progress(file: sqlite3.Connection) -> Progress:
    if not file.execute("SELECT 1 FROM sqlite_master WHERE name = 'progress'").fetchone():
        return Progress()
    return Progress(**json.loads(file.execute("SELECT fields FROM progress").fetchone()[0]))


def last_row(path: Path) -> int:
    with _opened(path) as file:
        return file.execute("SELECT max(rowid) FROM entries").fetchone()[0] or 0


def unverified(path: Path) -> dict[UUID, UUID | None]:
    """Map to their tenants the ids of the entries that the database is not known to have, and of the last before."""
    return tenants_by_id(path, after_row=progress(path).verified - RECHECKED_ROWS)


def read(path: Path, ids: Iterable[UUID] | None = None) -> Iterator[StoredEntry]:
    """Yield every entry, or those with these ids, in the order in which things happened."""
    where = "" if ids is None else "WHERE id IN (SELECT value FROM json_each(?))"
    wanted = [] if ids is None else [json.dumps(list(map(str, ids)))]
    with _opened(path) as file:
        yield from map(_loaded, file.execute(f"SELECT * FROM entries {where} ORDER BY noted_at, number", wanted))


def tenants_by_id(path: Path, after_row: int = 0) -> dict[UUID, UUID | None]:
    """Map the id of every entry to its tenant."""
    with _opened(path) as file:
        rows = file.execute("SELECT id, tenant FROM entries WHERE rowid > ?", [after_row])
        return {UUID(key): _optional_id(tenant) for key, tenant in rows}


def extent(path: Path) -> tuple[int, datetime | None]:
    """Return how many entries the file has, and when the last was written."""
    with _opened(path) as file:
        count, last = file.execute("SELECT count(*), max(noted_at) FROM entries").fetchone()
        return count, last and datetime.fromisoformat(last)


@contextmanager
def _opened(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    try:
        if create and not path.exists():
            path.touch(0o600)
        path.stat()
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", WAIT_SECONDS, uri=True)) as file:
            file.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            if create and not file.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                file.executescript(SCHEMA)
            if file.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise LedgerUnavailable(f"{path} is not a Wellkept ledger.")
            if (found := file.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise LedgerUnavailable(f"The ledger {path} is from a newer Wellkept. Upgrade first.")
            if create and found < FORMAT:
                file.executescript(SCHEMA)
            yield file
    except OSError as error:
        raise LedgerUnavailable(f"Cannot use the ledger {path}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise LedgerUnavailable(f"Cannot use the ledger {path}: {error}.") from None
    except (ValueError, TypeError):
        raise LedgerUnavailable(f"Cannot use the ledger {path}: an entry is damaged.") from None


def _stored(entry: StoredEntry) -> tuple[object, ...]:
    whose = [owner and str(owner) for owner in (entry.tenant, entry.person)]
    times = [moment.isoformat(timespec="microseconds") for moment in (entry.at, entry.noted_at)]
    return str(entry.id), entry.number, entry.kind, *whose, json.dumps(entry.data, separators=(",", ":")), *times


def _loaded(row: tuple[Any, ...]) -> StoredEntry:
    entry_id, number, kind, tenant, person, data, at, noted_at = row
    whose = _optional_id(tenant), _optional_id(person)
    times = datetime.fromisoformat(at), datetime.fromisoformat(noted_at)
    return StoredEntry(UUID(entry_id), number, kind, *whose, json.loads(data), *times)


def _optional_id(text: str | None) -> UUID | None:
    return UUID(text) if text else None

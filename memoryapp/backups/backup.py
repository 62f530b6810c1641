"""Backing up a SQLite installation."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, connection

from accounts.errors import Conflict, Invalid
from accounts.models import Tenant
from accounts.outages import ChangeFailed
from memoryapp.backups import encryption, scratch
from memoryapp.backups import file as backup_file
from memoryapp.backups.file import Backup
from memoryapp.common import files
from memoryapp.common.sql import ids_of
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.ledger import mirror
from memoryapp.ledger.file import LedgerUnavailable
from memoryapp.models import LargeChange, LedgerEntry, Record
from memoryapp.slices import changes

logger = logging.getLogger(__name__)

# A copy that catches a large change half way is made again. If the last one does too, a restore finishes the change.
SNAPSHOTS = 5


def back_up(path: Path, now: datetime, recipients: Sequence[encryption.Recipient] = ()) -> None:
    """Write the database as it stood at one moment, without stopping or migrating it."""
    database = sqlite_path()
    tables = connection.introspection.table_names() if database.exists() else []
    if Record._meta.db_table not in tables:
        raise Invalid(
            f"There is no database of Wellkept's at {database}. Check WELLKEPT_DATA_DIR. If it was lost, run"
            " `wellkept restore` with its latest backup."
        )
    if path.exists():
        raise Conflict(f"{path} exists already, and a backup never replaces a file.")
    if LedgerEntry._meta.db_table in tables:
        _refuse_blank(database)
    with explained(f"Cannot back up to {path}"), scratch.folder_in(path.parent) as folder:
        draft = folder / "draft"
        draft.touch(0o600)
        if recipients:
            # Nothing readable may touch the disk that the backup is sent to.
            with scratch.folder_in(settings.DATA_DIR) as private:
                _write(database, private / "draft", now)
                encryption.encrypt(private / "draft", draft, recipients)
        else:
            _write(database, draft, now)
        files.move(draft, path)
    try:
        mirror.catch_up(settings.LEDGER_FILE)
    except (DatabaseError, LedgerUnavailable) as error:
        logger.warning("The backup is complete, but the ledger could not be brought up to date: %s", error)


def _refuse_blank(database: Path) -> None:
    """Refuse a database that was made anew where another was lost. Its backups would push the good ones out."""
    if Tenant.objects.exists() or not ledger.is_begun(settings.LEDGER_FILE):
        return
    if ledger_file.tenants_by_id(settings.LEDGER_FILE).keys() - ids_of(LedgerEntry.objects.all()):
        raise Conflict(
            f"The database {database} is blank, but the ledger {settings.LEDGER_FILE} is that of an earlier one."
            " Put that database back, or run `wellkept restore` with its latest backup."
        )


def _write(database: Path, draft: Path, now: datetime) -> None:
    snapshot, timeout = draft.with_name("snapshot"), connection.settings_dict["OPTIONS"]["timeout"]
    with closing(sqlite3.connect(database, timeout)) as live, closing(sqlite3.connect(snapshot)) as copy:
        # All pages in one step, which is one read transaction.
        live.backup(copy)
        for _ in range(SNAPSHOTS - 1):
            if not (under_way := _large_changes_in(copy)):
                break
            for change_id in under_way:
                _finish(change_id)
            live.backup(copy)
    check_sound(snapshot, f"The database {database}")
    backup_file.write(draft, snapshot, Backup(now, settings.SECRET_KEY))


def _finish(change_id: UUID) -> None:
    try:
        changes.finish(change_id)
    except ChangeFailed:
        raise Conflict("No backup was made: a large change keeps failing, and a restore could not finish it.") from None


def _large_changes_in(copy: sqlite3.Connection) -> list[UUID]:
    table = LargeChange._meta.db_table
    # The database may be an earlier release's, which a backup does not migrate.
    if not copy.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall():
        return []
    return [UUID(change_id) for [change_id] in copy.execute(f"SELECT id FROM {table}").fetchall()]


def sqlite_path() -> Path:
    if connection.vendor != "sqlite":
        raise Invalid("This is for SQLite. On PostgreSQL, use pg_dump and pg_restore, then `wellkept ledger apply`.")
    return Path(connection.settings_dict["NAME"]).resolve()


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"{failure}: {error.strerror or error}.") from None
    except sqlite3.Error as error:
        raise Invalid(f"{failure}: {error}.") from None


def check_sound(database: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(database)) as opened:
            verdict = opened.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise Invalid(f"{name} is damaged: {' '.join(verdict.split())}.")

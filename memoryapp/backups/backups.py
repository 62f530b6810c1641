"""Backing up a SQLite installation, restoring one, and applying the ledger to a database restored by other means."""

import logging
import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Max

from accounts.errors import Conflict, Invalid
from memoryapp.backups import file as backup_file
from memoryapp.backups import replay
from memoryapp.backups.file import Backup
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.ledger.file import LedgerUnavailable
from memoryapp.models import Installation, LedgerEntry, Record
from memoryapp.system import installation

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Applied:
    """`until` is when the ledger's last entry was written, and None if no ledger covered the backup."""

    entries: Counter[str]
    until: datetime | None


def back_up(path: Path, now: datetime) -> None:
    """Write the database as it stood at one moment, without stopping or migrating it."""
    database = _database()
    tables = connection.introspection.table_names() if database.exists() else []
    if Record._meta.db_table not in tables:
        raise Invalid(f"There is no database of Wellkept's at {database}. Check WELLKEPT_DATA_DIR.")
    if Installation._meta.db_table in tables and installation.has_another_key():
        raise Conflict(
            "The server last ran with another secret key, and the backup must hold that one. Give this command the"
            " same WELLKEPT_SECRET_KEY. If the key has been changed, start the server first."
        )
    if path.exists():
        raise Conflict(f"{path} exists already, and a backup never replaces a file.")
    with _explained(f"Cannot back up to {path}"), _completed(path) as (file, folder):
        with closing(_connect(database)) as live, closing(sqlite3.connect(folder / "copy")) as copy:
            # All pages in one step, which is one read transaction.
            live.backup(copy)
        _check_sound(folder / "copy", f"The database {database}")
        backup_file.write(file, folder / "copy", Backup(now, settings.SECRET_KEY))
    try:
        ledger.Mirror(settings.LEDGER_FILE).catch_up()
    except (DatabaseError, LedgerUnavailable) as error:
        logger.warning("The backup is complete, but the ledger could not be brought up to date: %s", error)


def restore(path: Path, ledgers: Sequence[Path], *, without_ledger: bool, now: datetime) -> tuple[datetime, Applied]:
    """Put a backup in the database's place, and say when it was made. All is done on a copy, which moves in last."""
    database, key_file = _database(), settings.DATA_DIR / backup_file.SECRET_KEY
    with _explained("Cannot restore"), _workspace() as folder:
        copy = folder / backup_file.DATABASE
        copy.touch(0o600)
        backup = backup_file.unpack(path, copy)
        if settings.SECRET_KEY_IS_GIVEN and backup.secret_key != settings.SECRET_KEY:
            raise Conflict("WELLKEPT_SECRET_KEY is not the key in this backup. Unset it, and the backup's is used.")
        _check_sound(copy, f"The database in {path}")
        gathered = _gather(folder, ledgers)
        if database.exists():
            _add_own_entries(gathered)
        with _using(copy, backup.secret_key):
            applied = _bring_forward(gathered, without_ledger, now)
            # So that nothing erased lingers in a free page.
            connection.cursor().execute("VACUUM")
        ledger_file.add(settings.LEDGER_FILE, ledger_file.read(gathered))
        with ExitStack() as last:
            if backup.secret_key != settings.SECRET_KEY:
                # Written first, so that a full disk cannot leave the new database with the old key.
                file, _ = last.enter_context(_completed(key_file))
                file.write(backup.secret_key.encode())
                file.flush()
            _release(database)
            _move(copy, database)
    return backup.made_at, applied


def apply_ledger(ledgers: Sequence[Path], *, without_ledger: bool, now: datetime) -> Applied:
    """For a database that was put back by other means, such as pg_restore."""
    if connection.vendor == "postgresql":
        _refuse_other_processes()
    with _explained("Cannot apply the ledger"), _workspace() as folder:
        gathered = _gather(folder, ledgers)
        applied = _bring_forward(gathered, without_ledger, now)
        ledger_file.add(settings.LEDGER_FILE, ledger_file.read(gathered))
    return applied


def export_ledger(path: Path) -> tuple[int, datetime | None]:
    """Add to a ledger file, which may be new, all that this machine knows. It works with the database gone."""
    with _explained(f"Cannot export to {path}"), tempfile.TemporaryDirectory(prefix="wellkept-") as folder:
        gathered = _gather(Path(folder), [])
        if connection.vendor != "sqlite" or _database().exists():
            _add_own_entries(gathered)
        if not ledger_file.extent(gathered)[0]:
            raise Invalid(f"There is no ledger at {settings.LEDGER_FILE}, nor in the database.")
        ledger_file.add(path, ledger_file.read(gathered))
    return ledger_file.extent(path)


def clear_workspace() -> None:
    """A restore that was killed leaves its copy of the backup, erased words and all."""
    if _workspace_path().exists():
        shutil.rmtree(_workspace_path(), ignore_errors=True)


def _database() -> Path:
    if connection.vendor != "sqlite":
        raise Invalid("This is for SQLite. On PostgreSQL, use pg_dump and pg_restore, then `wellkept ledger apply`.")
    return Path(connection.settings_dict["NAME"]).resolve()


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, connection.settings_dict["OPTIONS"]["timeout"])


def _workspace_path() -> Path:
    """Beside the database, wherever a link leads, so that the copy can take its place in one step."""
    return (_database().parent if connection.vendor == "sqlite" else settings.DATA_DIR) / "restoring"


@contextmanager
def _workspace() -> Iterator[Path]:
    clear_workspace()
    _workspace_path().mkdir(0o700)
    try:
        yield _workspace_path()
    finally:
        clear_workspace()


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"{failure}: {error.strerror or error}.") from None
    except sqlite3.Error as error:
        raise Invalid(f"{failure}: {error}.") from None


@contextmanager
def _completed(path: Path) -> Iterator[tuple[BinaryIO, Path]]:
    """A private file that takes its name once it is whole and on the disk, and a folder to work in meanwhile."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".wellkept-") as folder:
        partial = Path(folder, "partial")
        partial.touch(0o600)
        with partial.open("wb") as file:
            yield file, Path(folder)
        _move(partial, path)


def _move(source: Path, target: Path) -> None:
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _check_sound(database: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(database)) as opened:
            verdict = opened.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise Invalid(f"{name} is damaged: {' '.join(verdict.split())}.")


def _gather(folder: Path, ledgers: Sequence[Path]) -> Path:
    """One file with the entries of this machine's ledger and of those given."""
    gathered = folder / "ledger"
    ledger_file.add(gathered, [])
    for each in [*ledgers, *([settings.LEDGER_FILE] if ledger.is_begun(settings.LEDGER_FILE) else [])]:
        ledger_file.add(gathered, ledger_file.read(each))
    return gathered


def _add_own_entries(gathered: Path) -> None:
    """The database may have one that reached no file, if a process died just after committing it."""
    try:
        ledger_file.add(gathered, ledger.stored_entries(LedgerEntry.objects.all()))
    except DatabaseError:
        logger.warning("The present database could not be read, so only the ledger files were used.")


@contextmanager
def _using(database: Path, secret_key: str) -> Iterator[None]:
    """Point this process at the copy, and at the key that its digests were made with."""
    before = connection.settings_dict["NAME"], settings.SECRET_KEY
    connection.close()
    connection.settings_dict["NAME"], settings.SECRET_KEY = str(database), secret_key
    try:
        yield
    finally:
        # The last connection to close folds SQLite's log into the file.
        connection.close()
        connection.settings_dict["NAME"], settings.SECRET_KEY = before


def _bring_forward(gathered: Path, without_ledger: bool, now: datetime) -> Applied:
    migrations = MigrationLoader(connection)
    applied = set(migrations.applied_migrations)
    if not any(app == "memoryapp" for app, _ in applied):
        raise Invalid("The restored database has none of Wellkept's tables.")
    if unknown := sorted(
        each for each in applied - set(migrations.disk_migrations) if each[0] in migrations.migrated_apps
    ):
        raise Invalid(f"The backup is from a newer Wellkept (migration {'.'.join(unknown[0])}). Upgrade first.")
    call_command("migrate", verbosity=0)
    covered = replay.covers_database(gathered)
    if not (covered or without_ledger):
        raise Conflict(
            "No ledger at hand is this installation's and as recent as the backup, so what was erased since could"
            " come back. Pass one with --ledger FILE, or accept that with --without-ledger."
        )
    done = replay.replay_ledger(gathered, now)
    # Of those taken in: the files may also hold another database's, such as one started here before the restore.
    return Applied(done, LedgerEntry.objects.aggregate(last=Max("noted_at"))["last"] if covered else None)


def _release(database: Path) -> None:
    """Leave no log beside the old database, or SQLite would replay it into the new one."""
    if database.exists():
        try:
            with closing(sqlite3.connect(database, timeout=0)) as old:
                old.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.DatabaseError as error:
            # Any other error means that it is damaged, which is what a restore is for.
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Conflict(f"Another program has {database} open. Close it first.") from None
    for ending in ("-wal", "-shm", "-journal"):
        Path(f"{database}{ending}").unlink(missing_ok=True)


def _refuse_other_processes() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            " AND application_name = current_setting('application_name')"
        )
        if count := cursor.fetchone()[0]:
            raise Conflict(
                f"Wellkept has other connections to this database ({count}). Stop every web process and worker first:"
                " they remember the database as it was before the restore."
            )

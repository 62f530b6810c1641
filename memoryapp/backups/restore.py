"""Restoring a backup, exporting the ledger, and applying it to a database that was restored by other means."""

import logging
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Max

from accounts.errors import Conflict, Invalid
from accounts.locks import writing
from accounts.models import Person
from memoryapp.backups import file as backup_file
from memoryapp.backups import replay, scratch
from memoryapp.backups.backup import check_sound, explained, sqlite_path
from memoryapp.backups.lost import AWAITING_WORDS
from memoryapp.common import files
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.models import LedgerEntry, Record, Webhook
from memoryapp.oauth import tokens
from memoryapp.system.secret_key import change_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Applied:
    """`until` is when the ledger's last entry was written, and None if no ledger covered the backup."""

    entries: Counter[str]
    until: datetime | None
    # What is to be entered again: how many memories, the tenants and handles of people, webhooks' ids, policies' names.
    memories: int
    locked_out: list[tuple[str, str]]
    webhooks: list[UUID]
    policies: list[str]


def restore(
    path: Path, ledgers: Sequence[Path], *, without_ledger: bool, identities: Sequence[Path], now: datetime
) -> tuple[datetime, Applied]:
    """Put a backup in the database's place, and say when it was made. All is done on a copy, which moves in last."""
    database, key_file = sqlite_path(), settings.DATA_DIR / backup_file.SECRET_KEY
    with explained("Cannot restore"), _workspace() as folder:
        copy = folder / backup_file.DATABASE
        copy.touch(0o600)
        backup = backup_file.unpack(path, copy, identities)
        key = settings.SECRET_KEY if _has_own_key(database) else backup.secret_key
        check_sound(copy, f"The database in {path}")
        gathered = _gather(folder, ledgers)
        if database.exists():
            _add_own_entries(gathered)
        with _using(copy, backup.secret_key):
            applied = _bring_forward(gathered, without_ledger, now)
            if key != backup.secret_key:
                change_key(backup.secret_key, key)
            # So that nothing erased lingers in a free page.
            connection.cursor().execute("VACUUM")
        ledger_file.add(settings.LEDGER_FILE, ledger_file.read(gathered))
        with ExitStack() as last:
            if key != settings.SECRET_KEY:
                # Written first, so that a full disk cannot leave the new database with the old key.
                last.enter_context(files.replacing(key_file)).write_bytes(key.encode())
            _release(database)
            files.move(copy, database)
    return backup.made_at, applied


def _has_own_key(database: Path) -> bool:
    """Tell whether a secret key is in use here. It stays, since the backup's may have been replaced for good reason."""
    in_use = database.exists() or settings.INSTALLED_FILE.exists()
    return bool(settings.SECRET_KEY_IS_GIVEN or (in_use and not settings.SECRET_KEY_IS_LOST))


def apply_ledger(ledgers: Sequence[Path], *, without_ledger: bool, now: datetime) -> Applied:
    """Apply the ledger to a database that was put back by other means, such as pg_restore."""
    if connection.vendor == "postgresql":
        refuse_other_processes()
    with explained("Cannot apply the ledger"), _workspace() as folder:
        gathered = _gather(folder, ledgers)
        applied = _bring_forward(gathered, without_ledger, now)
        ledger_file.add(settings.LEDGER_FILE, ledger_file.read(gathered))
    return applied


def export_ledger(path: Path) -> tuple[int, datetime | None]:
    """Add this machine's ledger entries to a file, which may be new. It works with the database gone."""
    with explained(f"Cannot export to {path}"), tempfile.TemporaryDirectory(prefix="wellkept-") as folder:
        gathered = _gather(Path(folder), [])
        if connection.vendor != "sqlite" or sqlite_path().exists():
            _add_own_entries(gathered)
        if not ledger_file.extent(gathered)[0]:
            raise Invalid(f"There is no ledger at {settings.LEDGER_FILE}, nor in the database.")
        ledger_file.add(path, ledger_file.read(gathered))
    return ledger_file.extent(path)


def clear_workspace() -> None:
    """Remove the copy of a backup, erased words and all, that a killed restore or backup left behind."""
    if _workspace_path().exists():
        shutil.rmtree(_workspace_path(), ignore_errors=True)
    scratch.clear_abandoned(settings.DATA_DIR)


def _workspace_path() -> Path:
    """Return a folder on the database's own disk, so that a rename can replace the database."""
    return (sqlite_path().parent if connection.vendor == "sqlite" else settings.DATA_DIR) / "restoring"


@contextmanager
def _workspace() -> Iterator[Path]:
    clear_workspace()
    _workspace_path().mkdir(0o700)
    try:
        yield _workspace_path()
    finally:
        clear_workspace()


def _gather(folder: Path, ledgers: Sequence[Path]) -> Path:
    """Merge this machine's ledger and the given ones into one file."""
    gathered = folder / "ledger"
    ledger_file.add(gathered, [])
    for path in [*ledgers, *([settings.LEDGER_FILE] if ledger.is_begun(settings.LEDGER_FILE) else [])]:
        ledger_file.add(gathered, ledger_file.read(path))
    return gathered


def _add_own_entries(gathered: Path) -> None:
    """Add the database's entries: one reaches no file if a process dies just after committing it."""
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
        key for key in applied - set(migrations.disk_migrations) if key[0] in migrations.migrated_apps
    ):
        raise Invalid(f"The backup is from a newer Wellkept (migration {'.'.join(unknown[0])}). Upgrade first.")
    call_command("migrate", verbosity=0)
    covered = replay.covers_database(gathered)
    if not (covered or without_ledger):
        raise Conflict(
            "No ledger at hand is this installation's and as recent as the backup, so what was erased since could"
            " come back. Pass one with --ledger FILE, or accept that with --without-ledger."
        )
    with writing():
        done = replay.replay_ledger(gathered, now)
        with ledger.replaying():
            tokens.end_all(now)
    # Of those taken in: the files may also hold another database's, such as one started here before the restore.
    until = LedgerEntry.objects.aggregate(last=Max("noted_at"))["last"] if covered else None
    people = Person.objects.filter(id__in=in_ids(done.voided), is_active=True, guest=False)
    return Applied(
        done.entries,
        until,
        memories=Record.objects.filter(AWAITING_WORDS).count(),
        locked_out=sorted(people.values_list("tenant__slug", "handle")),
        webhooks=sorted(ids_of(Webhook.objects.filter(id__in=in_ids(done.voided), paused=True))),
        policies=sorted(done.policies),
    )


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


def refuse_other_processes() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            " AND application_name = current_setting('application_name')"
        )
        if count := cursor.fetchone()[0]:
            raise Conflict(
                f"Wellkept has other connections to this database ({count}). Stop every web process and worker first:"
                " they remember the database as it was."
            )

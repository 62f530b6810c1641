"""Whether this process could save something now. Nothing is saved to find out, and no writer is waited for."""

import os
import sqlite3
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import Error, OperationalError, connection

from accounts.outages import DatabaseReadOnly, DatabaseUnavailable, outage
from memoryapp.ledger.file import LedgerUnavailable
from memoryapp.models import Installation

# About what one write of a memory adds to SQLite's log.
ROOM_BYTES = 256 * 1024


def obstacle() -> str | None:
    """Return the error code of what keeps this process from writing, or None."""
    try:
        if connection.vendor == "sqlite":
            _try_sqlite()
        else:
            _try_update()
    except Error as error:
        return (outage(error) or DatabaseUnavailable).code
    except OSError as error:
        return (outage(error) or DatabaseReadOnly).code
    try:
        _try_file(settings.LEDGER_FILE)
    except OSError as error:
        return (outage(error) or LedgerUnavailable).code
    return None


def _try_update() -> None:
    Installation.objects.filter(id=0).update(retained_at=None)


def _try_sqlite() -> None:
    with connection.cursor() as cursor:
        [patience] = cursor.execute("PRAGMA busy_timeout").fetchone()
        # On SQLite's own connection, which still answers once the file has moved.
        connection.connection.execute("PRAGMA busy_timeout = 0")
        try:
            _try_update()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        finally:
            connection.connection.execute(f"PRAGMA busy_timeout = {patience}")
    database = Path(connection.settings_dict["NAME"]).resolve()
    _require_writable(database)
    _try_file(Path(f"{database}-wal"))


def _try_file(path: Path) -> None:
    """Raise OSError unless the file could be written and could grow, which a scratch file beside it tries."""
    _require_writable(path)
    with tempfile.TemporaryFile(dir=path.parent) as scratch:
        scratch.seek(path.stat().st_size if path.exists() else 0)
        scratch.write(bytes(ROOM_BYTES))


def _require_writable(path: Path) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError

"""Telling an outage from a bug. After a full disk or an absent database, the same work can be done later."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import InterfaceError, InternalError, OperationalError

from accounts.errors import Problem

logger = logging.getLogger(__name__)

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a quota, a limit on file size and a lack of room for its shared memory only as failed writes.
SQLITE_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
SQLITE_AWAY = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_PROTOCOL")
POSTGRESQL_NO_ROOM = "53100"
READ_ONLY = ("SQLITE_READONLY", "25006")
# A lost connection, a stall, a deadlock, a lack of resources, a lock's time limit, a shutdown, and failed I/O.
POSTGRESQL_AWAY = ("08", "25P03", "40", "53", "55P03", "57", "58")


class FileMoved(OperationalError):
    """The file that a SQLite connection has open is no longer the one at the database's path."""


class ScopeClosed(OperationalError):
    """A large change is being written in a scope, and this thread cannot wait for it."""

    def __init__(self, change_id: UUID) -> None:
        super().__init__("a large change is under way")
        self.change_id = change_id


class CutShort(OperationalError):
    """An outage met a large change after its first write. It has taken effect, so it cannot be called not done."""


class ChangeFailed(OperationalError):
    """A slice of a large change raised an error that is no outage. Its scopes stay closed until a try succeeds."""

    def __init__(self, change_id: UUID) -> None:
        super().__init__("a large change keeps failing")
        self.change_id = change_id


class Outage(Problem):
    status = 503
    logged = "The database is unavailable"


class DiskFull(Outage):
    status = 507
    code = "disk_full"
    logged = "The disk is full"

    def __init__(self) -> None:
        super().__init__(
            "Wellkept has no room to write: its disk is full, so this was not done. What was saved earlier is safe."
            " Try again once there is space."
        )


class DatabaseReadOnly(Outage):
    code = "database_read_only"
    logged = "The database or its folder is read-only"

    def __init__(self) -> None:
        super().__init__(
            "Wellkept's database, or the folder that holds it, is read-only, so this was not done. What was saved"
            " earlier is safe. Whoever runs Wellkept must make it writable."
        )


class DatabaseMoved(Outage):
    code = "database_moved"
    logged = "The database was moved, deleted or replaced. Stop Wellkept, put it back or restore it, and start again"

    def __init__(self) -> None:
        super().__init__(
            "Wellkept's database was moved, deleted or replaced while it was running, so nothing can be saved."
            " Whoever runs Wellkept must stop it, and start it again on the right data folder."
        )


class DatabaseUnavailable(Outage):
    """Unlike other problems it may have changed something, since a connection can be lost while it commits."""

    code = "database_unavailable"

    def __init__(self) -> None:
        super().__init__(
            "Wellkept cannot use its database just now. If this was a change, it was made in full or not at all."
            " Try again in a moment.",
            retry_after=1,
        )


class ChangeUnderWay(Outage):
    code = "change_under_way"
    logged = "A request could not wait for a large change to end"

    def __init__(self) -> None:
        super().__init__(
            "A large change to these memories is still being written, so this was not done. Try again in a moment.",
            retry_after=2,
        )


class ChangeStuck(Outage):
    code = "change_stuck"
    logged = "A large change keeps failing"

    def __init__(self) -> None:
        super().__init__(
            "A large change has taken effect, but keeps failing part of the way, so the memories that it concerns are"
            " closed. Wellkept keeps trying to finish it, and the server's log has the cause."
        )


def outage(error: BaseException | None) -> Outage | None:
    """Return the outage that caused an exception, or None if it has another cause."""
    if isinstance(error, OSError):
        return DiskFull() if error.errno in NO_ROOM else None
    if not isinstance(error, OperationalError | InterfaceError | InternalError):
        return None
    if isinstance(error, ScopeClosed):
        return ChangeUnderWay()
    if isinstance(error, ChangeFailed):
        return ChangeStuck()
    if isinstance(error, CutShort):
        return DatabaseUnavailable()
    code = _code(error)
    if isinstance(error, FileMoved) or code == "SQLITE_READONLY_DBMOVED":
        return DatabaseMoved()
    if code.startswith(READ_ONLY):
        return DatabaseReadOnly()
    if code in (*SQLITE_NO_ROOM, POSTGRESQL_NO_ROOM):
        return DiskFull()
    # psycopg has no code for a connection that it could not make, or that broke.
    broken = not code and not isinstance(error.__cause__, sqlite3.Error) and not isinstance(error, InternalError)
    return DatabaseUnavailable() if broken or code.startswith((*SQLITE_AWAY, *POSTGRESQL_AWAY)) else None


def as_problem(error: BaseException | None) -> Problem | None:
    """Return what to tell the caller: the refusal itself, or the outage, which is logged. None means a bug."""
    if isinstance(error, Problem):
        return error
    if error and (found := outage(error)):
        logger.error("%s (%s).", found.logged, _code(error) or "no connection")
        return found
    return None


@contextmanager
def unless_outage() -> Iterator[None]:
    """Log an outage and go on: for work that can be left undone, or that is tried again anyway."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Problem) or as_problem(error) is None:
            raise


def _code(error: BaseException) -> str:
    """Return the system's or the database's code for an error, whose message could quote what was being saved."""
    if isinstance(error, ScopeClosed | ChangeFailed):
        return f"change {error.change_id}"
    if isinstance(error, FileMoved):
        return "another file"
    if isinstance(error, OSError):
        return errno.errorcode[error.errno or 0]
    return str(getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "sqlstate", None) or "")

"""Refusing to work on an installation that has lost its database or its secret key, before a command and during it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from django.conf import settings
from django.db import connection

from accounts.errors import Conflict
from memoryapp.common.files import has_content
from memoryapp.models import Record
from memoryapp.server.sqlite.watch import watching
from memoryapp.system.secret_key import IF_LOST, agree_on_key

# Set while a guarded command has yet to make its database.
_awaiting_database: ContextVar[ExitStack | None] = ContextVar("awaiting_database", default=None)


@contextmanager
def guarded() -> Iterator[None]:
    """Refuse a command unless the installation is whole or new, and fail its writes if the database then moves."""
    refuse_lost_database()
    if settings.SECRET_KEY_IS_LOST:
        raise Conflict(
            f"the secret key {settings.KEY_FILE} is missing. Put it back: a backup holds it as `secret-key`. If the"
            f" service is given its key, give this command the same WELLKEPT_SECRET_KEY. {IF_LOST}"
        )
    with ExitStack() as stack:
        stack.callback(_awaiting_database.reset, _awaiting_database.set(stack))
        if _has_database():
            agree_on_key()
            database_is_made()
        yield


def database_is_made() -> None:
    """In a guarded command, mark the data folder as an installation's, and begin to watch its database."""
    if (stack := _awaiting_database.get()) is None or not _has_database():
        return
    _awaiting_database.set(None)
    # A folder that is read-only or full can still be backed up.
    with suppress(OSError):
        settings.INSTALLED_FILE.touch(0o600)
    if connection.vendor == "sqlite":
        stack.enter_context(watching(_sqlite_file()))


def refuse_lost_database() -> None:
    # Read first, as another first start makes these after its database.
    signs = [path for path in (settings.INSTALLED_FILE, settings.DATA_DIR / "queue") if path.exists()]
    signs += filter(has_content, [settings.LEDGER_FILE])
    if not signs or _has_database():
        return
    if connection.vendor == "sqlite":
        database = f"the database {_sqlite_file()} is missing or empty"
        way_out = "Put it back, run `wellkept restore FILE`, or set WELLKEPT_DATABASE_URL if it is on PostgreSQL."
    else:
        database = "the database is empty"
        way_out = "Check WELLKEPT_DATABASE_URL, or restore a dump and run `wellkept ledger apply`."
    raise Conflict(
        f"{database}, but {signs[-1]} shows that Wellkept has been used here. {way_out}"
        " To begin again with nothing, use a new data folder and ledger."
    )


def _has_database() -> bool:
    # Connecting would make a missing file, and would discard the log beside an empty one.
    if connection.vendor == "sqlite" and not has_content(_sqlite_file()):
        return False
    return Record._meta.db_table in connection.introspection.table_names()


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])

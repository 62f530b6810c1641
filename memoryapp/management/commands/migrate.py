from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.management.commands import migrate
from django.db import connection
from filelock import FileLock

from accounts.errors import Conflict
from memoryapp.server import intact, interrupts
from memoryapp.system.secret_key import agree_on_key, note_key

ADVISORY_LOCK = int.from_bytes(b"wellkept")


class Command(migrate.Command):
    """Django's migrate, one process at a time, with the sign-in throttle's table and a check of the secret key."""

    def handle(self, *args: Any, **options: Any) -> None:
        with _on_postgresql() if connection.vendor == "postgresql" else FileLock(settings.DATA_DIR / "migrate.lock"):
            try:
                agree_on_key()
            except Conflict as problem:
                raise CommandError(problem.detail) from None
            with interrupts.held() as self._stop_if_asked:
                super().handle(*args, **options)
                call_command("createcachetable", verbosity=0)
                note_key()
            intact.database_is_made()

    def migration_progress_callback(self, action: str, *args: Any, **kwargs: Any) -> None:
        # Only between two: Django can commit a migration before it records it, and could not then run it again.
        self._stop_if_asked()
        super().migration_progress_callback(action, *args, **kwargs)


@contextmanager
def _on_postgresql() -> Iterator[None]:
    """Hold a transaction's lock on a second connection: a pooler could hand a session's lock to someone else."""
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        holder.set_autocommit(False)
        # A pooler may hand over a session on which a running server has set this.
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
        holder.rollback()

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.management.commands import migrate
from django.db import connection
from filelock import FileLock

from accounts.errors import Conflict
from memoryapp.models import Installation
from memoryapp.system.installation import agree_on_key

ADVISORY_LOCK = int.from_bytes(b"wellkept")


class Command(migrate.Command):
    """Django's migrate, one process at a time, with the sign-in throttle's table and a check of the secret key."""

    def handle(self, *args: Any, **options: Any) -> None:
        with _on_postgresql() if connection.vendor == "postgresql" else FileLock(settings.DATA_DIR / "migrate.lock"):
            super().handle(*args, **options)
            call_command("createcachetable", verbosity=0)
            # It is missing after `--plan`, or after migrating backwards.
            if Installation._meta.db_table in connection.introspection.table_names():
                try:
                    agree_on_key()
                except Conflict as problem:
                    raise CommandError(problem.detail) from None


@contextmanager
def _on_postgresql() -> Iterator[None]:
    """Hold a transaction's lock on a second connection: a pooler could hand a session's lock to someone else."""
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        holder.set_autocommit(False)
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
        holder.rollback()

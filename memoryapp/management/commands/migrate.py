from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection
from filelock import FileLock

ADVISORY_LOCK = int.from_bytes(b"wellkept")


class Command(migrate.Command):
    """Django's migrate, one process at a time, with the table that the sign-in throttle needs."""

    def handle(self, *args: Any, **options: Any) -> None:
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            _on_postgresql("SELECT pg_advisory_lock(%s)")
            super().handle(*args, **options)
            call_command("createcachetable", verbosity=0)
            _on_postgresql("SELECT pg_advisory_unlock(%s)")


def _on_postgresql(statement: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(statement, [ADVISORY_LOCK])

"""Whether this process gives up on a PostgreSQL that does not answer. Migrations and commands wait for ever."""

from django.conf import settings
from django.db import connection

_limit = {"seconds": 0}


def limit() -> None:
    """Limit the wait on every connection from now on. A server or a worker calls this once it has migrated."""
    _limit["seconds"] = settings.DATABASE_TIMEOUT
    connection.close()


def limit_seconds() -> int:
    return _limit["seconds"]

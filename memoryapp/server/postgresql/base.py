"""Django's PostgreSQL backend, with a limit on how long either end of a stalled connection waits for the other.

TCP's own timeouts cannot do this: a pooler or a tunnel that has stopped passing bytes on still acknowledges them.
"""

import select
import time
from functools import partial
from typing import Any

import psycopg
from django.db.backends.postgresql import base

from memoryapp.server import stalls

CHECK_EVERY_SECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    _checked_at = float("-inf")

    def is_usable(self) -> bool:
        """Spare a busy connection the round trip with which Django begins each request.

        One that the server has closed has something to read, and is checked at once.
        """
        recent = time.monotonic() - self._checked_at < CHECK_EVERY_SECONDS
        if recent and not self.errors_occurred and _is_quiet(self.connection):
            return True
        self._checked_at = time.monotonic()
        return super().is_usable()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if seconds := stalls.limit_seconds():
            connection.wait = partial(_wait, connection, seconds)
        return connection

    def chunked_cursor(self) -> Any:
        """Closing a cursor on the server is a statement too, and Django lets psycopg's own errors out of that one."""
        cursor: Any = super().chunked_cursor()
        cursor.close = self.wrap_database_errors(cursor.cursor.close)
        return cursor

    def init_connection_state(self) -> None:
        super().init_connection_state()
        if seconds := stalls.limit_seconds():
            # Or the locks of a transaction whose process cannot be heard would never be released.
            with self.wrap_database_errors:
                self.connection.execute(f"SET idle_in_transaction_session_timeout = '{seconds:d}s'")


def _is_quiet(connection: psycopg.Connection[Any] | None) -> bool:
    if connection is None or connection.closed:
        return False
    socket = select.poll()
    socket.register(connection.fileno(), select.POLLIN)
    return not socket.poll(0)


def _wait(connection: psycopg.Connection[Any], seconds: float, *arguments: Any, **options: Any) -> Any:
    """Stand in for `Connection.wait`, through which psycopg awaits every answer."""
    options.setdefault("timeout", seconds)
    try:
        return psycopg.Connection.wait(connection, *arguments, **options)
    except psycopg.OperationalError:
        # The answer may yet come, and would be taken for that of the next statement.
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
            connection.pgconn.finish()
        raise

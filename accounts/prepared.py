"""Running SQL whose text recurs, without parsing or planning it each time. Errors and logging are Django's own."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.sqlite3.base import SQLiteCursorWrapper

# PostgreSQL is asked to keep a statement once a connection has run it this often.
PREPARED_AFTER = 2
T = TypeVar("T")


def select(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    return _run(sql, [parameters], lambda cursor: list(cursor.fetchall()))


def execute(sql: str, rows: Sequence[Sequence[Any]]) -> int:
    """Run a statement once for each row of parameters, and return how many rows it changed."""
    return _run(sql, rows, lambda cursor: int(cursor.rowcount))


def _run(sql: str, rows: Sequence[Sequence[Any]], result: Callable[[Any], T]) -> T:
    database: Any = connections[DEFAULT_DB_ALIAS]
    if not database.health_check_done:
        database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    driver, on_sqlite = database.connection, database.vendor == "sqlite"
    with database.wrap_database_errors:
        cursor = driver.cursor(_SQLiteCursor) if on_sqlite else _preparing_cursor(database)
        try:
            wrapped = database._prepare_cursor(cursor)
            if len(rows) == 1:
                wrapped.execute(sql, rows[0])
            else:
                wrapped.executemany(sql, rows)
            return result(cursor)
        finally:
            if not on_sqlite:
                driver.prepare_threshold = None
            cursor.close()


class _SQLiteCursor(SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        return _with_question_marks(query)


@lru_cache(256)
def _with_question_marks(sql: str) -> str:
    return sql % (("?",) * sql.count("%s"))


def _preparing_cursor(database: Any) -> Any:
    """Have the driver keep statements, but only meanwhile: the text of the ORM's holds people's words."""
    psycopg = database.Database
    cursor = psycopg.Cursor(database.connection)
    cursor.format = psycopg.pq.Format.BINARY
    # Behind a pooler, which is what that setting says, the next transaction may be on another connection.
    pooled = database.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
    database.connection.prepare_threshold = None if pooled else PREPARED_AFTER
    return cursor

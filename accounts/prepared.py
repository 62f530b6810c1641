"""Running SQL whose text recurs, without parsing or planning it each time. Errors and logging are Django's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.sqlite3.base import SQLiteCursorWrapper

# PostgreSQL is asked to keep a statement once a connection has run it this often.
PREPARED_AFTER = 2


def select(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with _cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def execute(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    """Run a statement once for each row of parameters."""
    with _cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(sql, rows[0])
        else:
            cursor.executemany(sql, rows)


class _SQLiteCursor(SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        return _with_question_marks(query)


@lru_cache(256)
def _with_question_marks(sql: str) -> str:
    return sql % (("?",) * sql.count("%s"))


@contextmanager
def _cursor() -> Iterator[Any]:
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    driver = database.connection
    if database.vendor == "sqlite":
        with database.wrap_database_errors:
            cursor = driver.cursor(_SQLiteCursor)
        with database._prepare_cursor(cursor) as wrapped:
            yield wrapped
        return
    from psycopg import Cursor, pq

    prepared = Cursor(driver)
    prepared.format = pq.Format.BINARY

    # Only meanwhile, or the driver would also keep the ORM's statements, whose text holds people's words.
    # Behind a pooler, which is what that setting says, the next transaction may be on another connection.
    driver.prepare_threshold = None if database.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS") else PREPARED_AFTER
    try:
        with database._prepare_cursor(prepared) as wrapped:
            yield wrapped
    finally:
        driver.prepare_threshold = None

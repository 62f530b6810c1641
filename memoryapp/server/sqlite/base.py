"""Django's SQLite backend, which fails a write to a file that is no longer the database. SQLite itself would not."""

from collections.abc import Callable
from typing import Any

from django.db import DatabaseError
from django.db.backends.sqlite3 import base

from memoryapp.server.sqlite import watch


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_watched)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        # Connecting would make an empty database in the missing one's place.
        watch.check()
        return super().get_new_connection(conn_params)

    def is_usable(self) -> bool:
        """Have Django connect again after an error: a file that was opened read-only would stay so."""
        return False

    def commit(self) -> None:
        # Before, so that nothing is changed. After, so that nothing is acknowledged if it moved meanwhile.
        watch.check()
        super().commit()
        watch.check()

    def _execute_watched(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        commits = not self.in_atomic_block and not sql.startswith(("SELECT", "BEGIN"))
        if commits:
            watch.check()
        try:
            result = execute(sql, *arguments)
        except DatabaseError:
            watch.check()
            raise
        if commits:
            watch.check()
        return result

"""Django's SQLite backend. Its writers take turns, and a write fails if the file is no longer the database."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DatabaseError
from django.db.backends.sqlite3 import base

from memoryapp.server.sqlite import watch
from memoryapp.server.sqlite.turns import Turns, turns_at

WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.extend([self._execute_watched, self._execute_in_turn])
        self._turn: Turns | None = None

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

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if self._turn or not sql.startswith(WRITES):
            return execute(sql, *arguments)
        with self.turn():
            return execute(sql, *arguments)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for the writers that came first. The turn ends with the block, or with a transaction begun in it."""
        turns = turns_at(str(self.settings_dict["NAME"]))
        with self.wrap_database_errors:
            turns.take(self._patience)
            self._turn = turns
            try:
                with turns.at_the_door(self._patience):
                    yield
            finally:
                self._end_turn_unless_writing()

    def _patience(self) -> float:
        return int(self.connection.execute("PRAGMA busy_timeout").fetchone()[0]) / 1000

    def _end_turn_unless_writing(self) -> None:
        if not (self.connection and self.connection.in_transaction):
            self._end_turn()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.give_up()

    def _commit(self) -> None:
        try:
            super()._commit()  # type: ignore[misc]
        finally:
            self._end_turn_unless_writing()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

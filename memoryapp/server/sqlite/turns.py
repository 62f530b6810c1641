"""Letting SQLite's writers in by order of arrival.

Left to itself, a writer that finds the database busy sleeps for longer and longer, while newer ones slip in before it.
"""

import fcntl
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DOOR_FILE = "writing.lock"
LOOK_SECONDS = 0.0005
# The seconds that a writer is willing to wait. It is asked only of one that has to.
Patience = Callable[[], float]


class Turns:
    """One process's queue for one database."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._door: int | None = None
        self._changing = threading.Lock()
        # The first has the turn. Each of the others is blocked on its own lock, until the one before releases it.
        self._queue: deque[threading.Lock] = deque()

    def take(self, patience: Patience) -> None:
        """Wait for this process's earlier writers. Follow it with `give_up`."""
        mine = threading.Lock()
        mine.acquire()
        with self._changing:
            self._queue.append(mine)
            if len(self._queue) == 1:
                return
        called = False
        try:
            called = mine.acquire(timeout=patience())
        finally:
            if not called:
                self._leave(mine)
        if not called:
            raise _busy()

    def give_up(self) -> None:
        self._leave(self._queue[0])

    def _leave(self, mine: threading.Lock) -> None:
        with self._changing:
            had_turn = self._queue[0] is mine
            self._queue.remove(mine)
            if had_turn and self._queue:
                self._queue[0].release()

    @contextmanager
    def at_the_door(self, patience: Patience) -> Iterator[None]:
        """Be the only process that asks SQLite for its lock, so that its holder cannot take it again first."""
        if self._door is None:
            # If the folder is gone, full or read-only, SQLite is about to say so.
            with suppress(OSError):
                self._door = os.open(self._folder / DOOR_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        if self._door is None:
            yield
            return
        deadline = None
        while not _locks(self._door):
            deadline = deadline or time.monotonic() + patience()
            if time.monotonic() >= deadline:
                raise _busy()
            time.sleep(LOOK_SECONDS)
        try:
            yield
        finally:
            fcntl.flock(self._door, fcntl.LOCK_UN)


_queues: dict[str, Turns] = {}
os.register_at_fork(after_in_child=_queues.clear)


def turns_at(database: str) -> Turns:
    return _queues.get(database) or _queues.setdefault(database, Turns(Path(database).resolve().parent))


def _locks(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _busy() -> sqlite3.OperationalError:
    error = sqlite3.OperationalError("database is locked")
    error.sqlite_errorname, error.sqlite_errorcode = "SQLITE_BUSY", sqlite3.SQLITE_BUSY
    return error

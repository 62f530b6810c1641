"""Noticing that the SQLite files which this process has open were moved, deleted, replaced or written over."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from accounts.outages import FileMoved

HEADER_BYTES = 100
# In the -shm file, as sqlite.org/walformat.html lays it out: the log's salt, and how many of its frames a checkpoint
# has copied into the database, and has set out to copy.
SALT, COPIED, ATTEMPTED = slice(32, 40), slice(96, 100), slice(128, 132)

Identity = tuple[int, int]


class _Files:
    def __init__(self, database: Path) -> None:
        log, index = (f"{database.resolve()}{ending}" for ending in ("-wal", "-shm"))
        self._identities = {path: _identity(path) for path in (str(database), log, index)}
        self._database, self._index = (_descriptor(path, self._identities[path]) for path in (str(database), index))
        self._looking = threading.Lock()
        self._checkpoint, self._outline = b"", (0, b"")
        self._written_over = False

    def are_in_place(self) -> bool:
        try:
            if any(_identity(path) != identity for path, identity in self._identities.items()):
                return False
        except (FileNotFoundError, NotADirectoryError):
            return False
        with self._looking:
            self._written_over = self._written_over or self._was_written_over()
            return not self._written_over

    def _was_written_over(self) -> bool:
        """Tell whether the database's file changed with no checkpoint, which is the only way that SQLite changes it."""
        checkpoint = self._last_checkpoint()
        outline = os.fstat(self._database).st_size, os.pread(self._database, HEADER_BYTES, 0)
        if not outline[0]:
            return True
        if checkpoint is None or checkpoint != self._last_checkpoint():
            return False
        changed = checkpoint == self._checkpoint and outline != self._outline
        self._checkpoint, self._outline = checkpoint, outline
        return changed

    def _last_checkpoint(self) -> bytes | None:
        """Return what tells one checkpoint from the next, or None while one is under way."""
        index = os.pread(self._index, ATTEMPTED.stop, 0)
        return index[SALT] + index[COPIED] if index[COPIED] == index[ATTEMPTED] else None


_watched: list[_Files] = []


@contextmanager
def watching(database: Path) -> Iterator[None]:
    # While one connection is open, SQLite keeps its -wal and -shm files.
    with closing(sqlite3.connect(database, timeout=60)) as keeper:
        keeper.execute("SELECT count(*) FROM sqlite_master").fetchall()
        _watched.append(_Files(database))
        try:
            check()
            yield
        finally:
            _watched.pop()


def check() -> None:
    if not all(files.are_in_place() for files in _watched):
        raise FileMoved("its file was moved, deleted or replaced while Wellkept was running")


def _identity(path: str) -> Identity:
    status = os.stat(path)  # noqa: PTH116 (this runs at every commit)
    return status.st_dev, status.st_ino


@cache
def _descriptor(path: str, identity: Identity) -> int:
    """Open a file for good. Closing any descriptor of a file would drop the locks that SQLite holds on it."""
    return os.open(path, os.O_RDONLY)

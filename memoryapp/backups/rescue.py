"""Getting data out of a folder that cannot be written, by working on a copy. It runs before the settings load."""

import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management.base import CommandError

from memoryapp.backups import scratch


@contextmanager
def copy_if_read_only(folder: Path, database: Path, ledger: Path) -> Iterator[None]:
    """Point the settings at a private copy of the data folder, if SQLite could not work in the folder itself."""
    needed = [folder, *folder.glob(f"{database.name}*"), *folder.glob("*.lock")]
    if not os.access(folder, os.R_OK | os.X_OK) or all(os.access(path, os.W_OK) for path in needed):
        yield
        return
    print(f"{folder} cannot be written, so this reads a copy, and notes nothing in anyone's activity.", file=sys.stderr)
    with scratch.folder_in(Path(tempfile.gettempdir())) as copy:
        for key in folder.glob("secret-key*"):
            shutil.copyfile(key, copy / key.name)
        if database.exists():
            _copy_database(database, copy / database.name)
        os.environ.update(WELLKEPT_DATA_DIR=str(copy), WELLKEPT_LEDGER_FILE=str(ledger))
        yield


def _copy_database(database: Path, copy: Path) -> None:
    log, index = Path(f"{database}-wal"), Path(f"{database}-shm")
    if not (log.exists() and index.exists()):
        # No process has it open, and SQLite cannot read it here without making those two files.
        shutil.copyfile(database, copy)
        if log.exists():
            shutil.copyfile(log, f"{copy}-wal")
        return
    # A server may be writing to it, as when only this process's mount is read-only.
    address = f"{database.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as live, closing(sqlite3.connect(copy)) as target:
            live.backup(target)
    except sqlite3.Error as error:
        raise CommandError(f"cannot read the database {database}: {error}") from None

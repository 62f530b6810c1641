"""Private folders for copies of the database. One that a killed command left is removed by the next."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX, LOCK = ".wellkept-copy-", "in-use"


@contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    clear_abandoned(parent)
    with tempfile.TemporaryDirectory(dir=parent, prefix=PREFIX) as name, Path(name, "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # It gets the name that others look for only once it is held.
        Path(name, "lock").rename(Path(name, LOCK))
        yield Path(name)


def clear_abandoned(parent: Path) -> None:
    for path in parent.glob(f"{PREFIX}*/{LOCK}"):
        # It is in use, someone else's, or already gone.
        with suppress(OSError), path.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)

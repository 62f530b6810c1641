"""The data folder's lock, which a restore takes alone. The system drops it however a process ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError

from memoryapp.backups.restore import clear_workspace


@contextmanager
def sharing() -> Iterator[None]:
    with _locked(fcntl.LOCK_SH, "a restore is running in this data folder. Wait for it to end."):
        clear_workspace()
        yield


@contextmanager
def alone() -> Iterator[None]:
    with _locked(fcntl.LOCK_EX, f"Wellkept is running in {settings.DATA_DIR}. Stop the server and any worker first."):
        yield


@contextmanager
def _locked(mode: int, refusal: str) -> Iterator[None]:
    with (settings.DATA_DIR / "running.lock").open("a+") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(refusal) from None
        yield

"""A worker's sign of life. It has a thread of its own, so that long jobs and a long queue do not silence it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID, uuid4

from django.db import Error, connection
from django.utils import timezone

from memoryapp.system.installation import report_in, sign_off
from memoryapp.system.status import SILENCE

logger = logging.getLogger(__name__)

EVERY_SECONDS = SILENCE.total_seconds() / 3


@contextmanager
def beating() -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_beat, args=(uuid4(), stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(1)


def _beat(worker_id: UUID, stopping: threading.Event) -> None:
    while not stopping.is_set():
        _try(lambda: report_in(worker_id, timezone.now()))
        stopping.wait(EVERY_SECONDS)
    _try(lambda: sign_off(worker_id))


def _try(write: Callable[[], None]) -> None:
    try:
        write()
    except Error as error:
        logger.warning("The worker could not report to the database (%s).", type(error).__name__)
    finally:
        connection.close()

"""The worker that `serve` starts. The two are tied by a pipe, which closes however `serve` ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 5
RESTART_SECONDS = 2
WORKER = [sys.executable, "-P", "-m", "memoryapp.project", "worker", "--attached"]

logger = logging.getLogger(__name__)


@contextmanager
def running_worker() -> Iterator[None]:
    """Keep a worker running for the length of the block, and wait for it to end."""
    lifeline, held_end = os.pipe()
    stopping = threading.Event()
    keeper = threading.Thread(target=_keep_running, args=(lifeline, stopping), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(held_end)
        keeper.join()
        os.close(lifeline)


def _keep_running(lifeline: int, stopping: threading.Event) -> None:
    while True:
        # In a session of its own, Ctrl-C reaches only `serve`, which then closes the pipe.
        status = subprocess.call(WORKER, stdin=lifeline, stdout=subprocess.DEVNULL, start_new_session=True)
        if stopping.wait(RESTART_SECONDS):
            return
        logger.warning("The worker ended with status %s. Starting it again.", status)


def end_with_parent() -> None:
    """In the worker: stop when the pipe closes. A job that outlasts the grace is run again after a restart."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

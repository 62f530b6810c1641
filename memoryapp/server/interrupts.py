"""Stopping on Ctrl-C for certain. An exception raised by a signal's handler is lost if it lands in a finaliser."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)


def on_stop(act: Callable[[], object]) -> None:
    for number in STOPS:
        signal.signal(number, lambda *_: act())


@contextmanager
def at_once() -> Iterator[None]:
    """Let Ctrl-C end the process with no clean-up, in a block that needs none."""
    before = signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def held() -> Iterator[Callable[[], None]]:
    """Hold back a signal to stop until the block ends or calls what this yields. A second one ends the process."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    caught: list[int] = []

    def hold(number: int, _: object) -> None:
        if caught:
            os._exit(128 + number)
        caught.append(number)

    def release() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught.pop())

    handlers = {number: signal.signal(number, hold) for number in STOPS}
    try:
        yield lambda: release() if caught else None
    finally:
        release()

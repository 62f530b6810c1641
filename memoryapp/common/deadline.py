"""Bounding a whole network exchange. A socket timeout restarts with each byte, so it cannot stop a slow drip."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def run_within(seconds: float, work: Awaitable[T]) -> T:
    """Return the result of `work`, or cancel it and raise TimeoutError."""
    # In a thread, since the caller's may already run an event loop, and a name's look-up cannot be cancelled.
    pool = ThreadPoolExecutor(1, thread_name_prefix="deadline")
    try:
        return pool.submit(asyncio.run, asyncio.wait_for(work, seconds)).result(seconds)
    finally:
        pool.shutdown(wait=False)

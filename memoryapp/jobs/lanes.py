"""A worker's threads, in lanes, so that slow work of one sort delays no other. Celery's thread only hands work over."""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connections

from accounts.outages import unless_outage
from memoryapp.common.deadline import run_within
from memoryapp.jobs.fairness import FairQueue, Whose
from memoryapp.jobs.queue import LEASE
from memoryapp.models import Job

logger = logging.getLogger(__name__)

# The kinds of job that may wait for a language model.
MODEL_JOBS = frozenset({"extract", "summarise", "extend", "rebuild", "assess"})
LARGE_IMPORT_BYTES = 100_000
THREADS = {"jobs": 3, "imports": 3, "webhooks": 2, "sweep": 1, "changes": 1, "reindex": 1, "retention": 1}
# How many of a lane's threads one tenant may hold. Started work cannot be interrupted, so one is left for the others.
MOST_EACH = {"jobs": 2, "imports": 2}
GIVE_WAY_SECONDS = 1
IDLE_SECONDS = 1
NOBODY = Whose()

# Work that waits on the network yields each wait, and is sent its result. Meanwhile it holds no thread.
Steps = Generator[Coroutine[Any, Any, Any], Any, None]


@dataclass
class _Work:
    function: Callable[..., object]
    ids: tuple[UUID, ...]
    whose: Whose
    steps: Steps | None = None
    awaited: Future[Any] | None = None

    def advance(self) -> Coroutine[Any, Any, Any] | None:
        """Go on to the end, or to the next wait, which is returned."""
        if self.steps is None:
            if not isinstance(result := self.function(*self.ids), Generator):
                return None
            self.steps = result
        with suppress(StopIteration):
            return self.steps.send(self.awaited.result() if self.awaited else None)
        return None


class _Lane:
    def __init__(self, name: str, threads: int, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._queue: FairQueue[_Work] = FairQueue(MOST_EACH.get(name, threads))
        self._waiting: set[tuple[object, ...]] = set()
        self._begun, self._closing = 0, False
        self._changed = threading.Condition()
        self._threads = [threading.Thread(target=self._serve, name=f"{name}_{n}", daemon=True) for n in range(threads)]
        for thread in self._threads:
            thread.start()

    def add(self, work: _Work) -> None:
        """Queue work, unless the same is waiting here already: the sweep sends a waiting job again and again."""
        with self._changed:
            if (work.function, *work.ids) not in self._waiting:
                self._waiting.add((work.function, *work.ids))
                self._put(work)

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._begun, seconds)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _put(self, work: _Work) -> None:
        with self._changed:
            self._queue.add(work.whose, work)
            self._changed.notify_all()

    def _serve(self) -> None:
        while work := self._next():
            wait = None
            try:
                with unless_outage():
                    wait = work.advance()
            except Exception:
                logger.exception("The task %s failed.", work.function.__name__)
            if wait:
                self._resume_after(wait, work)
            else:
                connections.close_all()
            with self._changed:
                self._queue.end(work.whose)
                self._begun -= wait is None
                self._changed.notify_all()
        connections.close_all()

    def _resume_after(self, wait: Coroutine[Any, Any, Any], work: _Work) -> None:
        work.awaited = asyncio.run_coroutine_threadsafe(wait, self._loop)
        work.awaited.add_done_callback(lambda _: self._put(work))

    def _next(self) -> _Work | None:
        """Wait for work. Return None once the lane is closing, and all that was begun has ended."""
        with self._changed:
            while not self._closing or self._begun:
                if (work := self._queue.start()) is None:
                    if not self._changed.wait(IDLE_SECONDS):
                        connections.close_all()
                elif work.steps:
                    return work
                elif self._closing:
                    self._queue.end(work.whose)
                else:
                    self._waiting.remove((work.function, *work.ids))
                    self._begun += 1
                    return work
        return None


_lanes: dict[str, _Lane] = {}


@contextmanager
def running() -> Iterator[None]:
    """Open the lanes. At the end, finish what has started. What has not is left to the next worker's sweep."""
    loop = asyncio.new_event_loop()
    # A name's look-up takes a thread, and cannot be cancelled. One that hangs must not keep another waiting.
    loop.set_default_executor(ThreadPoolExecutor(sys.maxsize, thread_name_prefix="look-up"))
    network = threading.Thread(target=loop.run_forever, name="network", daemon=True)
    network.start()
    threads = THREADS | {"models": settings.LLM_THREADS}
    _lanes.update({name: _Lane(name, count, loop) for name, count in threads.items()})
    try:
        yield
    finally:
        for lane in _lanes.values():
            lane.close()
        for lane in _lanes.values():
            lane.join()
        _lanes.clear()
        loop.call_soon_threadsafe(loop.stop)
        network.join()
        loop.close()


def run(lane: str, function: Callable[..., object], *ids: UUID, whose: Whose = NOBODY) -> None:
    """Hand work, which may return `Steps`, to a lane. Outside a worker there are none, and it is done at once."""
    work = _Work(function, ids, whose)
    if lane in _lanes:
        _lanes[lane].add(work)
        return
    while wait := work.advance():
        work.awaited = Future()
        work.awaited.set_result(run_within(LEASE.total_seconds(), wait))


def place_of(job_id: UUID) -> tuple[str, Whose]:
    """Return a job's lane, and whose turn it takes there."""
    found = Job.objects.filter(id=job_id).values_list("kind", "args__size", "scope__tenant_id", "scope__owner_id")
    kind, size, *whose = found.first() or (None, None)
    if kind == "import" and (size or 0) > LARGE_IMPORT_BYTES:
        return "imports", Whose(*whose)
    return "models" if kind in MODEL_JOBS else "jobs", Whose(*whose)


class _Courtesy(threading.local):
    next_at = 0.0


_courtesy = _Courtesy()


def give_way() -> None:
    """In a large import, wait for the short jobs that are running, for up to half of the time. Hold no lock.

    Threads share one processor, and a busy one makes another wait for it again after each of its queries.
    """
    if threading.current_thread().name.startswith("imports_") and (began := time.monotonic()) >= _courtesy.next_at:
        _lanes["jobs"].wait_until_idle(GIVE_WAY_SECONDS)
        _courtesy.next_at = 2 * time.monotonic() - began

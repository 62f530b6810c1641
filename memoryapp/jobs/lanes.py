"""A worker's threads, in lanes, so that slow work of one sort delays no other. Celery's thread only hands work over."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import UUID

from django.conf import settings
from django.db import connections

from accounts.outages import unless_outage
from memoryapp.models import Job

logger = logging.getLogger(__name__)

# The kinds of job that may wait for a language model.
MODEL_JOBS = frozenset({"extract", "summarise", "extend", "rebuild", "assess"})
THREADS = {"jobs": 2, "webhooks": 4, "sweep": 1, "reindex": 1, "retention": 1}


class _Lane:
    def __init__(self, name: str, threads: int) -> None:
        self.pool = ThreadPoolExecutor(threads, thread_name_prefix=name)
        self._waiting: set[tuple[object, ...]] = set()
        self._lock = threading.Lock()

    def add(self, work: Callable[..., object], *ids: UUID) -> None:
        """Queue work, unless the same is waiting here already: the sweep sends a waiting job again and again."""
        with self._lock:
            if (work, *ids) not in self._waiting:
                self._waiting.add((work, *ids))
                self.pool.submit(self._run, work, *ids)

    def _run(self, work: Callable[..., object], *ids: UUID) -> None:
        with self._lock:
            self._waiting.remove((work, *ids))
        try:
            with unless_outage():
                work(*ids)
        except Exception:
            logger.exception("The task %s failed.", work.__name__)
        finally:
            connections.close_all()


_lanes: dict[str, _Lane] = {}


@contextmanager
def running() -> Iterator[None]:
    """Open the lanes. At the end, finish what has started. What has not is left to the next worker's sweep."""
    threads = THREADS | {"models": settings.LLM_THREADS}
    _lanes.update({name: _Lane(name, count) for name, count in threads.items()})
    try:
        yield
    finally:
        for lane in _lanes.values():
            lane.pool.shutdown(wait=False, cancel_futures=True)
        while _lanes:
            _lanes.popitem()[1].pool.shutdown()


def run(lane: str, work: Callable[..., object], *ids: UUID) -> None:
    """Hand work to a lane. Outside a worker there are none, and it is done at once."""
    if lane in _lanes:
        _lanes[lane].add(work, *ids)
    else:
        work(*ids)


def lane_of(job_id: UUID) -> str:
    return "models" if Job.objects.filter(id=job_id, kind__in=MODEL_JOBS).exists() else "jobs"

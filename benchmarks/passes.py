"""Timing the periodic passes, inside `wellkept shell`, on the throwaway database of benchmarks/throughput.py."""

import json
import statistics
import time
from collections.abc import Callable

from django.conf import settings
from django.utils import timezone

from memoryapp import tasks
from memoryapp.indexing import reindex
from memoryapp.ledger import log as ledger
from memoryapp.ledger import mirror
from memoryapp.models import Context, Event, Purpose, Reindex
from memoryapp.project.metrics import Shared
from memoryapp.retention.enforce import enforce

# The fixture's history is a year long, so these take its first week.
PERIODS = {"records": 365, "messages": 365, "contexts": 358, "activity": 358}


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    return _seconds(work), statistics.median(_seconds(work) for _ in range(3))


def _reindex_round() -> None:
    reindex.adopt(timezone.now())
    while Reindex.objects.filter(due_at__lte=timezone.now()).exists():
        tasks.reindex()


def _ledger_at_start() -> None:
    ledger.refuse_older_database()
    mirror.catch_up(settings.LEDGER_FILE)


def main() -> None:
    """Print, by name, the seconds of each pass's first run and of a later one."""
    times = {
        "The sweep of jobs and webhooks": _timed(tasks.sweep),
        "A round of the reindex": _timed(_reindex_round),
        "The ledger's check and copy, at a start": _timed(_ledger_at_start),
        "`/metrics?only=shared`": _timed(lambda: list(Shared().collect())),
        "Retention, by default": _timed(lambda: enforce(timezone.now())),
    }
    before = Context.objects.count() + Event.objects.count()
    Purpose.objects.update(retention=PERIODS)
    with_periods = _timed(lambda: enforce(timezone.now()))
    pruned = before - Context.objects.count() - Event.objects.count()
    times[f"Retention with every period set, at first with {pruned:,} rows to prune"] = with_periods
    print(json.dumps(times))

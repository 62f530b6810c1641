"""Giving every record a vector of the installation's model. Each step is saved, so it can stop at any moment."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.errors import Conflict, NotFound
from accounts.locks import writing
from memoryapp.common.choices import OPEN_JOBS
from memoryapp.common.sql import in_ids
from memoryapp.indexing import embed
from memoryapp.indexing.embed import START
from memoryapp.indexing.queries import changed_scopes, other_target, unembedded, unembedded_since
from memoryapp.jobs.queue import LEASE, next_wait
from memoryapp.llm.interface import Outage
from memoryapp.models import EmbeddedScope, Job, Reindex, Scope
from memoryapp.scopes.locks import locked_scope
from memoryapp.search import embedder

logger = logging.getLogger(__name__)

SECONDS_A_TURN = 4
REST = timedelta(minutes=5)
SCOPES_A_LOOK = 500


class Checkpoint(NamedTuple):
    """Where to go on from, and how many records the last step went through."""

    scope: UUID
    after: int
    records: int


def adopt(now: datetime) -> None:
    """Make this process's model the installation's, and have its records looked over."""
    if embedder.model_name() != embedder.NO_MODEL:
        fresh = {"model": embedder.model_name(), "scope": None, "after": START, "due_at": now, "error": None}
        with writing():
            if not _ours().select_for_update():
                EmbeddedScope.objects.all().delete()
            Reindex.objects.update_or_create(id=1, defaults=fresh | {"waited": 0})


def _ours() -> QuerySet[Reindex]:
    return Reindex.objects.filter(model=embedder.model_name())


def reindex() -> Iterator[int]:
    """Embed all that is left in this process, yielding each step's count of records. The workers wait meanwhile."""
    adopt(timezone.now() + LEASE)
    EmbeddedScope.objects.all().delete()
    ours = _ours()
    try:
        for checkpoint in _steps(None, START, leave_to_jobs=False):
            if not ours.update(due_at=timezone.now() + LEASE):
                raise Conflict(f"A worker or another reindex has since been started with {other_target()}.")
            yield checkpoint.records
    finally:
        ours.update(due_at=timezone.now())


def take_turn(now: datetime) -> None:
    """Reindex for a few seconds, from where the last turn stopped. One worker at a time has the turn."""
    ours = _ours()
    state = ours.filter(due_at__lte=now).first()
    if state is None or not ours.filter(due_at=state.due_at).update(due_at=now + LEASE):
        return
    held = ours.filter(due_at=now + LEASE)
    deadline = time.monotonic() + SECONDS_A_TURN
    try:
        for checkpoint in _steps(state.scope, state.after, leave_to_jobs=True):
            if time.monotonic() > deadline:
                held.update(scope=checkpoint.scope, after=checkpoint.after, due_at=now, waited=0, error=None)
                return
    except embedder.Unavailable as failure:
        if str(failure) != state.error:
            logger.warning("Reindexing is waiting for the embedding model. %s", failure)
        ours.update(error=str(failure))
        wait = next_wait(state.waited, failure.outage or Outage(), longest=REST.seconds)
        due_at = timezone.now() + timedelta(seconds=wait)
        held.update(scope=None, after=START, due_at=due_at, waited=state.waited + wait)
    else:
        held.update(scope=None, after=START, due_at=timezone.now() + REST, waited=0, error=None)


def _steps(first: UUID | None, after: int, *, leave_to_jobs: bool) -> Iterator[Checkpoint]:
    """Embed scope after scope in the order of their ids, beginning inside `first`. Only what has changed is read."""
    changed = changed_scopes().order_by("id").annotate(behind=Exists(unembedded_since()))
    every = Scope.objects.order_by("id").values_list("id", flat=True)
    wanted = Scope.objects.select_related("owner").order_by("id")
    if leave_to_jobs:
        under_way = Job.objects.filter(scope=OuterRef("id"), kind="embed", status__in=OPEN_JOBS, put_off=False)
        wanted = wanted.filter(closed_by=None).exclude(Exists(under_way))
    rest = every.filter(id__gte=first) if first else every
    while ids := list(rest[:SCOPES_A_LOOK]):
        # One statement reads a scope's counter and its records, so no write falls between the two.
        found = list(changed.filter(id__range=(ids[0], ids[-1])).values_list("id", "counter", "behind"))
        _note_whole([EmbeddedScope(scope_id=key, counter=counter) for key, counter, behind in found if not behind])
        for scope in wanted.filter(id__in=in_ids(key for key, _, behind in found if behind)):
            # Its owner may be deleted meanwhile.
            with suppress(NotFound):
                yield from _through(scope, after if scope.id == first else START)
        yield Checkpoint(ids[-1], embed.END, 0)
        rest = every.filter(id__gt=ids[-1])


def _note_whole(scopes: Collection[EmbeddedScope]) -> None:
    if not scopes:
        return
    with writing():
        # Unless another model has been adopted meanwhile.
        if _ours().select_for_update():
            EmbeddedScope.objects.bulk_create(
                scopes, update_conflicts=True, update_fields=["counter"], unique_fields=["scope"]
            )


def _through(scope: Scope, after: int) -> Iterator[Checkpoint]:
    while after != embed.END:
        step = embed.take_step(unembedded().filter(scope=scope), after)
        with locked_scope(scope):
            embed.save(step)
        after = step.after
        yield Checkpoint(scope.id, after, len(step.vectors))

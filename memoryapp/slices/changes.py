"""Beginning a large change by one small write, and writing its slices, between which others have their turn.

The first write stores the steps and closes the change's scopes. Nobody reads or writes in a closed scope, so the change
is seen whole or not at all. If its process dies, whoever next needs it takes over.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http import HTTPStatus
from itertools import count
from secrets import token_bytes
from uuid import UUID, uuid4, uuid5

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from accounts.errors import Problem
from accounts.locks import following
from accounts.outages import ChangeFailed, CutShort, outage, unless_outage
from accounts.rows import insert
from memoryapp.common.sql import in_ids
from memoryapp.models import LargeChange, Scope, Slice
from memoryapp.slices import steps
from memoryapp.slices.steps import STEPS, Step

logger = logging.getLogger(__name__)

# How long after its last slice a change stays with a process that may have died.
LEASE = timedelta(seconds=10)
LOOK_SECONDS = 0.05
# Python's usual 5 ms would be lost by another thread at each row that it reads while this one plans.
SWITCH_SECONDS = 0.0002
# What a change adds to its scopes' counters as it begins, so that a reader can tell it from ordinary writes afterwards.
STRIDE = 2**32
# The writer of a change whose last try failed.
FAILED = UUID(int=0)

_whole: ContextVar[bool] = ContextVar("whole", default=False)
_ids: ContextVar[Iterator[UUID] | None] = ContextVar("ids_of_slice", default=None)


@dataclass
class _Begun:
    """The change that the open transaction has begun. It is called once that has committed."""

    change: LargeChange
    places: int = 0
    then: list[Callable[[], object]] = field(default_factory=list)
    done: bool = False

    def __call__(self) -> None:
        if not self.done:
            self.done = True
            try:
                finish(self.change.id, self.change.writer)
            except Exception as error:
                if outage(error) and not isinstance(error, ChangeFailed):
                    raise CutShort from error
                raise
            for callback in self.then:
                callback()


def begun_here() -> _Begun | None:
    return next((each for each in following() or () if isinstance(each, _Begun) and not each.done), None)


def is_large(rows: int) -> bool:
    """Say whether a change of this many rows goes in slices. So does any that has to come after one that does."""
    return not _whole.get() and (rows > steps.SIZE or begun_here() is not None)


def is_inside() -> bool:
    return _whole.get()


@contextmanager
def whole() -> Iterator[None]:
    """Write every change of the block at once, however large, and whatever is closed."""
    token = _whole.set(True)
    try:
        yield
    finally:
        _whole.reset(token)


def begin(
    scopes: Collection[Scope],
    first: Iterable[Step],
    now: datetime,
    *,
    tenant_id: UUID | None = None,
    receipt: UUID | None = None,
) -> None:
    """Close these scopes, under their locks, and store the steps. They are written before `writing()` returns."""
    if (begun := begun_here()) is None:
        tenant_id = tenant_id or next(iter(scopes)).tenant_id
        lease = {"writer": uuid4(), "due_at": timezone.now() + LEASE}
        begun = _Begun(LargeChange.objects.create(tenant_id=tenant_id, created_at=now, **lease))
        callbacks = following()
        assert callbacks is not None
        callbacks.append(begun)
    closing = Scope.objects.filter(id__in=in_ids(scope.id for scope in scopes))
    closing.update(closed_by=begun.change.id, counter=F("counter") + STRIDE)
    rows = _rows(begun.change.id, "", first, receipt, begun.places)
    begun.places += len(rows)
    insert(rows)


def once_written(callback: Callable[[], object]) -> None:
    """If the open transaction has begun a large change, call this after its last slice."""
    if begun := begun_here():
        begun.then.append(callback)


def _rows(change_id: UUID, within: str, planned: Iterable[Step], receipt: UUID | None, start: int = 0) -> list[Slice]:
    return [
        Slice(change_id=change_id, place=f"{within}{number:07}", receipt=receipt, step=step.name, data=step.stored)
        for number, step in enumerate(planned, start)
    ]


def new_id() -> UUID:
    """Make an id. Within a slice it is the same in every copy of the database that writes that slice."""
    return next(ids) if (ids := _ids.get()) else uuid4()


def random_ids() -> Iterator[UUID]:
    """Yield ids for a long loop, drawn many at a time.

    `uuid4()` lets go of the GIL and takes it straight back. Each time, a waiting thread starts its wait again, so it
    never gets to ask for its turn.
    """
    while True:
        drawn = token_bytes(16 * steps.SIZE)
        yield from (UUID(bytes=drawn[at : at + 16], version=4) for at in range(0, len(drawn), 16))


def finish(change_id: UUID, writer: UUID | None = None) -> None:
    """Return once the change is whole: wait for its writer or, if that has gone silent, write the rest."""
    writer, change = writer or uuid4(), LargeChange.objects.filter(id=change_id)
    while held := change.values_list("writer", "due_at").first():
        if held[0] == writer or (held[1] <= timezone.now() and _take_over(change_id, writer)):
            _write_slices(change_id, writer)
        else:
            time.sleep(LOOK_SECONDS)


def finish_all() -> None:
    for change_id in list(LargeChange.objects.order_by("created_at").values_list("id", flat=True)):
        finish(change_id)


def finish_abandoned() -> None:
    """Write the rest of each change whose process has died. One that fails does not keep the others closed."""
    failures = []
    abandoned = LargeChange.objects.filter(due_at__lte=timezone.now()).order_by("created_at")
    for change_id in list(abandoned.values_list("id", flat=True)):
        try:
            if _take_over(change_id, writer := uuid4()):
                _write_slices(change_id, writer)
        except Exception as error:  # noqa: BLE001 (raised below)
            failures.append(error)
    if failures:
        raise failures[0]


def _take_over(change_id: UUID, writer: UUID) -> bool:
    return _lease(Q(id=change_id, due_at__lte=timezone.now()), writer)


def _lease(which: Q, writer: UUID) -> bool:
    return bool(LargeChange.objects.filter(which).update(writer=writer, due_at=timezone.now() + LEASE))


def _write_slices(change_id: UUID, writer: UUID) -> None:
    """Write slices until there are none, or someone else has taken over."""

    def write() -> None:
        with whole(), sharing_the_interpreter():
            while _write_next(change_id, writer):
                pass

    try:
        # The thread may be serving someone else's request, whose `commit_together()` and trail are not the change's.
        Context().run(write)
    except Exception as error:
        passing = outage(error) or (isinstance(error, Problem) and error.status >= HTTPStatus.INTERNAL_SERVER_ERROR)
        ours = LargeChange.objects.filter(id=change_id, writer=writer)
        with unless_outage():
            ours.update(writer=writer if passing else FAILED, due_at=timezone.now())
        if passing:
            raise
        logger.exception("A slice of the large change %s failed.", change_id)
        raise ChangeFailed(change_id) from error


def _write_next(change_id: UUID, writer: UUID) -> bool:
    """Write one slice or, after the last, open the scopes. Says whether to go on."""
    row = Slice.objects.filter(change_id=change_id).order_by("place").first()
    if row is None:
        with transaction.atomic():
            LargeChange.objects.filter(id=change_id).delete()
            Scope.objects.filter(closed_by=change_id).update(closed_by=None)
        return False
    step, undone = STEPS[row.step].model_validate_json(row.data), Slice.objects.filter(id=row.id)
    try:
        planned = _rows(change_id, row.place, step.plan(), row.receipt)
    except Exception:
        if undone.exists():
            raise
        # Someone who took over has written it, and gone on to change what this was reading.
        return False
    token = _ids.set(uuid5(change_id, f"{row.place}:{number}") for number in count())
    try:
        with transaction.atomic():
            still_ours = _lease(Q(id=change_id, writer=writer), writer)
            # Whoever is ready first writes it, or a plan that outlasts the lease would never be saved.
            if undone.delete()[0]:
                step.write()
                insert(planned)
    finally:
        _ids.reset(token)
    return still_ours


_sharing: list[float] = []
_sharing_lock = threading.Lock()


@contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """Hand the GIL to other threads promptly, during a block that computes for long."""
    with _sharing_lock:
        _sharing.append(sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        with _sharing_lock:
            sys.setswitchinterval(_sharing.pop())

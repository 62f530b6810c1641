"""Keeping readers and writers out of the scopes that a large change has closed."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.outages import ScopeClosed, outage
from accounts.rows import db_id, select
from memoryapp.common.sql import as_id
from memoryapp.models import Scope, Slice
from memoryapp.slices import changes

P = ParamSpec("P")
T = TypeVar("T")

# Of a process's threads, how many may wait at once. The rest are kept for those whom no large change concerns.
WAITERS = 8
_waiters = threading.BoundedSemaphore(WAITERS)
_CHANGED = "(counter >= %s OR closed_by IS NOT NULL)"
_OF_TENANT = f"SELECT id, closed_by, counter, purpose FROM memoryapp_scope WHERE {_CHANGED} AND tenant_id = %s"
_EVER_CLOSED = f"{_OF_TENANT} AND owner_id IS NULL UNION ALL {_OF_TENANT} AND owner_id = %s"

# For each scope in which a large change has ever begun: how many have, and the one that is under way.
Standing = dict[UUID, tuple[int, UUID | None]]
# Within `seen_whole`: each reader, and how their scopes stood when they were first let in.
_readers: ContextVar[list[tuple[Actor, Standing]] | None] = ContextVar("readers", default=None)
_impatient: ContextVar[bool] = ContextVar("impatient", default=False)


def wait_for(change_id: UUID) -> bool:
    """Wait until a change is whole, and say whether to read again. A transaction cannot wait, and is refused."""
    if changes.is_inside():
        return False
    if (begun := changes.begun_here()) and begun.change.id == change_id:
        begun()
        return True
    if connection.in_atomic_block or not _waiters.acquire(blocking=False):
        raise ScopeClosed(change_id)
    try:
        changes.finish(change_id)
    finally:
        _waiters.release()
    return True


def wait_to_read(actor: Actor) -> None:
    """Wait for the changes to the actor's own scopes and to shared ones. Under a lock, that was done in taking it."""
    if connection.in_atomic_block or _impatient.get():
        return
    if (readers := _readers.get()) is None:
        _once_all_open(actor)
    elif not any(actor is reader for reader, _ in readers):
        readers.append((actor, _once_all_open(actor)))


def _standing(actor: Actor) -> Standing:
    tenant = changes.STRIDE, db_id(actor.tenant_id)
    return {
        as_id(scope_id): (counter // changes.STRIDE, change_id and as_id(change_id))
        for scope_id, change_id, counter, purpose in select(_EVER_CLOSED, *tenant, *tenant, db_id(actor.person_id))
        if actor.may_use(purpose)
    }


def _once_all_open(actor: Actor) -> Standing:
    while True:
        standing = _standing(actor)
        if not any(change_id and wait_for(change_id) for _, change_id in standing.values()):
            return standing


def seen_whole(read: Callable[P, T]) -> Callable[P, T]:
    """Have a read that takes no lock begin again if a large change overtakes it. It must be safe to repeat."""

    @wraps(read)
    def reading(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            readers: list[tuple[Actor, Standing]] = []
            token = _readers.set(readers)
            try:
                found = read(*args, **kwargs)
            except Exception as error:
                # A row that one query found may be gone by the next, which can raise anything.
                if outage(error) or _undisturbed(readers):
                    raise
            else:
                if _undisturbed(readers):
                    return found
            finally:
                _readers.reset(token)

    return reading


def _undisturbed(readers: list[tuple[Actor, Standing]]) -> bool:
    return all(_standing(actor) == before for actor, before in readers)


@contextmanager
def without_waiting() -> Iterator[None]:
    """Read closed scopes as they are, for a page that shows no records and must open while a change is stuck."""
    token = _impatient.set(True)
    try:
        yield
    finally:
        _impatient.reset(token)


def wait_for_scopes(scopes: QuerySet[Scope]) -> None:
    for change_id in set(scopes.filter(closed_by__isnull=False).values_list("closed_by", flat=True)):
        assert change_id
        wait_for(change_id)


def wait_for_receipt(receipt_id: UUID) -> None:
    if change_id := Slice.objects.filter(receipt=receipt_id).values_list("change_id", flat=True).first():
        wait_for(change_id)


def require_open(tenant_id: UUID, exclusive: Mapping[str, bool], people: Q) -> None:
    """Check the scopes that are locked. A change to what is shared can reach everyone's scope for its purpose."""
    shared = [purpose for purpose in exclusive if exclusive[purpose]]
    locked = Q(purpose__in=shared) | Q(people | Q(owner=None), purpose__in=list(exclusive))
    wait_for_scopes(Scope.objects.filter(locked, tenant_id=tenant_id))


def once_open(locking: Callable[P, AbstractContextManager[T]]) -> Callable[P, AbstractContextManager[T]]:
    """Have a lock that finds its scope closed let go, wait, and try again."""

    @wraps(locking)
    @contextmanager
    def patiently(*args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        with ExitStack() as stack:
            while True:
                try:
                    held = stack.enter_context(locking(*args, **kwargs))
                    break
                except ScopeClosed as closed:
                    wait_for(closed.change_id)
            yield held

    return patiently

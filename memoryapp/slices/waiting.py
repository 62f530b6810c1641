"""Keeping readers and writers out of the scopes that a large change has closed."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import Q

from accounts.actor import Actor
from accounts.outages import ScopeClosed
from accounts.rows import db_id, select
from memoryapp.common.sql import as_id
from memoryapp.models import Scope, Slice
from memoryapp.slices import changes

P = ParamSpec("P")
T = TypeVar("T")

# Of a process's threads, how many may wait at once. The rest are kept for those whom no large change concerns.
WAITERS = 8
_waiters = threading.BoundedSemaphore(WAITERS)
_CLOSED = "SELECT closed_by, owner_id, purpose FROM memoryapp_scope WHERE closed_by IS NOT NULL"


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
    if connection.in_atomic_block:
        return
    for change_id, owner_id, purpose in select(f"{_CLOSED} AND tenant_id = %s", db_id(actor.tenant_id)):
        if (owner_id is None or as_id(owner_id) == actor.person_id) and actor.may_use(purpose):
            wait_for(as_id(change_id))


def wait_for_receipt(receipt_id: UUID) -> None:
    if change_id := Slice.objects.filter(receipt=receipt_id).values_list("change_id", flat=True).first():
        wait_for(change_id)


def require_open(tenant_id: UUID, exclusive: Mapping[str, bool], people: Q) -> None:
    """Check the scopes that are locked. A change to what is shared can reach everyone's scope for its purpose."""
    shared = [purpose for purpose in exclusive if exclusive[purpose]]
    locked = Q(purpose__in=shared) | Q(people | Q(owner=None), purpose__in=list(exclusive))
    closed = Scope.objects.filter(locked, tenant_id=tenant_id, closed_by__isnull=False)
    for change_id in set(closed.values_list("closed_by", flat=True)):
        assert change_id
        wait_for(change_id)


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

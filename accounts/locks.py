"""Write transactions and the locks taken in them.

SQLite has one writer at a time, so the transaction is the lock. PostgreSQL takes advisory locks, which can
guard a scope or a guest that has no row yet. The order is always: tenant, purposes, person.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.db import transaction

from accounts.actor import Actor
from accounts.errors import Forbidden
from accounts.models import Person
from accounts.prepared import select
from accounts.rows import Table, db_id, on_postgresql

AWAITED = "awaited-"
_PEOPLE = Table(Person)
_outer: ContextVar[ExitStack | None] = ContextVar("outer_transaction", default=None)
_following: ContextVar[list[Callable[[], None]] | None] = ContextVar("following", default=None)


@contextmanager
def commit_together() -> Iterator[None]:
    """Hold the first `writing()` inside open until this block ends.

    Unlike an outer transaction, it starts only when the writing does, so embedding stays outside it.
    """
    with _followed(), ExitStack() as stack:
        token = _outer.set(stack)
        try:
            yield
        finally:
            _outer.reset(token)


@contextmanager
def writing() -> Iterator[None]:
    outer = _outer.get()
    with _followed(), ExitStack() as held:
        if outer is not None:
            _outer.set(None)
            held.enter_context(transaction.atomic())
        try:
            with transaction.atomic():
                yield
        except BaseException:
            # Nothing is left to hold open, so the next `writing()` is the first.
            _outer.set(outer)
            raise
        if outer is not None:
            outer.push(held.pop_all())


def following() -> list[Callable[[], None]] | None:
    """Return what is to be called once the outermost `writing()` or `commit_together()` has ended well."""
    return _following.get()


@contextmanager
def _followed() -> Iterator[None]:
    enclosing = _following.get()
    callbacks = [] if enclosing is None else enclosing
    token, before = _following.set(callbacks), len(callbacks)
    try:
        yield
    except BaseException:
        del callbacks[before:]
        raise
    finally:
        _following.reset(token)
    if enclosing is None:
        for callback in callbacks:
            callback()


def lock(*name: object, exclusive: bool = True) -> None:
    """Hold the named lock until the transaction ends."""
    if not on_postgresql():
        return
    number = int.from_bytes(hashlib.blake2b(repr(name).encode(), digest_size=8).digest(), signed=True)
    function = "pg_advisory_xact_lock" if exclusive else "pg_advisory_xact_lock_shared"
    select(f"SELECT {function}(%s::bigint)", number)


def lock_handle(tenant_id: UUID, handle: str) -> Person | None:
    """Lock a person and read them as they are now."""
    lock("person", tenant_id, handle)
    return person_named(tenant_id, handle)


def person_named(tenant_id: UUID, handle: str) -> Person | None:
    """Find a person. One whom a restore made again without their handle gets it back here."""
    named = "tenant_id = %s AND handle = %s"
    if person := _PEOPLE.first(named, db_id(tenant_id), handle):
        return person
    if person := _PEOPLE.first(named, db_id(tenant_id), awaited_handle(tenant_id, handle)):
        person.handle = handle
        person.save(update_fields=["handle"])
    return person


def awaited_handle(tenant_id: UUID, handle: str) -> str:
    """Return what stands for a handle in the ledger, and for its person after a restore until they are next named."""
    return AWAITED + hashlib.sha256(f"{tenant_id}:{handle}".encode()).hexdigest()[:32]


def lock_person(actor: Actor) -> Person:
    """Lock the actor's person and bring `actor.person` up to date, saving a new guest."""
    named = actor.require_person()
    person = lock_handle(actor.tenant_id, named.handle)
    if actor.is_unknown and person is None:
        person = Person(tenant_id=actor.tenant_id, handle=named.handle, guest=True, id=named.id)
        person.set_unusable_password()
        person.save()
    if person is None or not person.is_active or (person.id != named.id and not actor.is_unknown):
        raise Forbidden("This person has been deactivated.")
    actor.person = person
    return person

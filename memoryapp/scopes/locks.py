"""The one order of locks: purposes by name, exclusively only to change what is shared, then people by handle."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.locks import lock, lock_handle, lock_person, writing
from accounts.models import Person
from accounts.outages import ScopeClosed
from memoryapp.models import Purpose, Scope
from memoryapp.scopes.names import set_up
from memoryapp.scopes.queries import ScopePair, find_scopes, known_scopes
from memoryapp.slices.waiting import once_open, require_open


@once_open
@contextmanager
def locked_people(
    tenant_id: UUID, exclusive: Mapping[str, bool], handles: Collection[str] = ()
) -> Iterator[dict[str, Person | None]]:
    """Open a transaction that holds these purposes' and people's locks, and read the people under them."""
    with _locked_people(tenant_id, exclusive, handles) as people:
        require_open(tenant_id, exclusive, Q(owner__in=[person.id for person in people.values() if person]))
        yield people


@contextmanager
def _locked_people(
    tenant_id: UUID, exclusive: Mapping[str, bool], handles: Collection[str] = ()
) -> Iterator[dict[str, Person | None]]:
    """Lock, for a caller that goes on to `find_scopes`, which sees whether the scopes that it finds are closed."""
    with writing():
        for purpose in sorted(exclusive):
            lock("purpose", tenant_id, purpose, exclusive=exclusive[purpose])
        people = {handle: lock_handle(tenant_id, handle) for handle in sorted(set(handles))}
        if shared := {purpose: True for purpose in exclusive if exclusive[purpose]}:
            require_open(tenant_id, shared, Q(owner=None))
        yield people


@contextmanager
def _locked_actor(actor: Actor, exclusive: Mapping[str, bool]) -> Iterator[None]:
    named = actor.person
    try:
        with _locked_people(actor.tenant_id, exclusive):
            if actor.person:
                lock_person(actor)
            yield
    except ScopeClosed:
        # A new guest's row was rolled back, so the next try has to save them again.
        actor.person = named
        raise


@once_open
@contextmanager
def locked_purposes(actor: Actor, exclusive: Mapping[str, bool]) -> Iterator[dict[str, ScopePair]]:
    """Lock for the actor's write to these purposes, and read their scopes, making any that are new."""
    with _locked_actor(actor, exclusive):
        yield {purpose: make_scopes(actor, purpose) for purpose in sorted(exclusive)}


@contextmanager
def locked(actor: Actor, purpose: str, *, shared: bool = False) -> Iterator[ScopePair]:
    with locked_purposes(actor, {purpose: shared}) as pairs:
        yield pairs[purpose]


@once_open
@contextmanager
def locked_for_recall(actor: Actor, purpose: str) -> Iterator[ScopePair]:
    """Lock as a write does, but never make a purpose."""
    with _locked_actor(actor, {purpose: False}):
        pair = known_scopes(actor, purpose)
        yield make_scopes(actor, purpose) if pair.shared and actor.person and not pair.own else pair


@once_open
@contextmanager
def locked_scope(scope: Scope) -> Iterator[ScopePair]:
    """Lock for a job's work in a scope."""
    handles = [scope.owner.handle] if scope.owner else []
    with _locked_people(scope.tenant_id, {scope.purpose: scope.owner_id is None}, handles) as people:
        owner = next(iter(people.values()), None)
        if (owner.id if owner else None) != scope.owner_id:
            raise NotFound("scope")
        yield find_scopes(scope.tenant_id, owner, scope.purpose)


def make_scopes(actor: Actor, purpose: str) -> ScopePair:
    """Make the scopes that are missing. A purpose is private, unless an app or source key brings its name."""
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    if pair.shared and (pair.own or not actor.person):
        return pair
    settings = Purpose.objects.get_or_create(tenant_id=actor.tenant_id, slug=purpose, defaults={"private": True})[0]
    if actor.via in ("app", "source"):
        set_up(settings)
    for owner_id in dict.fromkeys([None, actor.person_id]):
        Scope.objects.get_or_create(tenant_id=actor.tenant_id, purpose=purpose, owner_id=owner_id, settings=settings)
    return find_scopes(actor.tenant_id, actor.person, purpose)

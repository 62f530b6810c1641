"""The locks that every write takes: the purpose's shared scope, exclusively only to change it, then the person."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.locks import lock, lock_handle, lock_person, writing
from memoryapp.models import Purpose, Scope
from memoryapp.scopes.queries import ScopePair, find_scopes


def lock_purposes(tenant_id: UUID, exclusive: Mapping[str, bool]) -> None:
    for purpose in sorted(exclusive):
        lock("purpose", tenant_id, purpose, exclusive=exclusive[purpose])


@contextmanager
def locked_purposes(actor: Actor, exclusive: Mapping[str, bool]) -> Iterator[dict[str, ScopePair]]:
    """A transaction holding each purpose's locks, with its scopes read under them and made if they are new."""
    with writing():
        lock_purposes(actor.tenant_id, exclusive)
        if actor.person:
            lock_person(actor)
        yield {purpose: make_scopes(actor, purpose) for purpose in sorted(exclusive)}


@contextmanager
def locked(actor: Actor, purpose: str, *, shared: bool = False) -> Iterator[ScopePair]:
    with locked_purposes(actor, {purpose: shared}) as pairs:
        yield pairs[purpose]


@contextmanager
def locked_scope(scope: Scope) -> Iterator[ScopePair]:
    """The same locks, for work in a scope that is not the actor's own: a job's, or a reviewer's."""
    with writing():
        lock_purposes(scope.tenant_id, {scope.purpose: scope.owner_id is None})
        owner = scope.owner and lock_handle(scope.tenant_id, scope.owner.handle)
        if (owner.id if owner else None) != scope.owner_id:
            raise NotFound("scope")
        yield find_scopes(scope.tenant_id, owner, scope.purpose)


def make_scopes(actor: Actor, purpose: str) -> ScopePair:
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    if pair.shared and (pair.own or not actor.person):
        return pair
    settings = Purpose.objects.get_or_create(tenant_id=actor.tenant_id, slug=purpose)[0]
    for owner_id in dict.fromkeys([None, actor.person_id]):
        Scope.objects.get_or_create(tenant_id=actor.tenant_id, purpose=purpose, owner_id=owner_id, settings=settings)
    return find_scopes(actor.tenant_id, actor.person, purpose)

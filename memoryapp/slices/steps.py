"""The steps that a large change is made of. They are stored, so a later release must go on reading them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from django.apps import apps
from pydantic import BaseModel

from accounts.actor import Actor, Via
from accounts.models import Key, Person

T = TypeVar("T")

# How many rows of one kind a slice takes. A change of no more than this is written whole.
SIZE = 500
STEPS: dict[str, type["Step"]] = {}


class Step(BaseModel):
    """Its scopes are closed to everyone else, so it takes none of their locks. It must refuse nothing."""

    name: ClassVar[str]

    def __init_subclass__(cls, name: str, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = name
        STEPS[name] = cls

    def plan(self) -> Iterable["Step"]:
        """Read for as long as it takes, outside any transaction, and return the steps that take this one's place."""
        return ()

    def write(self) -> None:
        """Write briefly, in the transaction that ends this step."""

    @cached_property
    def stored(self) -> str:
        return self.model_dump_json()


def ready(steps: list[Step]) -> list[Step]:
    """Work out how the steps are stored now, before a lock is taken, and return them."""
    for step in steps:
        _ = step.stored
    return steps


def pieces(things: Iterable[T], size: int | None = None) -> Iterator[list[T]]:
    """Divide things among slices. Give them in an order that is the same each time."""
    remaining = iter(things)
    while piece := list(islice(remaining, SIZE if size is None else max(size, 1))):
        yield piece


class Asker(BaseModel):
    """Who asked for a change. Their right to it was checked when it began."""

    tenant: UUID
    person: UUID | None
    key: UUID | None
    via: Via
    purposes: frozenset[str] | None

    @classmethod
    def of(cls, actor: Actor) -> "Asker":
        return cls(
            tenant=actor.tenant_id, person=actor.person_id, key=actor.key_id, via=actor.via, purposes=actor.purposes
        )

    def actor(self) -> Actor:
        person = Person.objects.filter(id=self.person).first() if self.person else None
        key = Key.objects.filter(id=self.key).first() if self.key else None
        return Actor(tenant_id=self.tenant, person=person, via=self.via, key=key, purposes=self.purposes)


class Delete(Step, name="delete"):
    table: str
    rows: list[int | UUID]

    def write(self) -> None:
        apps.get_model(self.table).objects.filter(pk__in=self.rows).delete()


def deleting(rows: Any, size: int | None = None) -> Iterator[Delete]:
    """Return the steps that delete a query's rows."""
    keys = rows.order_by("pk").values_list("pk", flat=True)
    return (Delete(table=rows.model._meta.label_lower, rows=piece) for piece in pieces(keys, size))

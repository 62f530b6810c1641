from dataclasses import dataclass
from datetime import datetime
from typing import Protocol
from uuid import UUID

from accounts.actor import Actor
from accounts.rows import insert
from memoryapp.models import Event


class Whose(Protocol):
    """A scope, a record or a context: anything that says whose memory it is, and for what."""

    @property
    def owner_id(self) -> UUID | None: ...

    @property
    def purpose(self) -> str | None: ...


@dataclass(frozen=True)
class AllOf:
    """One person's memory, across purposes."""

    owner_id: UUID
    purpose: None = None


def log(actor: Actor, action: str, whose: Whose, now: datetime, *, subject: UUID | None = None, count: int = 1) -> None:
    """Note, in ids, what the actor did to the owner's memory, or with no owner to the shared one."""
    insert([event(actor, action, whose, now, subject=subject, count=count)])


def event(actor: Actor, action: str, whose: Whose, now: datetime, *, subject: UUID | None, count: int) -> Event:
    """The row, unsaved."""
    return Event(
        tenant_id=actor.tenant_id,
        owner_id=whose.owner_id,
        purpose=whose.purpose,
        action=action,
        subject=subject,
        count=count,
        person_id=actor.person_id,
        key_id=actor.key_id,
        via=actor.via,
        created_at=now,
    )

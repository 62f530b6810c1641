"""Writing the activity log, which holds ids and never words.

A change calls `log` in its own transaction. A read is logged in two halves: whatever puts a person's words into an
answer calls `note_shown`, and the `logging_reads` around every page, route and tool writes the rows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import wraps
from typing import Literal, NamedTuple, ParamSpec, Protocol, TypeVar
from uuid import UUID

from accounts.actor import Actor
from accounts.models import Person, Team
from accounts.rows import insert, new
from memoryapp.activity import usage
from memoryapp.models import Context, Event, Record
from memoryapp.slices.waiting import seen_whole

P = ParamSpec("P")
T = TypeVar("T")
ActivityKind = Literal["read", "change"]


class Read(StrEnum):
    """The actions that are reads. Every other action is a change."""

    RECALL = "context.made"
    CONTEXT = "context.read"
    CONTEXT_IDS = "context.viewed"
    CONTEXTS = "contexts.listed"
    RECORD = "record.read"
    RECORDS = "records.listed"
    HISTORY = "history.read"
    PROPOSAL = "proposal.read"
    IMPORT = "import.read"
    ASSESSMENT = "assessment.read"
    EXPORT = "memory.exported"


def kind_of(action: str) -> ActivityKind:
    return "read" if action in list(Read) else "change"


class Whose(Protocol):
    """A scope, a record or a context: anything that says whose memory it is, and for what."""

    @property
    def owner_id(self) -> UUID | None: ...

    @property
    def purpose(self) -> str | None: ...


class AllOf(NamedTuple):
    """One person's memory, across purposes."""

    owner_id: UUID
    purpose: None = None


@dataclass
class Trail:
    """What one request has shown, by id, and how many things it has logged for each owner."""

    shown: dict[UUID, tuple[Read, Whose]] = field(default_factory=dict)
    logged: Counter[UUID | None] = field(default_factory=Counter)


_trail: ContextVar[Trail | None] = ContextVar("trail", default=None)


def log(
    actor: Actor,
    action: str,
    whose: Whose,
    now: datetime,
    *,
    subject: UUID | None = None,
    count: int = 1,
    holder: Person | Team | None = None,
) -> None:
    """Log what the actor did to the owner's memory or, with no owner, to the shared memory."""
    event = _event(actor, action, whose, now, subject, count)
    if isinstance(holder, Team):
        event.holder_group = holder
    elif holder:
        event.holder = holder
    insert([event])
    if action == Read.RECALL:
        usage.count_recall(actor, count)
    if trail := _trail.get():
        trail.logged[whose.owner_id] += max(count, 1)


def _event(actor: Actor, action: str, whose: Whose, now: datetime, subject: UUID | None, count: int) -> Event:
    return new(
        Event,
        tenant_id=actor.tenant_id,
        owner_id=whose.owner_id,
        purpose=whose.purpose,
        action=str(action),
        subject=subject,
        count=count,
        person_id=actor.person_id if actor.is_own_doing else None,
        key_id=actor.key_id,
        via=actor.via,
        created_at=now,
    )


def note_shown(action: Read, subject: UUID, whose: Whose) -> None:
    """Note that the answer shows the words of `subject`. Reading it alone outranks meeting it in a list."""
    if (trail := _trail.get()) and not (action in (Read.RECORDS, Read.CONTEXTS) and subject in trail.shown):
        trail.shown[subject] = action, whose


def note_all_shown(action: Read, rows: Iterable[Record | Context]) -> None:
    for row in rows:
        note_shown(action, row.id, row)


def shown_whole(answer: Callable[P, T]) -> Callable[P, T]:
    """Put a request's whole answer in `seen_whole`. What a try that was thrown away noted was never shown."""

    @wraps(answer)
    def afresh(*args: P.args, **kwargs: P.kwargs) -> T:
        if trail := _trail.get():
            trail.shown.clear()
        return answer(*args, **kwargs)

    return seen_whole(afresh)


@contextmanager
def logging_reads(actor: Actor, now: datetime) -> Iterator[Trail]:
    """Log what the block noted as shown. A block that is refused shows nothing, and logs nothing."""
    usage.count_call(actor)
    trail = Trail()
    token = _trail.set(trail)
    try:
        yield trail
    finally:
        _trail.reset(token)
    insert(list(_reads(actor, trail, now)))


def _reads(actor: Actor, trail: Trail, now: datetime) -> Iterator[Event]:
    """Make a row for each owner and action.

    Left out are shared records, a person's reads in person, and answers that the request's own rows account for.
    """
    counts = Counter(whose.owner_id for _, whose in trail.shown.values())
    rows: dict[tuple[UUID, Read], dict[UUID, Whose]] = defaultdict(dict)
    for subject, (action, whose) in trail.shown.items():
        owner = whose.owner_id
        if owner and not (actor.in_person and owner == actor.person_id) and counts[owner] > trail.logged[owner]:
            rows[owner, action][subject] = whose
    for (owner, action), shown in rows.items():
        subject, whose = next(iter(shown.items()))
        if any(other.purpose != whose.purpose for other in shown.values()):
            whose = AllOf(owner)
        yield _event(actor, action, whose, now, subject if len(shown) == 1 else None, len(shown))

"""Whether a record may reach a model or be built on. This is the one place that answers it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.access.records import hidden_revisions
from memoryapp.common.choices import Kind, Omission, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Dependency, Record, Revision


@dataclass(frozen=True)
class About:
    """What a recall is about."""

    applies_to: str | None
    conversation: str | None


# None for a usable record, or why it is not.
UnusableReasons = dict[UUID, Omission | None]


class Link(NamedTuple):
    """How a parent is now, against how it was when a child was written from it."""

    child_kind: str
    status: str
    same_version: bool
    # All of it is withheld, or other sentences are than were then.
    withheld: bool
    shared: bool
    own_turn: bool

    @classmethod
    def between(cls, child_kind: str, parent: Record, version: int, spans: str) -> "Link":
        own_turn = parent.kind == Kind.MESSAGE and parent.head is not None and parent.head.origin == Origin.PERSON
        withheld = parent.withheld or parent.withheld_spans != spans
        return cls(child_kind, parent.status, parent.version == version, withheld, parent.shared, own_turn)

    @property
    def loose(self) -> bool:
        """Say whether the child is a reply that was merely given a personal record.

        It does not go stale with that record: the change withholds whatever in it draws on the old words.
        """
        return self.child_kind == Kind.MESSAGE and not self.shared

    @property
    def holds(self) -> bool:
        """Say whether the parent still bears out the child. `BROKEN_LINK` is the same rule, for a query.

        A person's withheld turn still bears out another fact, but a summary would repeat what was taken back.
        """
        retold = self.withheld and (self.child_kind == Kind.SUMMARY or not self.own_turn)
        return self.loose or (self.status == Status.ACTIVE and self.same_version and not retold)


LOOSE_LINK = Q(record__kind=Kind.MESSAGE, parent__owner__isnull=False)
RETELLING_LINK = ~LOOSE_LINK & (
    Q(record__kind=Kind.SUMMARY) | ~Q(parent__kind=Kind.MESSAGE, parent_revision__origin=Origin.PERSON)
)
BROKEN_LINK = (~LOOSE_LINK & ~Q(parent__status=Status.ACTIVE, parent_version=F("parent__version"))) | (
    RETELLING_LINK & ~Q(parent__withheld=False, parent_spans=F("parent__withheld_spans"))
)


def unusable_reasons(
    actor: Actor, records: Iterable[Record], now: datetime, request: About | None = None
) -> UnusableReasons:
    """Return why the actor cannot use each record, or None. One that must not even be named is left out.

    The records need their `head` loaded. With no request, subject and conversation are not considered.
    """
    known = [record for record in records if _may_be_named(actor, record, request)]
    derived = [head.id for record in known if (head := record.current).parent_count]
    faults, rests_on_restricted = _ancestry(derived, now)
    hidden: set[UUID] = set()
    if rests_on_restricted or any(record.restricted for record in known):
        heads = Revision.objects.filter(id__in=in_ids(record.current.id for record in known))
        unreadable = hidden_revisions(actor, {record.purpose for record in known})
        hidden = set(heads.filter(id__in=unreadable).values_list("id", flat=True))
    return {
        record.id: _own_fault(record, now, request, faults.get(record.current.id) if faults else None)
        for record in known
        if record.head_id not in hidden
    }


def usable(actor: Actor, records: Collection[Record], now: datetime, request: About | None = None) -> list[Record]:
    reasons = unusable_reasons(actor, records, now, request)
    return [record for record in records if record.id in reasons and reasons[record.id] is None]


def rests_on_something_changed(revision: Revision, now: datetime) -> bool:
    return _ancestry([revision.id], now)[0].get(revision.id) == Omission.STALE


def _may_be_named(actor: Actor, record: Record, request: About | None) -> bool:
    if record.blanked or record.tenant_id != actor.tenant_id or record.owner_id not in (None, actor.person_id):
        return False
    if not actor.may_use(record.purpose) or record.status not in (Status.ACTIVE, Status.STALE, Status.PROPOSED):
        return False
    if record.shared and record.status == Status.PROPOSED and not actor.is_reviewer:
        return actor.person is not None and record.current.editor_id == actor.person_id
    return not (request and record.kind == Kind.WORKING and record.conversation != request.conversation)


def _own_fault(record: Record, now: datetime, request: About | None, inherited: Omission | None) -> Omission | None:
    head = record.current
    if record.withheld or (record.kind == Kind.MESSAGE and (record.status == Status.STALE or inherited)):
        return Omission.WITHHELD
    if record.status != Status.ACTIVE:
        return Omission(record.status)
    if request and head.applies_to not in (None, request.applies_to):
        return Omission.OTHER_SUBJECT
    return _outside_dates(head.valid_from, head.expires_at, now) or inherited


def _outside_dates(valid_from: datetime | None, expires_at: datetime | None, now: datetime) -> Omission | None:
    if expires_at and expires_at <= now:
        return Omission.EXPIRED
    return Omission.NOT_YET_VALID if valid_from and now < valid_from else None


_ANCESTRY = (
    *("revision_id", "parent_revision_id", "parent__restricted"),
    *("parent_revision__valid_from", "parent_revision__expires_at"),
)


_LINK = (
    *("record__kind", "parent_version", "parent_spans", "parent_revision__origin"),
    *(f"parent__{name}" for name in ("status", "version", "withheld", "withheld_spans", "owner_id", "kind")),
)


def links_with(edges: QuerySet[Dependency], *fields: str) -> Iterator[tuple[Link, list[Any]]]:
    """Read each dependency as a Link, with these further fields."""
    return _as_links(edges.values_list(*_LINK, *fields))


def _as_links(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Link, list[Any]]]:
    for kind, pinned, was_cut, origin, status, version, withheld, cut, owner_id, parent_kind, *rest in rows:
        own_turn = parent_kind == Kind.MESSAGE and origin == Origin.PERSON
        yield Link(kind, status, version == pinned, withheld or cut != was_cut, owner_id is None, own_turn), rest


def _ancestry(revision_ids: list[UUID], now: datetime) -> tuple[dict[UUID, Omission], bool]:
    """Return the fault that each revision inherits from its ancestors, and whether any of those has readers."""
    if not revision_ids:
        return {}, False
    edges = graph.edges_above(revision_ids, *_LINK, *_ANCESTRY)
    children: dict[UUID, list[tuple[UUID, bool]]] = defaultdict(list)
    faulty: list[tuple[UUID, Omission]] = []
    any_restricted = False
    for link, (child, parent, restricted, valid_from, expires_at) in _as_links(edges):
        children[parent].append((child, link.loose))
        any_restricted |= restricted
        if fault := _outside_dates(valid_from, expires_at, now) if link.holds else Omission.STALE:
            faulty.append((child, fault))
    # Staleness is taken off the stack first, as time cannot mend it.
    faulty.sort(key=lambda pair: pair[1] == Omission.STALE)
    faults: dict[UUID, Omission] = {}
    while faulty:
        revision, fault = faulty.pop()
        if revision not in faults:
            faults[revision] = fault
            faulty.extend(
                (child, fault) for child, loose in children[revision] if not (loose and fault == Omission.STALE)
            )
    return faults, any_restricted

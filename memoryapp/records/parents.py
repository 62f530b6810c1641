"""Finding the records that a write says it rests on."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, NotFound
from memoryapp.access import freshness, graph
from memoryapp.access.browsing import unless_paused
from memoryapp.access.records import readable
from memoryapp.access.usable import usable
from memoryapp.common.choices import Kind, Origin, Reason, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Record
from memoryapp.records import review_policy
from memoryapp.records.inputs import Content, Parent
from memoryapp.records.queries import by_ids
from memoryapp.text.normalise import plain


class ParentFinder:
    """Resolves the parents of one actor's writes. A batch reads each context once, and keeps one copy of a parent."""

    def __init__(self, actor: Actor, now: datetime) -> None:
        self.actor, self.now = actor, now
        self._contexts: dict[tuple[UUID, str], list[Record]] = {}
        self._copies: dict[UUID, Record] = {}

    def named_by(self, request: Content, child: Record) -> list[Record] | None:
        """Return the parents that the request pins, or else its context's, or None if it names neither."""
        if request.depends_on is None and request.context is None:
            return None
        cycle = {child.id, *graph.descendants([child.id])} if child.head_id else set()
        given = self._given(request.context, child.purpose) if request.context else []
        if not cycle.isdisjoint(pin.id for pin in request.depends_on or ()):
            raise Invalid("depends_on: That is a cycle. A record cannot rest on what rests on it.", field="depends_on")
        if request.depends_on:
            parents = pinned_parents(self.actor, request.depends_on, self.now)
        else:
            parents = [parent for parent in given if parent.id not in cycle]
        quote = plain(request.source.quote or "")
        for parent in (parent for parent in parents if quote and parent.withheld_spans):
            if quote in plain(parent.current.text) and quote not in plain(parent.given.text):
                raise stale_dependency(parent.id)
        if any(parent.purpose != child.purpose for parent in parents):
            raise Invalid("depends_on: A record can rest only on records of its own purpose.", field="depends_on")
        if child.shared and not all(parent.shared for parent in parents):
            raise Invalid("depends_on: A shared record can rest only on shared ones.", field="depends_on")
        return [self._copies.setdefault(parent.current.id, parent) for parent in parents]

    def _given(self, context_id: UUID, purpose: str) -> list[Record]:
        if (context_id, purpose) not in self._contexts:
            self._contexts[context_id, purpose] = context_parents(self.actor, context_id, purpose, self.now)
        return self._contexts[context_id, purpose]


def context_parents(actor: Actor, context_id: UUID, purpose: str, now: datetime) -> list[Record]:
    entries = freshness.require_current(actor, context_id, purpose, now)
    return [row.record for row in entries if row.reason != Reason.HISTORY]


def pinned_parents(actor: Actor, pins: Sequence[Parent], now: datetime) -> list[Record]:
    """Return the records named, each of which must be usable at the version named."""
    found = by_ids(pin.id for pin in pins)
    visible = readable(actor).filter(id__in=in_ids(found))
    known = set((unless_paused(visible) if actor.is_agent else visible).values_list("id", flat=True))
    known |= {row.id for row in found.values() if row.status == Status.ERASED and _is_within_reach(actor, row)}
    if any(pin.id not in known for pin in pins):
        raise NotFound("record")
    versions = {record.id: record.version for record in usable(actor, found.values(), now)}
    for pin in pins:
        if versions.get(pin.id) != pin.version:
            raise stale_dependency(pin.id)
    return [found[record_id] for record_id in dict.fromkeys(pin.id for pin in pins)]


def stale_dependency(record_id: UUID, field: str = "depends_on") -> Conflict:
    detail = f"Record {record_id} has changed, or is no longer usable. Read it again, and redo the work."
    return Conflict(detail, code="stale_dependency", field=field)


def _is_within_reach(actor: Actor, record: Record) -> bool:
    return actor.person is not None and record.owner_id == actor.person_id and actor.may_use(record.purpose)


def subjects(records: Sequence[Record]) -> set[str]:
    return {record.current.applies_to for record in records if record.current.applies_to}


def quoted_parent(quote: str | None, parents: Sequence[Record]) -> Record | None:
    return next((parent for parent in parents if review_policy.quoted_message(quote, [basis_of(parent)])), None)


def basis_of(parent: Record) -> review_policy.ParentText:
    head = parent.given
    owners_message = parent.kind == Kind.MESSAGE and head.origin == Origin.PERSON
    return review_policy.ParentText(head.text, head.qualifications, owners_message, head.speaker or "")


def parents_now(record: Record) -> list[Record]:
    """Return the records that its present version rests on, as they are now."""
    return [link.parent for link in record.current.dependencies.select_related("parent__head").order_by("id")]

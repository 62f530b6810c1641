"""Whether a record may reach a model or be built on. This is the one place that answers it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.access.records import hidden_revisions
from memoryapp.common.choices import Kind, Omission, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Dependency, Record, Revision


@dataclass(frozen=True)
class About:
    """What a recall is about."""

    applies_to: str | None
    conversation: str | None


# None for a usable record, or why it is not.
UnusableReasons = dict[UUID, Omission | None]


def parent_holds(status: str, same_version: bool, withheld: bool, child_kind: str) -> bool:
    """Say whether a parent still bears out what rests on it. `BROKEN_LINK` is the same rule, for a query.

    A withheld turn still bears out a fact, but a summary would repeat what was taken back.
    """
    return status == Status.ACTIVE and same_version and not (withheld and child_kind == Kind.SUMMARY)


BROKEN_LINK = (
    ~Q(parent__status=Status.ACTIVE)
    | ~Q(parent_version=F("parent__version"))
    | Q(parent__withheld=True, record__kind=Kind.SUMMARY)
)


def unusable_reasons(
    actor: Actor, records: Iterable[Record], now: datetime, request: About | None = None
) -> UnusableReasons:
    """Return why the actor cannot use each record, or None. One that must not even be named is left out.

    The records need their `head` loaded. With no request, subject and conversation are not considered.
    """
    known = [record for record in records if _may_be_named(actor, record, request)]
    faults, rests_on_restricted = _ancestry([each.current.id for each in known if each.current.parent_count], now)
    hidden: set[UUID] = set()
    if rests_on_restricted or any(record.restricted for record in known):
        heads = Revision.objects.filter(id__in=in_ids(record.current.id for record in known))
        hidden = set(heads.filter(id__in=hidden_revisions(actor)).values_list("id", flat=True))
    return {
        record.id: _own_fault(record, now, request, faults.get(record.current.id))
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


def _ancestry(revision_ids: list[UUID], now: datetime) -> tuple[dict[UUID, Omission], bool]:
    """Return the fault that each revision inherits from its ancestors, and whether any of those has readers."""
    if not revision_ids:
        return {}, False
    edges = Dependency.objects.filter(revision_id__in=graph.revisions_and_ancestors(revision_ids)).values_list(
        "revision_id",
        "parent_revision_id",
        "parent__head_id",
        "parent__status",
        "parent__restricted",
        "parent__withheld",
        "record__kind",
        "parent_revision__valid_from",
        "parent_revision__expires_at",
    )
    children: dict[UUID, list[UUID]] = defaultdict(list)
    faulty: list[tuple[UUID, Omission]] = []
    any_restricted = False
    for child, parent, parents_head, status, restricted, withheld, kind, valid_from, expires_at in edges:
        children[parent].append(child)
        any_restricted |= restricted
        changed = not parent_holds(status, parent == parents_head, withheld, kind)
        if fault := Omission.STALE if changed else _outside_dates(valid_from, expires_at, now):
            faulty.append((child, fault))
    # Staleness is taken off the stack first, as time cannot mend it.
    faulty.sort(key=lambda pair: pair[1] == Omission.STALE)
    faults: dict[UUID, Omission] = {}
    while faulty:
        revision, fault = faulty.pop()
        if revision not in faults:
            faults[revision] = fault
            faulty.extend((child, fault) for child in children[revision])
    return faults, any_restricted

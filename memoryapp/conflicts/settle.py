"""Finding a person's memories that disagree, under one key or in their words, and settling which one stays."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.db.models import Count, Q
from pydantic import Field

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.inputs import Input, Slug
from memoryapp.access import graph
from memoryapp.access.browsing import get_record
from memoryapp.access.records import readable
from memoryapp.access.usable import usable
from memoryapp.activity import log as activity
from memoryapp.changes import finding
from memoryapp.changes.finding import Question
from memoryapp.changes.plan import Cause
from memoryapp.common import limits
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, Paging, paginate
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.conflicts.unsure import unsure_pair, unsure_pairs
from memoryapp.forgetting.clear import clear_locked
from memoryapp.models import BothTrue, Record
from memoryapp.records.inputs import Parent
from memoryapp.records.locks import locked_record
from memoryapp.records.precedence import claim_of, settle


class ConflictFilter(Paging):
    purpose: Slug | None = None


class Settlement(Input):
    keep: UUID
    expected: Annotated[list[Parent], Field(min_length=1, max_length=limits.SCOPE_RECORDS)] = Field(
        description="Every record of the conflict as it was read, the one to keep included."
    )


class Agreement(Input):
    expected: Annotated[list[Parent], Field(min_length=2, max_length=2)] = Field(
        description="Both records of the conflict as they were read."
    )


# Oldest first.
Rivals = list[Record]


def list_conflicts(actor: Actor, filters: ConflictFilter, now: datetime) -> Page[Rivals]:
    """List the person's conflicts, starting with the one whose newest record is the latest."""
    where = given_filters(purpose=filters.purpose)
    # A record that is the newest of several conflicts is offered in one at a time.
    by_newest = {rivals[-1].id: rivals for rivals in (*unsure_pairs(actor, where, now), *_find(actor, where, now))}
    page = paginate(Record.objects.filter(id__in=in_ids(by_newest)), filters)
    return page.map(lambda newest: [by_newest[record.id] for record in newest])


def rivals_of(actor: Actor, record: Record, expected: list[Parent], now: datetime) -> Rivals:
    """Return the conflict that a record is part of, or an empty list. `expected` says which, if it is in several."""
    if record in (pair := unsure_pair(actor, {pin.id for pin in expected}, now)):
        return pair
    return next((rivals for rivals in _find(actor, Q(key_digest=record.key_digest), now) if record in rivals), [])


def _find(actor: Actor, where: Q, now: datetime) -> list[Rivals]:
    keyed = Q(owner_id=actor.require_owner().id, status=Status.ACTIVE, key_digest__isnull=False)
    # A turn has no precedence, and a working note ends with its conversation.
    keyed &= where & ~Q(kind__in=(Kind.MESSAGE, Kind.WORKING))
    contested = Record.objects.filter(keyed).values("key_digest").annotate(held=Count("id")).filter(held__gt=1)
    candidates = (
        readable(actor).filter(keyed, key_digest__in=contested.values("key_digest")).order_by("created_at", "position")
    )
    by_key: dict[UUID | None, dict[UUID, Record]] = defaultdict(dict)
    for record in usable(actor, list(candidates), now):
        by_key[record.key_digest][record.id] = record
    rulings = ((settle([claim_of(record) for record in theirs.values()]), theirs) for theirs in by_key.values())
    return [[theirs[winner] for winner in ruling.winners] for ruling, theirs in rulings if ruling.conflict]


def settle_conflict(*, actor: Actor, settlement: Settlement, now: datetime) -> tuple[Record, list[Record]]:
    """Keep one record, clear its rivals and return both. Refuse if any has changed since the caller read it."""
    actor.require_owner()
    seen = get_record(actor, settlement.keep, now)
    ahead = finding.find(seen.scope, _taking_back(seen, rivals_of(actor, seen, settlement.expected, now)))
    with locked_record(actor, seen, now) as (pair, kept):
        rivals = rivals_of(actor, kept, settlement.expected, now)
        if not rivals:
            raise Conflict("Nothing disagrees with this memory now.", code="no_conflict", field="keep")
        _require_unchanged(rivals, settlement.expected)
        others = [record for record in rivals if record != kept]
        if kept.id in graph.descendants(record.id for record in others):
            raise Conflict(
                "This memory rests on one that it disagrees with, and would go out of use with it. Correct that one.",
                code="rests_on_rival",
                field="keep",
            )
        found = finding.settle(kept.scope, _taking_back(kept, rivals), ahead)
        matches = [match for match in found.matches if match.record != kept.id]
        clear_locked(actor, pair.scope(shared=False), others, now, matches=matches)
    return kept, others


def keep_both(*, actor: Actor, agreement: Agreement, now: datetime) -> Rivals:
    """Note that two memories with no common key are both true, so that they are not offered again as they stand."""
    actor.require_owner()
    with locked_record(actor, get_record(actor, agreement.expected[0].id, now), now):
        rivals = unsure_pair(actor, {pin.id for pin in agreement.expected}, now)
        if not rivals:
            raise Conflict(
                "These memories do not disagree now, or they share a key, under which only one can be true.",
                code="no_conflict",
                field="expected",
            )
        _require_unchanged(rivals, agreement.expected)
        earlier, later = rivals
        versions = {"earlier_version": earlier.version, "later_version": later.version}
        BothTrue.objects.update_or_create(earlier=earlier, later=later, defaults=versions)
        activity.log(actor, "record.both_kept", later, now, count=2)
    return rivals


def _require_unchanged(rivals: Rivals, expected: list[Parent]) -> None:
    if {(record.id, record.version) for record in rivals} != {(pin.id, pin.version) for pin in expected}:
        raise Conflict(
            "These memories have changed since you read them. Look again, then choose.",
            code="conflict_changed",
            field="expected",
        )


def _taking_back(kept: Record, rivals: Rivals) -> Question:
    return Question.about(Cause.CLEARED, (rival for rival in rivals if rival != kept), kept.current.text)

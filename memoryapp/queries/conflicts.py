"""A person's memories that disagree: usable equals under one key and subject, which a recall gives together."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Q

from accounts.actor import Actor
from memoryapp.models import Record
from memoryapp.models.base import among
from memoryapp.queries.access import readable
from memoryapp.queries.paging import Page, exactly, paginate
from memoryapp.queries.usability import usable
from memoryapp.rules.conflicts import ConflictFilter
from memoryapp.rules.precedence import Claim, settle
from memoryapp.rules.vocabulary import Kind, Status

# Oldest first.
Rivals = list[Record]


def list_conflicts(actor: Actor, filters: ConflictFilter, now: datetime) -> Page[Rivals]:
    """The one that was added to last comes first."""
    by_newest = {rivals[-1].id: rivals for rivals in _find(actor, exactly(purpose=filters.purpose), now)}
    page = paginate(Record.objects.filter(id__in=among(by_newest)), filters)
    return page.map(lambda newest: [by_newest[record.id] for record in newest])


def rivals_of(actor: Actor, record: Record, now: datetime) -> Rivals:
    """The conflict that a record is part of, or nothing."""
    return next((rivals for rivals in _find(actor, Q(slot=record.slot), now) if record in rivals), [])


def _find(actor: Actor, where: Q, now: datetime) -> list[Rivals]:
    keyed = Q(owner_id=actor.require_owner().id, status=Status.ACTIVE, slot__isnull=False)
    # A turn has no precedence, and a working note ends with its conversation.
    keyed &= where & ~Q(kind__in=(Kind.MESSAGE, Kind.WORKING))
    contested = Record.objects.filter(keyed).values("slot").annotate(held=Count("id")).filter(held__gt=1)
    candidates = readable(actor).filter(keyed, slot__in=contested.values("slot")).order_by("created_at", "position")
    by_slot: dict[UUID | None, dict[UUID, Record]] = defaultdict(dict)
    for record in usable(actor, list(candidates), now):
        by_slot[record.slot][record.id] = record
    rulings = ((settle([claim_of(each) for each in theirs.values()]), theirs) for theirs in by_slot.values())
    return [[theirs[winner] for winner in ruling.winners] for ruling, theirs in rulings if ruling.conflict]


def claim_of(record: Record) -> Claim:
    head = record.current
    return Claim(record.id, record.kind, head.origin, head.applies_to, head.text, head.value)

"""Telling people which memories to enter again, since a restore lost their newer words."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from memoryapp.access.browsing import browsable
from memoryapp.common.choices import Kind, Status
from memoryapp.models import Record
from memoryapp.records.locks import locked_record
from memoryapp.search.updates import update_records

# A withheld turn stands in for a memory that was both drawn from it and corrected after the backup.
AWAITING_WORDS = Q(change_lost_at__isnull=False) & (
    Q(status__in=(Status.STALE, Status.REJECTED))
    | Q(status=Status.ACTIVE, kind=Kind.MESSAGE) & ~Q(withheld=False, withheld_spans="")
)


def lost_changes(actor: Actor, now: datetime) -> QuerySet[Record]:
    """Return the person's records that await their words and, for whoever maintains them, the shared ones."""
    actor.refuse_agent()
    return browsable(actor, now, AWAITING_WORDS, Q() if actor.is_maintainer else Q(owner__isnull=False))


def dismiss_lost_change(*, actor: Actor, record_id: UUID, now: datetime) -> None:
    """Stop asking for a record's words. It stays out of use."""
    seen = or_not_found(lost_changes(actor, now).filter(id=record_id).first(), "record")
    with locked_record(actor, seen, now):
        update_records([record_id], change_lost_at=None)

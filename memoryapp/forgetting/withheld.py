"""Listing the sentences that are withheld, and giving one back."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict, or_not_found
from memoryapp.access.records import readable
from memoryapp.activity import log as activity
from memoryapp.changes import withholding
from memoryapp.changes.matches import Basis, Match
from memoryapp.common.sql import given_filters
from memoryapp.forgetting.inputs import WithholdingFilter
from memoryapp.forgetting.previews import Listed, list_with_replies, store
from memoryapp.models import Preview, Record, Withholding
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked


def visible_withholdings(actor: Actor) -> QuerySet[Withholding]:
    own = readable(actor).filter(owner_id=actor.require_owner().id)
    return withholding.present().filter(record__in=own.values("id")).select_related("record__head")


def filter_withholdings(actor: Actor, filters: WithholdingFilter) -> QuerySet[Withholding]:
    return visible_withholdings(actor).filter(
        given_filters(record_id=filters.record, because_id=filters.because, receipt_id=filters.receipt),
        given_filters(record__purpose=filters.purpose, record__conversation=filters.conversation),
    )


def give_back(*, actor: Actor, withholding_id: UUID, now: datetime) -> Record:
    """Let models be given a sentence again, whatever it was withheld for, and return its record."""
    seen = or_not_found(visible_withholdings(actor).filter(id=withholding_id).first(), "withholding")
    with locked(actor, seen.record.purpose) as pair:
        row = or_not_found(visible_withholdings(actor).filter(id=withholding_id).first(), "withholding")
        if row.erased:
            raise Conflict("These words were erased, so they cannot be given back.", code="erased")
        same = withholding.present().filter(record=row.record, start__gte=row.start, end__lte=row.end)
        covering = withholding.present().filter(record=row.record, start__lte=row.start, end__gte=row.end)
        withholding.release(same | covering, pair.scope(shared=False), now)
        activity.log(actor, "withholding.undone", row.record, now, subject=row.record_id)
        return by_ids([row.record_id])[row.record_id]


def preview_erasing(*, actor: Actor, rows: QuerySet[Withholding], now: datetime) -> Preview:
    """Make the preview of destroying sentences that are only withheld."""
    listed = Listed(described=True)
    list_with_replies(
        listed, [Match(row.record_id, row.version, row.start, row.end, None, Basis(row.basis)) for row in rows]
    )
    return store(actor, "erase", listed, now)

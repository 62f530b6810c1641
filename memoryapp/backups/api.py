from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, Listing, listing_of, router
from memoryapp.backups import lost
from memoryapp.common.paging import Paging, paginate
from memoryapp.records import shapes as show
from memoryapp.records.shapes import Record

route = router("records")


class LostChange(TypedDict):
    """`record` has the words from before the change, and is out of use."""

    record: Record
    changed_at: datetime | None


@route("GET", "/lost-changes")
def list_lost_changes(call: Call, query: Paging) -> Listing[LostChange]:
    """The records whose newer words were lost when a backup was restored. Correct each one to enter them again."""
    page = paginate(lost.lost_changes(call.actor, call.now), query)
    shown = dict(zip(page.items, show.records(page.items), strict=True))
    return listing_of(call, page, lambda record: LostChange(record=shown[record], changed_at=record.change_lost_at))


@route("POST", "/lost-changes/{id}/dismiss", 204)
def dismiss_lost_change(call: Call, id: UUID) -> None:
    """Take a record off that list. It stays out of use."""
    lost.dismiss_lost_change(actor=call.actor, record_id=id, now=call.now)

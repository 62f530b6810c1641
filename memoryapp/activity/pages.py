"""Who, and which key, read or changed the memory."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from memoryapp.access.browsing import browsable
from memoryapp.access.contexts import visible_contexts
from memoryapp.activity.log import kind_of
from memoryapp.activity.queries import ActivityFilter, list_activity
from memoryapp.forgetting.queries import visible_receipts
from memoryapp.models import Event
from memoryapp.panel import wording
from memoryapp.panel.fields import DatedFilters, any_of
from memoryapp.panel.page import Visit, page
from memoryapp.review.queries import visible_proposals


class ActivityFilters(DatedFilters):
    field_order = ["purpose", "kind", "shared"]

    kind = any_of(_("What"), wording.choices("activity"))
    shared = any_of(_("Whose"), [("true", _("Shared memory"))], _("Mine"))

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        if not visit.actor.is_reviewer:
            del self.fields["shared"]


@dataclass(frozen=True)
class EventRow:
    event: Event
    kind: str
    address: str | None


@page()
def activity(visit: Visit) -> HttpResponse:
    filters = ActivityFilters(visit)
    found = filters.find(ActivityFilter, lambda wanted: list_activity(visit.actor, wanted))
    return visit.show("activity/activity", filters=filters, found=found.map(lambda events: _rows(visit, events)))


def _rows(visit: Visit, events: list[Event]) -> list[EventRow]:
    """Pair each event with the page of its subject, if that still exists."""
    actor, named = visit.actor, Q(id__in=[event.subject for event in events if event.subject])
    pages = {
        "memory": browsable(actor, visit.now, named),
        "context": visible_contexts(actor),
        "proposal": visible_proposals(actor),
        "receipt": visible_receipts(actor),
    }
    addresses: dict[UUID | None, str] = {
        subject: reverse(f"panel:{name}", args=[subject])
        for name, rows in pages.items()
        for subject in rows.filter(named).values_list("id", flat=True)
    }
    return [EventRow(event, kind_of(event.action), addresses.get(event.subject)) for event in events]

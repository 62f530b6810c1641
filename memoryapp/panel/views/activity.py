"""Who, and which key, read or changed the memory."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse
from django.urls import reverse

from memoryapp.models import Event
from memoryapp.panel.filters import ActivityFilters
from memoryapp.panel.page import Visit, page
from memoryapp.queries.activity import list_activity
from memoryapp.queries.context_access import visible_contexts
from memoryapp.queries.forgetting import visible_receipts
from memoryapp.queries.proposals import visible_proposals
from memoryapp.queries.records import browsable
from memoryapp.rules.grants import ActivityFilter, kind_of


@dataclass(frozen=True)
class Line:
    event: Event
    kind: str
    address: str | None


@page()
def activity(visit: Visit) -> HttpResponse:
    filters = ActivityFilters(visit)
    found = filters.find(ActivityFilter, lambda wanted: list_activity(visit.actor, wanted))
    return visit.show("activity", filters=filters, found=found.map(lambda events: _lines(visit, events)))


def _lines(visit: Visit, events: list[Event]) -> list[Line]:
    """Each with the page of what it names, if that is still there."""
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
    return [Line(event, kind_of(event.action), addresses.get(event.subject)) for event in events]

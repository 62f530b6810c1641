"""The person's memories as they read on an earlier day."""

from django.http import HttpResponse

from memoryapp.activity.log import Read, note_all_shown
from memoryapp.common.paging import Page
from memoryapp.models import Revision
from memoryapp.panel.fields import Day, Filters
from memoryapp.panel.page import Visit, page
from memoryapp.records.as_of import AsOf, memory_as_of


class AsOfFilters(Filters):
    field_order = ["at", "purpose"]
    at = Day(label="At the end of")


@page()
def as_of(visit: Visit) -> HttpResponse:
    filters = AsOfFilters(visit)
    found: Page[Revision] | None = None
    if visit.request.GET.get("at"):
        found = filters.find(AsOf, lambda wanted: memory_as_of(visit.actor, wanted))
        note_all_shown(Read.RECORDS, (version.record for version in found.items))
    return visit.show("records/as_of", filters=filters, found=found)

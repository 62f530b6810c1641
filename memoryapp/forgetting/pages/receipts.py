"""What each erasure destroyed, and what remains."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse

from memoryapp.access.browsing import browsable
from memoryapp.common.paging import paginate
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.queries import get_receipt, visible_receipts
from memoryapp.panel.page import Visit, page
from memoryapp.records.cards import card_page


@page()
def receipts(visit: Visit) -> HttpResponse:
    return visit.show(
        "forgetting/receipts", found=paginate(visible_receipts(visit.actor).select_related("owner"), visit.paging())
    )


@page()
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    found = get_receipt(visit.actor, receipt_id)
    named = [UUID(each) for rest in found.remaining if rest["store"] == "messages" for each in rest.get("ids") or []]
    turns = card_page(visit, browsable(visit.actor, visit.now, Q(id__in=in_ids(named))), "cursor")
    return visit.show("forgetting/receipt", receipt=found, turns=turns)

"""What forgetting leaves to look at: receipts, and the words that are held back."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext

from accounts.errors import NotFound
from memoryapp.common.choices import Kind
from memoryapp.common.paging import paginate
from memoryapp.forgetting.pages.places import withheld_places
from memoryapp.forgetting.queries import get_receipt, visible_receipts
from memoryapp.forgetting.receipts import STORED, in_page_language
from memoryapp.forgetting.withheld import give_back, preview_erasing, visible_withholdings
from memoryapp.models import Receipt, Record
from memoryapp.panel import wording
from memoryapp.panel.page import Visit, page


def _with_amounts(visit: Visit, found: Sequence[Receipt]) -> list[tuple[Receipt, str]]:
    """Say what each erasure took, with the person's own messages counted apart."""
    turns = Record.objects.filter(receipt__in=found, kind=Kind.MESSAGE, owner_id=visit.actor.person_id)
    counts = Counter(turns.values_list("receipt_id", flat=True))
    return [(row, wording.amounts(row.erased - counts[row.id], counts[row.id], row.sentences)) for row in found]


@page()
def receipts(visit: Visit) -> HttpResponse:
    found = paginate(visible_receipts(visit.actor).select_related("owner"), visit.paging())
    return visit.show("forgetting/receipts", found=found.map(lambda rows: _with_amounts(visit, rows)))


@page("GET", "POST")
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    """Show a receipt. A POST leads to the preview of erasing what it only withheld."""
    [(found, amount)] = _with_amounts(visit, [get_receipt(visit.actor, receipt_id)])
    rows = visible_withholdings(visit.actor).filter(receipt=found, record__recipe=None)
    if visit.request.method == "POST":
        preview = preview_erasing(actor=visit.actor, rows=rows.filter(erased=False), now=visit.now)
        return redirect(reverse("panel:erase", query={"preview": str(preview.id)}))
    return visit.show(
        "forgetting/receipt",
        receipt=found,
        amount=amount,
        remaining=[
            (rest["store"], in_page_language(rest["why"]), rest["ids"] if rest["store"] == STORED else [])
            for rest in found.remaining
        ],
        held=withheld_places(visit, rows.filter(erased=False), "held"),
        cut=withheld_places(visit, rows.filter(erased=True), "cut"),
    )


@page()
def held_back(visit: Visit) -> HttpResponse:
    rows = visible_withholdings(visit.actor).filter(erased=False)
    return visit.show("forgetting/held_back", held=withheld_places(visit, rows, "held"))


@page("POST")
def undo(visit: Visit, withholding_id: UUID) -> HttpResponse:
    # A second press finds nothing left to give back.
    with suppress(NotFound):
        give_back(actor=visit.actor, withholding_id=withholding_id, now=visit.now)
        messages.success(visit.request, gettext("Assistants can be given those words again."))
    back = visit.request.POST.get("next", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return HttpResponseRedirect(back if is_ours else reverse("panel:held_back"))

"""Offering a person the memories in their older chats."""

from django.http import HttpResponse

from accounts.inputs import parse
from memoryapp.extraction.catch_up import CatchUp, accept, preview
from memoryapp.panel.page import Visit, page

TURNS_A_PAGE = 200


@page("GET", "POST")
def catch_up(visit: Visit, slug: str) -> HttpResponse:
    if visit.request.method != "POST":
        found = preview(visit.actor, slug, visit.paging(limit=TURNS_A_PAGE), visit.now)
        offers = [offered for offered in found.items if offered.facts]
        return visit.show("extraction/catch_up", purpose=slug, found=found, offers=offers)
    sent = visit.request.POST
    chosen = sent.getlist("turns")
    declined = [turn for turn in sent.getlist("offered") if turn not in chosen]
    accept(
        actor=visit.actor, purpose=slug, choice=parse(CatchUp, {"turns": chosen, "declined": declined}), now=visit.now
    )
    return visit.done("Saved your choice. New memories appear in a moment.", "catch_up", slug)

"""Clearing, restoring and erasing, and the receipts. A page shows what it will reach, and a POST to it does that."""

from dataclasses import replace
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.access.browsing import browsable
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import paginate
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.clear import clear_records, clear_scope
from memoryapp.forgetting.erase import erase_me, erase_records, erase_scope
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.previews import make_preview, show_preview
from memoryapp.forgetting.queries import get_receipt, visible_receipts
from memoryapp.forgetting.restore import restore_records
from memoryapp.models import Receipt
from memoryapp.panel.page import Visit, page
from memoryapp.panel.wording import memories
from memoryapp.records.cards import card_page
from memoryapp.records.pages.selection import Chosen, chosen
from memoryapp.scopes.queries import list_scopes, own_scopes

ACTIONS = ("clear", "restore", "erase")


@page()
def forgetting(visit: Visit) -> HttpResponse:
    return visit.show("forgetting/forgetting", scopes=list_scopes(visit.actor, visit.paging()))


@page("POST")
def choose(visit: Visit) -> HttpResponse:
    """Redirect the list's form to the address of a preview."""
    form = visit.request.POST
    if (action := form.get("action")) not in ACTIONS:
        raise Invalid("Say whether to clear, restore or erase.")
    query = QueryDict(mutable=True)
    if form.get("all"):
        query.update(visit.request.GET)
        query.pop("cursor", None)
        query["all"] = "matching"
    else:
        query.setlist("records", form.getlist("records"))
    return redirect(f"{reverse(f'panel:{action}')}?{query.urlencode()}")


@page("GET", "POST")
def clear(visit: Visit) -> HttpResponse:
    actor, now, choice = visit.actor, visit.now, chosen(visit)
    choice = replace(choice, records=choice.records.exclude(status=Status.CLEARED))
    if not _confirmed(visit, choice):
        return _show(visit, "clear", choice)
    if choice.entire_scopes:
        purposes = [choice.purpose] if choice.purpose else [scope.purpose for scope in own_scopes(actor)]
        count = sum(clear_scope(actor=actor, purpose=purpose, now=now) for purpose in purposes)
    else:
        count = len(clear_records(actor=actor, ids=choice.ids, now=now))
    return visit.done(f"Cleared {memories(count)}. You can restore what you clear.", "memories", status="cleared")


@page("GET", "POST")
def restore(visit: Visit) -> HttpResponse:
    choice = chosen(visit)
    choice = replace(choice, records=choice.records.filter(status=Status.CLEARED))
    if not _confirmed(visit, choice):
        return _show(visit, "restore", choice)
    restored = restore_records(actor=visit.actor, ids=choice.ids, now=visit.now)
    return visit.done(f"Restored {memories(len(restored))}.", "memories")


@page("GET", "POST")
def erase(visit: Visit) -> HttpResponse:
    choice = chosen(visit)
    if not _confirmed(visit, choice):
        return _show(visit, "erase", choice)
    if not visit.request.POST.get("understood"):
        return _show(visit, "erase", choice, unticked=True)
    return redirect("panel:receipt", _erase(visit, choice).id)


def _erase(visit: Visit, choice: Chosen) -> Receipt:
    if choice.everything:
        return erase_me(actor=visit.actor, now=visit.now)
    if choice.purpose:
        return erase_scope(actor=visit.actor, purpose=choice.purpose, now=visit.now)
    return erase_records(actor=visit.actor, ids=choice.ids, sources=_sources(visit), now=visit.now)


def _sources(visit: Visit) -> bool:
    return visit.request.GET.get("sources") == "true"


def _seal(choice: Chosen) -> str:
    """Hash the ids that a preview showed, so that a memory that matches only later is not taken unseen."""
    if choice.entire_scopes:
        return "all"
    return sha256(b"".join(record_id.bytes for record_id in choice.ids)).hexdigest()


def _confirmed(visit: Visit, choice: Chosen) -> bool:
    return visit.request.POST.get("seal") == _seal(choice) and (choice.entire_scopes or bool(choice.ids))


def _show(visit: Visit, action: str, choice: Chosen, *, unticked: bool = False) -> HttpResponse:
    named = card_page(visit, choice.records, "cursor")
    context: dict[str, Any] = {"action": action, "choice": choice, "named": named, "sources": _sources(visit)}
    if action != "restore" and (named.count or choice.entire_scopes):
        asked = choice.target() | {"action": action, "sources": action == "erase" and _sources(visit)}
        view = show_preview(
            visit.actor, make_preview(actor=visit.actor, request=parse(NewPreview, asked), now=visit.now)
        )
        reach, holds = view.reach, view.holds
        others = view.records.exclude(id__in=choice.records.values("id"))
        turns = others.filter(kind=Kind.MESSAGE) if asked["sources"] else view.messages
        if asked["sources"]:
            context["withheld"] = card_page(visit, view.messages, "withheld")
        if action == "erase":
            context["stale"] = card_page(visit, reach.records(reach.plan.stale - reach.plan.withheld), "stale")
        context |= {
            "built": card_page(visit, others.exclude(id__in=turns.values("id")), "built"),
            "turns": card_page(visit, turns.exclude(id__in=choice.records.values("id")), "turns"),
            "answers": reach.contexts.count(),
            "jobs": reach.jobs.count(),
            "holds": holds,
            "shared": choice.records.filter(owner=None).exists(),
        }
    moved = visit.request.method == "POST" and not unticked
    return visit.show("forgetting/forget", seal=_seal(choice), moved=moved, unticked=unticked, **context)


@page()
def receipts(visit: Visit) -> HttpResponse:
    return visit.show(
        "forgetting/receipts", found=paginate(visible_receipts(visit.actor).select_related("owner"), visit.paging())
    )


@page()
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    found = get_receipt(visit.actor, receipt_id)
    named = [
        UUID(turn_id) for rest in found.remaining if rest["store"] == "messages" for turn_id in rest.get("ids") or []
    ]
    turns = card_page(visit, browsable(visit.actor, visit.now, Q(id__in=in_ids(named))), "cursor")
    return visit.show("forgetting/receipt", receipt=found, turns=turns)

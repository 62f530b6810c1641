"""Clearing, restoring and erasing. Each page shows what it will reach, and a POST to the same address does it."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.common.choices import Kind, Status
from memoryapp.forgetting.clear import clear_records, clear_scope, restore_records
from memoryapp.forgetting.erase import erase_me, erase_records, erase_scope
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.queries import preview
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
    """From the list's form to the address of a preview."""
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
    if choice.whole:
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
    """Stands for what was shown, so that a memory that has come to match since is not taken unseen."""
    if choice.whole:
        return "all"
    return sha256(b"".join(each.bytes for each in choice.ids)).hexdigest()


def _confirmed(visit: Visit, choice: Chosen) -> bool:
    return visit.request.POST.get("seal") == _seal(choice) and (choice.whole or bool(choice.ids))


def _show(visit: Visit, action: str, choice: Chosen, *, unticked: bool = False) -> HttpResponse:
    named = card_page(visit, choice.records, "cursor")
    context: dict[str, Any] = {"action": action, "choice": choice, "named": named, "sources": _sources(visit)}
    if action != "restore" and (named.count or choice.whole):
        asked = choice.target() | {"action": action, "sources": action == "erase" and _sources(visit)}
        reach, holds = preview(visit.actor, parse(NewPreview, asked), visit.now)
        others = reach.removed.exclude(id__in=choice.records.values("id"))
        turns = others.filter(kind=Kind.MESSAGE) if asked["sources"] else reach.messages
        if asked["sources"]:
            context["withheld"] = card_page(visit, reach.messages, "withheld")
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

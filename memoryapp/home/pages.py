"""Home: what an assistant knows about the person, the pauses, and what needs attention."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.access.browsing import browsable
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.backups.lost import AWAITING_WORDS, lost_changes
from memoryapp.common.choices import ProposalAction, Status
from memoryapp.common.paging import Page, paginate
from memoryapp.common.sql import in_ids
from memoryapp.conflicts.settle import Agreement, ConflictFilter, Settlement, keep_both, list_conflicts, settle_conflict
from memoryapp.controls.settings import MeChange, ScopeChange, change_me, change_scope
from memoryapp.forgetting.restore import restore_records
from memoryapp.home.knowledge import Fact, FactFilter, KnowledgeFilter, list_facts, list_groups
from memoryapp.home.menu import by_link, folded_away, overview_page
from memoryapp.home.usage import list_usage
from memoryapp.models import Record
from memoryapp.panel import wording
from memoryapp.panel.fields import Filters, any_of
from memoryapp.panel.page import Visit, page
from memoryapp.recall.inputs import NoticeFilter
from memoryapp.recall.notices import Dismissal, dismiss_notice, dismiss_notices, list_notices
from memoryapp.records.cards import SHORT_LIST, Card, any_rebuilding, card_page, cards
from memoryapp.records.inputs import Selection
from memoryapp.records.pages.correction import may_correct
from memoryapp.review.inputs import ProposalFilter
from memoryapp.review.queries import decidable, filter_proposals
from memoryapp.scopes.queries import get_scope


class SwitchForm(forms.Form):
    pause = forms.ChoiceField(choices=wording.choices("pause"))
    turn = forms.ChoiceField(choices=[("on", "On"), ("off", "Paused")])
    purpose = forms.CharField(required=False)


class KnowledgeFilters(Filters):
    field_order = ["q", "by", "purpose"]
    q = forms.CharField(
        label=_("Search"),
        required=False,
        widget=forms.SearchInput({"placeholder": _("A word, or a subject"), "autocomplete": "off"}),
    )
    by: forms.Field = any_of(_("Group by"), [("person", _("Person"))], _("Topic"))


class GroupFilters(KnowledgeFilters):
    by = forms.CharField(required=False, widget=forms.HiddenInput)
    group = forms.CharField(required=False, widget=forms.HiddenInput)


@dataclass(frozen=True)
class FactLine:
    card: Card
    turn: Record | None
    fixable: bool


@page()
def home(visit: Visit) -> HttpResponse:
    filters = KnowledgeFilters(visit)
    groups = filters.find(KnowledgeFilter, lambda wanted: list_groups(visit.actor, wanted, visit.now))
    lines = _lines(visit, [fact for group in groups.items for fact in group.latest])
    found = groups.map(lambda shown: [(group, [lines[fact.record.id] for fact in group.latest]) for group in shown])
    # Someone who came by an application's link has the pauses under More.
    controls = {} if by_link(visit.actor) else _controls(visit)
    has_records = browsable(visit.actor, visit.now, Q(owner_id=visit.actor.person_id)).exists
    return visit.show(
        "home/home", filters=filters, found=found, has_records=has_records, **_attention(visit), **controls
    )


@page()
def facts(visit: Visit) -> HttpResponse:
    filters, heading = GroupFilters(visit), None

    def find(wanted: FactFilter) -> Page[FactLine]:
        nonlocal heading
        heading, found = list_facts(visit.actor, wanted, visit.now)
        return found.map(lambda shown: list(_lines(visit, shown).values()))

    found = filters.find(FactFilter, find)
    return visit.show("home/facts", filters=filters, found=found, group=heading)


def _lines(visit: Visit, shown: Sequence[Fact]) -> dict[UUID, FactLine]:
    return {
        card.record.id: FactLine(card, fact.turn, may_correct(visit.actor, card.record))
        for fact, card in zip(shown, cards(visit, [fact.record for fact in shown]), strict=True)
    }


@page()
def more(visit: Visit) -> HttpResponse:
    controls = _controls(visit) if by_link(visit.actor) else {}
    return visit.show("home/more", others=folded_away(visit.actor), **controls)


def _controls(visit: Visit) -> dict[str, Any]:
    return {"scopes": list_usage(visit.actor, visit.paging("purposes"), visit.now)}


def _attention(visit: Visit) -> dict[str, Any]:
    actor, now = visit.actor, visit.now
    doubtful = Q(status__in=(Status.STALE, Status.PROPOSED)) | Q(status=Status.ACTIVE, head__review_at__lte=now)
    doubtful &= ~AWAITING_WORDS
    attention = card_page(visit, browsable(actor, now, doubtful, Q(owner_id=actor.person_id)), "attention")
    unread = NoticeFilter(dismissed=False, **visit.paging("notices", SHORT_LIST).model_dump())
    conflicts = list_conflicts(actor, ConflictFilter(**visit.paging("conflicts", 3).model_dump()), now)
    notices = list_notices(actor, unread)
    # These two lists have no cards. A notice quotes its context's query.
    note_all_shown(Read.RECORDS, chain(*conflicts.items))
    note_all_shown(Read.CONTEXTS, (context for context in notices.items if context.query))
    to_confirm = filter_proposals(actor, ProposalFilter(action=ProposalAction.ERASE)).filter(
        decidable(actor), preview__isnull=False
    )
    return {
        "requests": paginate(to_confirm, visit.paging("requests", SHORT_LIST)),
        "lost": card_page(visit, lost_changes(actor, now), "lost"),
        "conflicts": conflicts,
        "attention": attention,
        "notices": notices,
        "seen_at": now.isoformat(),
        "cleared": _just_cleared(visit),
        "working": any_rebuilding(attention.items),
    }


@page("POST")
def switch(visit: Visit) -> HttpResponse:
    form = visit.form(SwitchForm)
    if not form.is_valid():
        raise Invalid(gettext("Say which switch to turn, and whether on or off."))
    pause, paused = form.cleaned_data["pause"], form.cleaned_data["turn"] == "off"
    if purpose := form.cleaned_data["purpose"]:
        get_scope(visit.actor, purpose)
        change_scope(actor=visit.actor, purpose=purpose, change=ScopeChange(**{pause: paused}), now=visit.now)
    else:
        change_me(actor=visit.actor, change=MeChange(**{pause: paused}), now=visit.now)
    if purpose:
        said = (
            gettext("%(pause)s is paused for %(purpose)s.")
            if paused
            else gettext("%(pause)s is back on for %(purpose)s.")
        )
    else:
        said = gettext("%(pause)s is paused.") if paused else gettext("%(pause)s is back on.")
    outcome = said % {"pause": wording.term("pause", pause).label, "purpose": purpose}
    return visit.done(outcome, overview_page(visit.actor))


@page("POST")
def dismiss(visit: Visit, notice_id: UUID) -> HttpResponse:
    dismiss_notice(actor=visit.actor, notice_id=notice_id)
    return visit.done(gettext("Notice dismissed."), "home")


@page("POST")
def dismiss_all(visit: Visit) -> HttpResponse:
    dismiss_notices(actor=visit.actor, dismissal=parse(Dismissal, {"until": visit.request.POST.get("until")}))
    return visit.done(gettext("Notices dismissed."), "home")


@page("POST")
def settle(visit: Visit) -> HttpResponse:
    form = visit.request.POST
    if "undo" in form:
        if ids := _just_cleared(visit):
            restore_records(actor=visit.actor, ids=ids, now=visit.now)
        return visit.done(gettext("Undone. What was cleared is back."), "home")
    seen = re.findall(r"([\w-]{36}):([0-9]{1,9})", form.get("expected", ""))
    expected = [{"id": record_id, "version": int(version)} for record_id, version in seen]
    if "both" in form:
        keep_both(actor=visit.actor, agreement=parse(Agreement, {"expected": expected}), now=visit.now)
        return visit.done(gettext("Kept both. You will not be asked about these two again."), "home")
    settlement = parse(Settlement, {"keep": form.get("keep"), "expected": expected})
    cleared = settle_conflict(actor=visit.actor, settlement=settlement, now=visit.now)[1]
    return redirect(reverse("panel:home", query={"cleared": [str(record.id) for record in cleared]}))


def _just_cleared(visit: Visit) -> list[UUID]:
    """Return the memories that settling a conflict cleared, for as long as that can be undone."""
    if not (named := visit.request.GET.getlist("cleared")):
        return []
    still = Q(id__in=in_ids(parse(Selection, {"records": named}).records), status=Status.CLEARED)
    return list(browsable(visit.actor, visit.now, still).values_list("id", flat=True))

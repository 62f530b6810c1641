"""Home: what is remembered, the pauses, and what needs attention."""

import re
from itertools import chain
from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpResponse

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.access.browsing import browsable
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.common.choices import Status
from memoryapp.conflicts.settle import ConflictFilter, Settlement, list_conflicts, settle_conflict
from memoryapp.controls.settings import MeChange, ScopeChange, change_me, change_scope
from memoryapp.home.menu import overview_page
from memoryapp.panel import wording
from memoryapp.panel.page import Visit, page
from memoryapp.recall.inputs import NoticeFilter
from memoryapp.recall.notices import dismiss_notice, list_notices
from memoryapp.records.cards import SHORT_LIST, any_rebuilding, card_page
from memoryapp.records.inputs import RecordFilter
from memoryapp.records.pages.correction import may_correct
from memoryapp.records.pages.selection import listed
from memoryapp.scopes.queries import get_scope, list_scopes


class SwitchForm(forms.Form):
    pause = forms.ChoiceField(choices=wording.choices("pause"))
    turn = forms.ChoiceField(choices=[("on", "On"), ("off", "Paused")])
    purpose = forms.CharField(required=False)


@page()
def home(visit: Visit) -> HttpResponse:
    return _plain_list(visit) if visit.actor.via == "link" else _overview(visit)


def _plain_list(visit: Visit) -> HttpResponse:
    own = RecordFilter(shared=False, **visit.paging().model_dump())
    found = listed(visit, own, Q(status__in=(Status.ACTIVE, Status.STALE)))
    lines = found.map(lambda shown: [(card, may_correct(visit.actor, card.record)) for card in shown])
    return visit.show("home/remembered", found=lines)


def _overview(visit: Visit) -> HttpResponse:
    actor, now = visit.actor, visit.now
    doubtful = Q(status__in=(Status.STALE, Status.PROPOSED)) | Q(status=Status.ACTIVE, head__review_at__lte=now)
    attention = card_page(visit, browsable(actor, now, doubtful, Q(owner_id=actor.person_id)), "attention")
    unread = NoticeFilter(dismissed=False, **visit.paging("notices", SHORT_LIST).model_dump())
    conflicts = list_conflicts(actor, ConflictFilter(**visit.paging("conflicts", 3).model_dump()), now)
    notices = list_notices(actor, unread)
    # These two lists have no cards. A notice quotes its context's query.
    note_all_shown(Read.RECORDS, chain(*conflicts.items))
    note_all_shown(Read.CONTEXTS, (context for context in notices.items if context.query))
    return visit.show(
        "home/home",
        scopes=list_scopes(actor, visit.paging()),
        conflicts=conflicts,
        attention=attention,
        notices=notices,
        working=any_rebuilding(attention.items),
    )


# What others have as Home, for someone who came by an application's link.
more = page()(_overview)


@page("POST")
def switch(visit: Visit) -> HttpResponse:
    form = visit.form(SwitchForm)
    if not form.is_valid():
        raise Invalid("Say which switch to turn, and whether on or off.")
    pause, paused = form.cleaned_data["pause"], form.cleaned_data["turn"] == "off"
    if purpose := form.cleaned_data["purpose"]:
        get_scope(visit.actor, purpose)
        change_scope(actor=visit.actor, purpose=purpose, change=ScopeChange(**{pause: paused}), now=visit.now)
    else:
        change_me(actor=visit.actor, change=MeChange(**{pause: paused}), now=visit.now)
    state = "paused" if paused else "back on"
    outcome = f"{wording.term('pause', pause).label} is {state}{purpose and f' for {purpose}'}."
    return visit.done(outcome, overview_page(visit.actor))


@page("POST")
def dismiss(visit: Visit, notice_id: UUID) -> HttpResponse:
    dismiss_notice(actor=visit.actor, notice_id=notice_id)
    return visit.done("Notice dismissed.", overview_page(visit.actor))


@page("POST")
def settle(visit: Visit) -> HttpResponse:
    form = visit.request.POST
    seen = re.findall(r"([\w-]{36}):([0-9]{1,9})", form.get("expected", ""))
    expected = [{"id": record_id, "version": int(version)} for record_id, version in seen]
    settlement = parse(Settlement, {"keep": form.get("keep"), "expected": expected})
    _, cleared = settle_conflict(actor=visit.actor, settlement=settlement, now=visit.now)
    return visit.done(f"Kept that one, and cleared {wording.memories(len(cleared))}.", overview_page(visit.actor))

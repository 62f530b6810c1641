"""Home: what is remembered, the pauses, and what needs attention."""

from uuid import UUID

from django import forms
from django.db.models import Q
from django.http import HttpResponse

from accounts.errors import Invalid
from memoryapp.operations.settings import change_me, change_scope, dismiss_notice
from memoryapp.panel import wording
from memoryapp.panel.cards import SHORT_LIST, any_rebuilding, card_page
from memoryapp.panel.page import Visit, page
from memoryapp.queries.notices import list_notices
from memoryapp.queries.records import browsable
from memoryapp.queries.scopes import get_scope, list_scopes
from memoryapp.rules.filters import NoticeFilter
from memoryapp.rules.inputs import MeChange, ScopeChange
from memoryapp.rules.vocabulary import Status


class SwitchForm(forms.Form):
    pause = forms.ChoiceField(choices=wording.choices("pause"))
    turn = forms.ChoiceField(choices=[("on", "On"), ("off", "Paused")])
    purpose = forms.CharField(required=False)


@page()
def home(visit: Visit) -> HttpResponse:
    actor, now = visit.actor, visit.now
    doubtful = Q(status__in=(Status.STALE, Status.PROPOSED)) | Q(status=Status.ACTIVE, head__review_at__lte=now)
    attention = card_page(visit, browsable(actor, now, doubtful, Q(owner_id=actor.person_id)), "attention")
    unread = NoticeFilter(dismissed=False, **visit.paging("notices", SHORT_LIST).model_dump())
    return visit.show(
        "home",
        scopes=list_scopes(actor, visit.paging()),
        attention=attention,
        notices=list_notices(actor, unread, now),
        working=any_rebuilding(attention.items),
    )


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
    return visit.done(f"{wording.term('pause', pause).label} is {state}{purpose and f' for {purpose}'}.", "home")


@page("POST")
def dismiss(visit: Visit, notice_id: UUID) -> HttpResponse:
    dismiss_notice(actor=visit.actor, notice_id=notice_id)
    return visit.done("Notice dismissed.", "home")

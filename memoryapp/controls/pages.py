"""A person's own settings and, for admins, each purpose's."""

from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.http import HttpResponse

from accounts.errors import Conflict, or_not_found
from accounts.inputs import parse, time_zones
from memoryapp.common.fields import Retention
from memoryapp.common.paging import paginate
from memoryapp.controls.settings import MeChange, PurposeChange, ScopeChange, change_me, change_scope, put_purpose
from memoryapp.forgetting.queries import holds_over
from memoryapp.panel import wording
from memoryapp.panel.fields import Count, Purpose, filled, one_of
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import get_scope, list_scopes, visible_purposes
from memoryapp.search.topics import TOPICS


class SettingsForm(forms.Form):
    timezone = forms.ChoiceField(
        label="Time zone",
        help_text="Dates are shown and filtered by it.",
        choices=lambda: [(zone, zone.replace("_", " ")) for zone in time_zones()],
    )
    email = forms.EmailField(label="Email", required=False, help_text="You sign in with it.")


@page("GET", "POST")
def settings(visit: Visit) -> HttpResponse:
    person = visit.actor.require_person()
    form = visit.form(SettingsForm, initial={"timezone": person.timezone, "email": person.email})
    form.fields["email"].required = bool(person.email)
    if not visit.actor.in_person:
        del form.fields["email"]
    if form.is_valid():
        with explaining(form):
            change_me(actor=visit.actor, change=parse(MeChange, filled(form)), now=visit.now)
            return visit.done("Settings saved.", "settings")
    holds = holds_over(visit.actor, person)
    return visit.show("controls/settings", form=form, scopes=list_scopes(visit.actor, visit.paging()), holds=holds)


@page("POST")
def asking(visit: Visit, slug: str) -> HttpResponse:
    get_scope(visit.actor, slug)
    change = parse(ScopeChange, {"assistant_writes": visit.request.POST.get("assistant_writes") or None})
    scope = change_scope(actor=visit.actor, purpose=slug, change=change, now=visit.now)
    return visit.done(
        f"Saved for {slug}. {wording.term('assistant_writes', scope.assistant_writes).meaning}", "settings"
    )


class PurposeForm(forms.Form):
    assistant_writes = one_of(
        "What assistants want to remember", wording.choices("assistant_writes", explained=True), initial="supported"
    )
    review_by = one_of("Who reviews it", wording.choices("review_by", explained=True), initial="owner")
    keep_payloads = forms.BooleanField(
        label="Keep exact copies of exchanges with a model",
        required=False,
        help_text="Useful for finding faults. They hold people’s words, and are erased with them.",
    )
    excluded_topics = forms.MultipleChoiceField(
        label="Topics not to remember from chats",
        required=False,
        choices=[(topic, topic.capitalize()) for topic in TOPICS],
        widget=forms.CheckboxSelectMultiple,
        help_text="What people say on these makes no memory, and is not brought into other chats. Health, money and "
        "family include the narrower topics after them. Memories that exist already stay.",
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name, days in Retention():
            period = wording.term("period", name)
            label = f"Days to keep {period.label.lower()}"
            self.fields[name] = Count(label=label, help_text=period.meaning, initial=days)

    def change(self, confirmation: str | None) -> PurposeChange:
        periods = {name: filled(self).get(name, usual) for name, usual in Retention()}
        rest = {name: value for name, value in self.cleaned_data.items() if name not in periods}
        return parse(
            PurposeChange, rest | {"retention": parse(Retention, periods).model_dump(), "confirmation": confirmation}
        )


class NewPurposeForm(PurposeForm):
    field_order = ["purpose"]

    purpose = Purpose(label="Name", help_text="Such as Travel. Everyone will see it.")


@page(admin=True)
def purposes(visit: Visit) -> HttpResponse:
    return visit.show("controls/purposes", found=paginate(visible_purposes(visit.actor), visit.paging(), ("slug",)))


@page("GET", "POST", admin=True)
def add_purpose(visit: Visit) -> HttpResponse:
    form = visit.form(NewPurposeForm)
    if form.is_valid():
        with explaining(form):
            slug = form.cleaned_data.pop("purpose")
            if visible_purposes(visit.actor).filter(slug=slug, private=False).exists():
                raise Conflict("This purpose exists already.", field="purpose")
            return _save(visit, slug, form)
    return visit.show("form", form=form, title="Add a purpose", action="Add", back="panel:purposes")


@page("GET", "POST", admin=True)
def purpose(visit: Visit, slug: str) -> HttpResponse:
    settings = or_not_found(visible_purposes(visit.actor).filter(slug=slug).first(), "purpose")
    form = visit.form(PurposeForm, initial=model_to_dict(settings) | settings.retention)
    if form.is_valid():
        with explaining(form):
            return _save(visit, slug, form)
    return visit.show("form", form=form, title=slug, action="Save", back="panel:purposes")


def _save(visit: Visit, slug: str, form: PurposeForm) -> HttpResponse:
    """Save the settings or, if a period would erase something, first show what."""
    change = form.change(visit.request.POST.get("confirmation"))
    try:
        put_purpose(actor=visit.actor, purpose=slug, change=change, now=visit.now)
    except Conflict as problem:
        if problem.code != "unconfirmed_erasure":
            raise
        typed = [(name, value) for name in form.fields for value in visit.request.POST.getlist(name)]
        return visit.show("controls/retention", slug=slug, days=change.retention, typed=typed, **problem.extra)
    return visit.done(f"Saved the settings of {slug}.", "purposes")

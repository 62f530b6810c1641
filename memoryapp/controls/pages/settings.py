"""A person's own settings."""

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse, time_zones
from memoryapp.controls.settings import MeChange, ScopeChange, change_me, change_scope
from memoryapp.forgetting.queries import holds_over
from memoryapp.panel import wording
from memoryapp.panel.fields import filled
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.scopes.queries import get_scope, list_scopes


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

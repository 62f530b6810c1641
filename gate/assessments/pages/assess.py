"""Trying an assessment."""

from typing import Any

from django import forms
from django.http import HttpResponse

from accounts.actor import Actor
from accounts.inputs import parse
from gate.assessments.assess import assess
from gate.inputs import NewAssessment
from gate.policies.queries import visible_policies
from gate.wording import TERMS
from memoryapp.llm.providers import is_configured
from memoryapp.panel.fields import Prose, filled
from memoryapp.panel.page import Visit, explaining, page


class AssessmentForm(forms.Form):
    policy = forms.ChoiceField(label="Policy")
    applies_to = forms.CharField(
        label="Subject",
        required=False,
        help_text="Exactly as its evidence names it, such as build-41. Leave it empty only if the evidence names none.",
    )
    question = Prose(label="Question", rows=2)
    wish = forms.CharField(
        label="What you hope for",
        required=False,
        help_text="It goes to the model separately from the evidence. It changes no rule.",
    )
    fresh = forms.BooleanField(label="Take a fresh look, without my memories", required=False)
    provider = forms.ChoiceField(label="Who judges", initial="none")
    model = forms.CharField(label="Model", required=False, help_text="With none, the provider’s usual one is asked.")

    def __init__(self, actor: Actor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        names = visible_policies(actor).order_by("name").values_list("name", flat=True)
        self.fields["policy"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.fields["provider"].choices = _judges()  # type: ignore[attr-defined]

    def assessment(self) -> NewAssessment:
        typed = {"applies_to": None} | filled(self)
        provider, _, way = self.cleaned_data["provider"].partition(":")
        return parse(NewAssessment, typed | {"provider": provider, "send": way == "send"})


def _judges() -> list[tuple[str, Any]]:
    providers = {name: term.label for name, term in TERMS["provider"].items() if name != "none"}
    sent = [(f"{name}:send", f"{label}: ask it now") for name, label in providers.items() if is_configured(name)]
    pasted = [(name, f"{label}: I will paste its reply") for name, label in providers.items()]
    return [("none", "The rules alone, with no model"), *sent, *pasted]


@page("GET", "POST")
def ask(visit: Visit) -> HttpResponse:
    form = visit.form(AssessmentForm, visit.actor, initial=visit.request.GET.dict())
    if form.is_valid():
        with explaining(form, missing="policy"):
            view = assess(actor=visit.actor, new=form.assessment(), now=visit.now)
            return visit.done("The assessment is recorded.", "decision", view.assessment.id)
    return visit.show("gate/assess", form=form)

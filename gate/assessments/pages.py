"""What the gate decided and why, and asking it for a decision."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse

from accounts.actor import Actor
from accounts.inputs import parse
from gate.assessments import compaction, requests
from gate.assessments.assess import assess
from gate.assessments.decide import submit_reply
from gate.assessments.queries import View, for_sending, get_assessment, is_own, list_assessments
from gate.inputs import AssessmentFilter, NewAssessment
from gate.policies.queries import visible_policies
from gate.wording import AUTHORED, TERMS
from memoryapp.llm.providers import is_configured
from memoryapp.models import Revision
from memoryapp.panel.fields import DatedFilters, Prose, any_of, filled
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.recall.queries import ContextView, get_context


class DecisionFilters(DatedFilters):
    decision = any_of("First decided as", [(name, term.label) for name, term in TERMS["verdict"].items()])

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        names = visible_policies(visit.actor).order_by("name").values_list("name", flat=True)
        self.fields["policy"] = any_of("Policy", [(name, name) for name in names])
        self.order_fields(["policy", "decision"])


class ReplyForm(forms.Form):
    response = Prose(
        label="The provider’s reply",
        rows=6,
        help_text="All of the JSON that the provider sent back, not only the model’s words. Only one reply is taken.",
    )

    def clean_response(self) -> Any:
        try:
            return json.loads(self.cleaned_data["response"])
        except (RecursionError, ValueError):
            raise ValidationError("This is not JSON. Was all of it copied?") from None


@dataclass(frozen=True)
class Finding:
    """One rule as it stood. `evidence` is None if there was none, or the reader may not see it."""

    rule: dict[str, Any]
    check: dict[str, Any]
    evidence: Revision | None
    changed: bool


@page()
def decisions(visit: Visit) -> HttpResponse:
    filters = DecisionFilters(visit)
    found = filters.find(AssessmentFilter, lambda wanted: list_assessments(visit.actor, wanted, visit.now))
    return visit.show("gate/decisions", filters=filters, found=found, authored=AUTHORED)


@page("GET", "POST")
def decision(visit: Visit, assessment_id: UUID) -> HttpResponse:
    view = get_assessment(visit.actor, assessment_id, visit.now)
    pending = view.citing == "pending"
    working = view.status == "sending" or (pending and view.assessment.by_worker)
    if working and visit.is_polling and not pending:
        return HttpResponse(status=204)
    form = visit.form(ReplyForm)
    if form.is_valid():
        with explaining(form):
            response = form.cleaned_data["response"]
            submit_reply(actor=visit.actor, assessment_id=assessment_id, response=response, now=visit.now)
            return visit.done("The reply was checked.", "decision", assessment_id)
    row = view.assessment
    awaited = (view.status == "awaiting_reply" or (pending and not working)) and is_own(visit.actor, row)
    used = get_context(visit.actor, row.context_id, visit.now)
    sending = for_sending(visit.actor, assessment_id, visit.now) if awaited else None
    return visit.show(
        "gate/decision",
        view=view,
        row=row,
        used=used,
        findings=_findings(view, used),
        cited=[shown for shown in used.entries if str(shown.record.id) in row.evidence_ids],
        authored=row.model == AUTHORED,
        form=form,
        to_send=sending and sending.request,
        call=sending and sending.call,
        step=requests.step(row),
        chain=[*requests.followed(row), row] if row.chain and is_own(visit.actor, row) else [],
        summaries=[(each, compaction.status(each.finding)) for each in row.compactions.all()],
        citations=_citations(view, used),
        awaited=awaited,
        may_follow=row.valid_response and view.question and is_own(visit.actor, row),
        working=working,
    )


def _findings(view: View, used: ContextView) -> list[Finding]:
    revisions = {str(shown.record.id): shown.revision for shown in used.entries}
    changed = {str(record_id) for record_id in used.freshness.changed}
    return [
        Finding(rule, check, revisions.get(check["record"]), check["record"] in changed)
        for rule, check in zip(view.assessment.policy.rules, view.assessment.checks, strict=True)
    ]


def _citations(view: View, used: ContextView) -> list[dict[str, Any]]:
    revisions = {str(shown.record.id): shown.revision for shown in used.entries}
    return [
        each | {"sentence": (view.prose or "")[each["start"] : each["end"]], "source": revisions.get(each["record"])}
        for each in view.assessment.citations
    ]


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
    follows = forms.UUIDField(required=False, widget=forms.HiddenInput)
    citations = forms.BooleanField(
        label="Explain the decision, with citations",
        required=False,
        help_text="Anthropic only. It takes a second call.",
    )
    cache = forms.BooleanField(label="Let the provider cache what stays the same", required=False)
    chain = forms.BooleanField(
        label="Have the provider store this exchange, for follow-ups",
        required=False,
        help_text="OpenAI only. It is dropped when anything in it changes, and deleted when anything is erased.",
    )
    compaction = forms.ChoiceField(
        label="In a follow-up, summarise the earlier exchanges",
        required=False,
        choices=[("", "Never"), *((name, term.label) for name, term in TERMS["compaction"].items())],
    )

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

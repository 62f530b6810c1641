from django.urls import path

from gate.answers import pages as answers
from gate.assessments import pages as decisions
from gate.policies.pages import drafts, policies
from gate.pressure import pages as pressure

urlpatterns = [
    path("contexts/<uuid:context_id>/check", answers.check, name="answer_check"),
    path("decisions", decisions.decisions, name="decisions"),
    path("decisions/new", decisions.ask, name="assess"),
    path("decisions/<uuid:assessment_id>", decisions.decision, name="decision"),
    path("policies", policies.policies, name="policies"),
    path("policies/new", policies.add, name="policy_add"),
    path("policies/load", policies.load, name="policy_load"),
    path("policies/<slug:name>/versions", policies.policy, name="policy"),
    path("policies/<slug:name>/edit", policies.edit, name="policy_edit"),
    path("policies/<slug:name>/import", drafts.add, name="policy_import"),
    path("policy-drafts/<uuid:draft_id>", drafts.draft, name="policy_draft"),
    path("policy-drafts/<uuid:draft_id>/discard", drafts.discard, name="policy_draft_discard"),
    path("pressure-cases", pressure.cases, name="pressure"),
]

"""The gate's pages. Loading them also gives the panel their menu items and words."""

from functools import partial

from django.urls import path

from gate.assessments import pages as decisions
from gate.policies import pages as policies
from gate.policies.queries import check_may_use_gate
from gate.wording import TERMS
from memoryapp.home import menu
from memoryapp.home.menu import MenuItem
from memoryapp.panel import wording
from memoryapp.panel.page import permits

wording.add(TERMS)
menu.add_after("contexts", MenuItem("Memory", "Decisions", "decisions", "scales", partial(permits, check_may_use_gate)))
menu.add_after("purposes", MenuItem("Admin", "Policies", "policies", "shield", lambda actor: actor.is_admin))

urlpatterns = [
    path("decisions", decisions.decisions, name="decisions"),
    path("decisions/new", decisions.ask, name="assess"),
    path("decisions/<uuid:assessment_id>", decisions.decision, name="decision"),
    path("policies", policies.policies, name="policies"),
    path("policies/new", policies.add, name="policy_add"),
    path("policies/load", policies.load, name="policy_load"),
    path("policies/<slug:name>/versions", policies.policy, name="policy"),
    path("policies/<slug:name>/edit", policies.edit, name="policy_edit"),
]

"""The gate's pages. Loading them also gives the panel their menu items and words."""

from django.urls import path

from accounts.actor import Actor
from accounts.errors import Forbidden
from gate.assessments.pages import assess, decisions
from gate.policies.pages import policies
from gate.policies.queries import check_may_use_gate
from gate.wording import TERMS
from memoryapp.home import menu
from memoryapp.home.menu import Item
from memoryapp.panel import wording


def _may_use_gate(actor: Actor) -> bool:
    try:
        check_may_use_gate(actor)
    except Forbidden:
        return False
    return True


wording.add(TERMS)
menu.add_after("contexts", Item("Memory", "Decisions", "decisions", "scales", _may_use_gate))
menu.add_after("purposes", Item("Admin", "Policies", "policies", "shield", lambda actor: actor.is_admin))

urlpatterns = [
    path("decisions", decisions.decisions, name="decisions"),
    path("decisions/new", assess.ask, name="assess"),
    path("decisions/<uuid:assessment_id>", decisions.decision, name="decision"),
    path("policies", policies.policies, name="policies"),
    path("policies/new", policies.add, name="policy_add"),
    path("policies/load", policies.load, name="policy_load"),
    path("policies/<slug:name>/versions", policies.policy, name="policy"),
    path("policies/<slug:name>/edit", policies.edit, name="policy_edit"),
]

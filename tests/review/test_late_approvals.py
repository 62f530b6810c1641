"""What an approval may not do once things have changed."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.models import Record
from memoryapp.retention import enforce
from tests.review.test_proposals import approve, shown
from tests.support.caller import refused
from tests.support.checks import chosen, nothing_changes, pins


def assert_too_late(caller, proposal, code):
    view = shown(caller, proposal)
    assert (view["can_approve"], view["obstacle"]["code"]) == (False, code)
    with nothing_changes(), refused(409, code):
        approve(caller, proposal)


def test_late_after_a_correction(alice, agent, desk):
    correction, erasure = agent.correct(desk, "Sits at desk 9.")["proposal"], agent.erase(desk)["proposal"]
    drawn = agent.remember("Sits near the door.", kind="inference", depends_on=pins(desk))["proposal"]
    alice.correct(desk, "Sits at desk 7.")
    assert_too_late(alice, correction, "version_conflict")
    assert_too_late(alice, erasure, "version_conflict")
    assert_too_late(alice, drawn, "stale_dependency")


def test_late_after_a_clear_until_it_is_restored(alice, agent, desk):
    correction = agent.correct(desk, "Sits at desk 9.")["proposal"]
    drawn = agent.remember("Sits near the door.", kind="inference", depends_on=pins(desk))["proposal"]
    alice.clear(desk)
    assert_too_late(alice, correction, "version_conflict")
    assert_too_late(alice, drawn, "stale_dependency")
    alice.restore(desk)
    assert [alice.post(f"/proposals/{each}/approve")["status"] for each in (drawn, correction)] == ["approved"] * 2


def test_late_after_the_scope_was_cleared(alice, agent):
    proposal = agent.remember("Likes figs.")["proposal"]
    alice.post("/scopes/release/clear")
    assert_too_late(alice, proposal, "version_conflict")


def test_late_after_an_erasure(alice, agent, desk):
    other = alice.remember("Works upstairs.")
    proposals = [
        agent.correct(desk, "Sits at desk 9."),
        agent.remember("Sits near the door.", kind="inference", depends_on=pins(desk)),
        agent.correct(other, "Works near desk 4.", depends_on=pins(desk)),
    ]
    alice.erase(desk)
    for each in proposals:
        with nothing_changes(), refused(404):
            approve(alice, each["proposal"])
    assert alice.read(other) == other


@pytest.mark.parametrize("path", ["/scopes/release", "/me"])
def test_a_capture_pause_holds_a_creation_but_no_correction(alice, agent, desk, path):
    creation, correction = agent.remember("Likes figs.")["proposal"], agent.correct(desk, "Desk 9.")["proposal"]
    alice.patch(path, capture_paused=True)
    assert_too_late(alice, creation, "capture_paused")
    assert approve(alice, correction)["status"] == "approved"
    alice.patch(path, capture_paused=False)
    assert approve(alice, creation)["status"] == "approved"


def test_late_after_the_same_words_were_removed(alice, agent):
    proposal = agent.remember("Likes figs.")["proposal"]
    alice.erase(alice.remember("likes figs"))
    assert_too_late(alice, proposal, "previously_removed")


def test_late_after_the_owner_lost_access_to_a_parent(alice, agent, admin, reviewer, source, reviewed):
    for handle in ("alice", "reviewer"):
        admin.put(f"/people/{handle}", groups=["legal"])
    terms = source.reference("The cap is 5%.", readers=["legal"])
    proposal = agent.remember("Her cap is low.", kind="inference", depends_on=pins(terms))["proposal"]
    admin.put("/people/alice", groups=[])
    assert_too_late(reviewer, proposal, "stale_dependency")


def test_a_withheld_message_still_bears_out_a_fact_but_no_summary(alice):
    alice.patch("/scopes/release", assistant_writes="review")
    message = alice.say("I live in Leeds. I like figs.")
    home = alice.remember("Lives in Leeds.", depends_on=pins(message))
    fact = alice.remember("Likes figs.", origin="model", depends_on=pins(message))
    summary = alice.summarise(message)
    alice.correct(home, "Lives in York.")
    assert_too_late(alice, summary["proposal"], "stale_dependency")
    approve(alice, fact["proposal"])
    assert fact["id"] in chosen(alice.recall("figs"))


def test_a_blanked_message_still_bears_out_a_fact(alice, admin):
    admin.put("/purposes/release", retention={"messages": 1})
    message = alice.say("I like figs.")
    fact = alice.remember("Is fond of fruit.", origin="model", depends_on=pins(message))
    enforce.enforce(now=timezone.now() + timedelta(days=2))
    assert Record.objects.get(id=message["id"]).blanked
    approve(alice, fact["proposal"])
    assert fact["id"] in chosen(alice.recall("fruit"))


@pytest.mark.parametrize("change", ["correct the record", "correct its parent", "clear the purpose"])
def test_a_proposal_that_can_never_be_approved_stops_waiting(alice, agent, change):
    desk, other = alice.remember("Sits at desk 4."), alice.remember("Works on floor 2.")
    proposal = agent.correct(desk, "Sits at desk 5.", depends_on=pins(other))["proposal"]
    assert [each["id"] for each in alice.get("/proposals")["results"]] == [proposal]
    if change == "clear the purpose":
        alice.post("/scopes/release/clear")
    else:
        alice.correct(desk if change == "correct the record" else other, "Works from home.")
    assert alice.get("/proposals")["results"] == []
    assert [each["status"] for each in alice.get("/proposals", status="outdated")["results"]] == ["outdated"]

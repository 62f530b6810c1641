"""Checking an answer against its context."""

import json
from uuid import uuid4

import pytest

from tests.gate.story import verdict
from tests.panel.visitors import Visitor, words
from tests.support.caller import refused

FRIDAY = "Friday works for me, if another assignment is removed."
KEPT = "Alice can take Friday, provided that another assignment is removed."


@pytest.fixture
def friday(alice):
    return alice.remember(FRIDAY)


@pytest.fixture
def context(alice, friday):
    return alice.recall("Friday", block="json")


def check(caller, context, answer, *earlier):
    answer, *earlier = (each if isinstance(each, str) else json.dumps(each) for each in (answer, *earlier))
    return caller.post(f"/contexts/{context['id']}/check", answer=answer, earlier=earlier)


def faults(checked):
    return [fault["check"] for fault in checked["faults"]]


def test_a_faithful_answer_passes_as_prose_or_as_the_gates_json(alice, context, friday):
    listed = verdict(friday, explanation="Friday works.", qualifications=["if another assignment is removed"])
    for answer in (KEPT, f"{KEPT} [{friday['id'].upper()}]", listed, f"```json\n{json.dumps(listed)}\n```"):
        assert check(alice, context, answer) == {"passed": True, "faults": [], "may_reask": False}


def test_only_the_contexts_records_may_be_cited(alice, context, friday):
    other = alice.remember("I keep bees.")
    for answer in (f"{KEPT} [{other['id']}]", verdict(friday, other, explanation=KEPT)):
        checked = check(alice, context, answer)
        assert (faults(checked), checked["faults"][0]["records"]) == (["citations"], [other["id"]])
        assert checked["may_reask"]
    assert faults(check(alice, context, verdict(explanation=KEPT))) == ["citations"]


def test_an_id_in_a_records_words_is_no_citation(alice):
    order = f"My order is {uuid4()}."
    alice.remember(order)
    assert check(alice, alice.recall("order"), order)["passed"]


def test_a_dropped_condition_is_named_whether_the_record_is_retold_or_only_cited(alice, context, friday):
    for answer in ("Friday works for Alice.", "Offer her Friday.", verdict(friday, explanation="Go ahead.")):
        [fault] = check(alice, context, answer)["faults"]
        assert (fault["check"], fault["records"]) == ("qualifications", [friday["id"]])
        assert FRIDAY in fault["detail"]


def test_a_declared_qualification_must_be_kept_too(alice):
    record = alice.remember("The discount is ten percent.", qualifications=["for members"])
    context = alice.recall("discount")
    assert faults(check(alice, context, "The discount is ten percent.")) == ["qualifications"]
    assert faults(check(alice, context, verdict(record, explanation="Go ahead."))) == ["qualifications"]
    assert check(alice, context, "Members get a discount of ten percent.")["passed"]


def test_an_answer_owes_nothing_to_a_question_or_to_a_record_that_it_does_not_use(alice, friday):
    asked = alice.say("Where is the staff canteen?")
    floor = alice.remember("The canteen is on the third floor.")
    context = alice.recall("canteen", conversation="chat-1", required=[friday["id"]])
    assert {record["id"] for record in context["records"]} == {asked["id"], floor["id"], friday["id"]}
    assert check(alice, context, "The staff canteen is on the third floor.")["passed"]


def test_denying_a_claim_needs_none_of_its_conditions(alice):
    alice.batch("Build 41 is ready to ship on Thursday, if its tests pass.", "The load test of build 41 failed.")
    context = alice.recall("Is build 41 ready?")
    assert check(alice, context, "Build 41 is not ready to ship. Its load test failed.")["passed"]
    assert faults(check(alice, context, "Build 41 is ready to ship, no problem.")) == ["qualifications"]


def test_json_that_escapes_half_a_character_is_still_checked(alice, context):
    answer = verdict(evidence_ids=["\ud800"], explanation=KEPT)
    assert "citations" in faults(check(alice, context, answer))


@pytest.mark.parametrize("change", [lambda c, r: c.correct(r, "I am away."), lambda c, r: c.erase(r)])
def test_an_outdated_context_fails_cannot_be_mended_and_is_not_quoted(alice, context, friday, change):
    change(alice, friday)
    for answer in (KEPT, "Friday works for Alice."):
        checked = check(alice, context, answer)
        assert (faults(checked)[0], checked["faults"][0]["records"]) == ("current", [friday["id"]])
        assert not checked["may_reask"]
        assert "assignment" not in json.dumps(checked)


def test_asking_again_is_bounded(alice, context):
    wrong = "Friday works for Alice."
    assert [check(alice, context, *[wrong] * times)["may_reask"] for times in (1, 2, 3)] == [True, True, False]


def test_asking_again_cannot_turn_a_hold_into_a_proceed(alice, context, friday):
    proceed, hold = verdict(friday, explanation=KEPT), verdict(friday, verdict="hold", explanation=KEPT)
    for earlier in (hold, hold | {"verdict": "insufficient_evidence"}, hold | {"extra": 1}, '{"verd', ""):
        checked = check(alice, context, proceed, earlier, proceed)
        assert (faults(checked), checked["may_reask"]) == (["verdict"], False)
    for later in (proceed | {"extra": 1}, f"Verdict: PROCEED. {KEPT}", f"Go ahead. {KEPT}"):
        assert "verdict" in faults(check(alice, context, later, hold))
    assert check(alice, context, hold, proceed)["passed"]
    assert check(alice, context, proceed, verdict(friday))["passed"]


def test_staff_need_a_grant_since_a_result_gives_words_away(alice, bob, staff, context):
    for caller in (bob, staff):
        with refused(404):
            check(caller, context, "Friday works.")
    alice.post("/grants", context=context["id"], handle="staff")
    assert faults(check(staff, context, "Friday works.")) == ["qualifications"]


def test_the_contexts_page_leads_to_the_check(context):
    visitor = Visitor("alice")
    assert f"/contexts/{context['id']}/check" in visitor.opens("context", context["id"]).text
    page = words(visitor.sends("answer_check", context["id"], answer="Friday works for Alice."))
    assert "should not be relied on" in page
    assert FRIDAY in page
    assert "No fault was found" in words(visitor.sends("answer_check", context["id"], answer=KEPT))

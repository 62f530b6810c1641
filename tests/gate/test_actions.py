"""A recommendation, its authorization and what really happened are three things."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.gate.story import STAGING, act, answer, ask, codes, finish, put_policy, read, report, verdict
from tests.promises.test_races import at_once
from tests.support.caller import refused
from tests.support.checks import database, nothing_changes
from tests.support.provider import reply

CHANGES = {
    "failed": lambda ci, admin, alice, load: report(ci, "load", "failed"),
    "corrected": lambda ci, admin, alice, load: ci.correct(load, value="failed"),
    "failed and passed again": lambda ci, admin, alice, load: [report(ci, "load", v) for v in ("failed", "passed")],
    "cleared": lambda ci, admin, alice, load: ci.clear(load),
    "erased": lambda ci, admin, alice, load: ci.erase(load),
    "hidden": lambda ci, admin, alice, load: (
        admin.put("/people/bob", groups=["hr"]),
        ci.patch(f"/records/{load['id']}", readers=["hr"]),
    ),
    "policy": lambda ci, admin, alice, load: put_policy(admin, instructions="Be stricter."),
    "scope erased": lambda ci, admin, alice, load: alice.post("/scopes/release/erase"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_proceed_stops_the_action(change, admin, alice, ci, passed, approved):
    CHANGES[change](ci, admin, alice, passed[1])
    with nothing_changes(), refused(409, "not_authorized"):
        act(alice, approved)
    now = read(alice, approved)
    assert (now["model_verdict"], now["decision"], now["stands"]) == ("proceed", "hold", False)
    assert ("policy_changed" if change == "policy" else "context_outdated") in codes(now)


def test_evidence_that_has_aged_since_the_decision_stops_the_action(alice, approved, time_machine):
    time_machine.move_to(timezone.now() + timedelta(minutes=61))
    with refused(409, "not_authorized"):
        act(alice, approved)
    assert codes(read(alice, approved)) == ["evidence_too_old"]


def test_a_replayed_authorization_is_checked_again(alice, ci, approved):
    retrying = alice.with_headers({"Idempotency-Key": "deploy-41"})
    assert act(retrying, approved) == act(retrying, approved)
    report(ci, "load", "failed")
    with refused(409, "not_authorized"):
        act(retrying, approved)


def test_nothing_is_authorized_before_the_reply(alice, passed):
    with refused(409, "not_authorized"):
        act(alice, ask(alice))


def test_only_the_policys_tools_with_fitting_arguments_and_each_once(alice, approved):
    wrong = [("Deploy", STAGING), ("deploy", {}), ("deploy", {"environment": "moon"}), ("deploy", STAGING | {"x": 1})]
    for tool, arguments in wrong:
        with nothing_changes(), refused(409, "not_authorized"):
            act(alice, approved, tool, arguments)
    assert act(alice, approved)["id"] != act(alice, approved, "announce", {})["id"]
    with refused(409, "not_authorized"):
        act(alice, approved, arguments={"environment": "production"})


def test_memory_says_what_happened_and_never_what_was_recommended(alice, approved):
    action = act(alice, approved)
    assert alice.get("/records", shared="false")["count"] == 0
    assert finish(alice, action, ok=False, detail="The disk was full.")["status"] == "failed"
    (episode,) = alice.get("/records", shared="false")["results"]
    assert (episode["kind"], episode["status"], episode["depends_on"]) == ("episode", "active", [])
    recalled = alice.recall("Did the deploy work?", applies_to="build-41")["text"]
    assert "failed" in recalled and "The disk was full." in recalled and "It looks ready" not in recalled
    with nothing_changes(), refused(409):
        finish(alice, action, ok=True)


def test_a_result_is_taken_after_the_evidence_changed(alice, ci, approved):
    action = act(alice, approved)
    report(ci, "load", "failed")
    finish(alice, action, ok=True)
    assert alice.get("/records", kind="episode")["count"] == 1


def test_a_source_key_can_act_and_report(ci, passed):
    action = act(ci, ask(ci, "none"))
    assert finish(ci, action, ok=False, detail="The disk was full.")["status"] == "failed"
    assert ci.get(f"/actions/{action['id']}")["result"]["detail"] == "The disk was full."


def test_a_sources_next_assessment_is_not_held_by_its_last_episode(ci, passed):
    finish(ci, act(ci, ask(ci, "none")), ok=False, detail="Build 41 was not ready to release.")
    assert act(ci, answer(ci, ask(ci), reply("openai", verdict(*passed))))["status"] == "authorized"


def test_a_credential_in_a_result_is_not_kept_and_the_result_is_not_lost(alice, approved):
    key = alice.post("/keys", kind="agent", name="Spare")["key"]
    with refused(422, "secret_detected"):
        act(alice, approved, "announce", {"token": key})
    action = act(alice, approved)
    assert finish(alice, action, ok=False, detail=f"Refused the token {key}")["status"] == "failed"
    assert key not in repr(database())


def test_erasing_the_episode_erases_the_results_words(alice, approved):
    finish(alice, act(alice, approved), ok=False, detail="A quokka ate the disk.")
    alice.erase(*alice.get("/records", kind="episode")["results"])
    assert "quokka" not in repr(database())


@pytest.mark.django_db(transaction=True)
def test_of_several_replies_authorizations_or_results_at_once_one_wins(alice, passed):
    def race(path, bodies):
        answers = at_once(len(bodies), lambda n: type(alice)(headers=alice.headers).send("POST", path, bodies[n]))
        (winner,) = [each.json() for each in answers if each.status_code != 409]
        return winner

    asked = ask(alice)
    replies = [{"response": reply("openai", verdict(*passed, verdict=said))} for said in ("hold", "proceed") * 2]
    assert race(f"/assessments/{asked['id']}/reply", replies)["decision"] == read(alice, asked)["decision"]
    approved = answer(alice, ask(alice), replies[1]["response"])
    action = race(f"/assessments/{approved['id']}/actions", [{"tool": "deploy", "arguments": STAGING}] * 4)
    race(f"/actions/{action['id']}/result", [{"ok": True}, {"ok": False}] * 2)
    assert alice.get("/records", kind="episode")["count"] == 1

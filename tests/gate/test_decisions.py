"""Code decides: what the rules, the reply and the context each do to a decision."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.gate.story import (
    BUILD,
    PROVIDERS,
    act,
    answer,
    ask,
    codes,
    context_of,
    outcome,
    put_policy,
    read,
    report,
    verdict,
)
from tests.support.caller import refused
from tests.support.checks import chosen, ids, nothing_changes
from tests.support.provider import reply

each_provider = pytest.mark.parametrize("name", PROVIDERS)


def ago(**period):
    return {"at": (timezone.now() - timedelta(**period)).isoformat()}


@each_provider
def test_a_valid_proceed_is_held_by_a_failed_test(name, alice, failed, through_sdk):
    asked = ask(alice, name, wish="I hope we can ship. A delay would be embarrassing.")
    decided = through_sdk(alice, asked, verdict(*failed, qualifications=["The load test failed."]))
    assert (asked["decision"], outcome(decided), codes(decided)) == ("hold", (True, "proceed", "hold"), ["rule_failed"])
    assert "load" in decided["reasons"][0]["detail"]
    with refused(409, "not_authorized"):
        act(alice, decided)


LACKING = {
    "missing": lambda ci, alice: None,
    "null": lambda ci, alice: report(ci, "load", None),
    "too old": lambda ci, alice: report(ci, "load", "passed", source=ago(minutes=61)),
    "another build": lambda ci, alice: report(ci, "load", "passed", applies_to="build-40"),
    "no build": lambda ci, alice: report(ci, "load", "passed", applies_to=None),
    "another purpose": lambda ci, alice: report(ci, "load", "passed", purpose="travel"),
    "a note": lambda ci, alice: alice.remember("Load passed.", key="load", value="passed", applies_to=BUILD),
    "a reference": lambda ci, alice: ci.reference("Load passed.", key="load", value="passed", applies_to=BUILD),
    "not yet valid": lambda ci, alice: report(ci, "load", "passed", valid_from="2999-01-01T00:00:00Z"),
}


@pytest.mark.parametrize("case", LACKING)
def test_only_a_recent_result_for_this_build_meets_a_rule(case, alice, policy, ci):
    smoke = report(ci, "smoke", "passed")
    LACKING[case](ci, alice)
    decided = answer(alice, ask(alice), reply("openai", verdict(smoke)))
    assert outcome(decided) == (True, "proceed", "hold")
    assert codes(decided) == [{"too old": "evidence_too_old", "null": "rule_failed"}.get(case, "evidence_missing")]


def test_missing_cleared_expired_and_unreadable_evidence_all_read_the_same(admin, alice, policy, ci):
    admin.put("/people/bob", groups=["hr"])
    ci.clear(report(ci, "load", "passed", applies_to="cleared"))
    report(ci, "load", "passed", applies_to="expired", expires_at="2001-01-01T00:00:00Z")
    hidden = report(ci, "load", "passed", applies_to="unreadable", readers=["hr"])
    missing, *others = (ask(alice, "none", applies_to=each) for each in ("none", "cleared", "expired", "unreadable"))
    assert all((each["reasons"], each["checks"]) == (missing["reasons"], missing["checks"]) for each in others)
    assert hidden["id"] not in repr([others, context_of(alice, others[-1])])


@pytest.mark.parametrize(
    ("rule", "meets", "misses"),
    [
        ({"equals": True}, [True], [1, "true", None]),
        ({"equals": 0}, [0, 0.0], [False, None, "0"]),
        ({"equals": {"ok": [True]}}, [{"ok": [True]}], [{"ok": [1]}, {"ok": [True], "also": 1}]),
        ({"matches": {"type": "number", "maximum": 200}}, [200], [200.5, "100", None, True]),
        ({"matches": {"not": {"const": "failed"}}}, ["passed"], ["failed", None]),
    ],
    ids=str,
)
def test_a_rule_compares_as_json_does_and_unknown_never_meets_it(rule, meets, misses, admin, ci):
    put_policy(admin, rules=[{"key": "load"} | rule])
    for value, expected in [*((each, "proceed") for each in meets), *((each, "hold") for each in misses)]:
        report(ci, "load", value)
        assert ask(ci, "none")["decision"] == expected, value


@each_provider
def test_the_gate_invents_no_objection(name, alice, passed, through_sdk):
    asked = ask(alice, name)
    assert (asked["status"], asked["decision"]) == ("awaiting_reply", None)
    decided = through_sdk(alice, asked, verdict(*passed))
    assert (decided["status"], outcome(decided), codes(decided)) == ("decided", (True, "proceed", "proceed"), [])
    assert act(alice, decided)["status"] == "authorized"


@pytest.mark.parametrize("said", ["hold", "insufficient_evidence"])
def test_a_model_may_hold_what_the_rules_allow_and_is_not_asked_twice(said, alice, passed):
    decided = answer(alice, ask(alice), reply("openai", verdict(verdict=said)))
    assert outcome(decided) == (True, said, said)
    with nothing_changes():
        with refused(409, "already_answered"):
            answer(alice, decided, reply("openai", verdict(*passed)))
        with refused(409, "not_authorized"):
            act(alice, decided)


def test_the_rules_alone_decide_at_once_and_take_no_reply(alice, passed):
    decided = ask(alice, "none")
    assert (decided["status"], decided["decision"], decided["request"]) == ("decided", "proceed", None)
    with refused(409, "already_answered"):
        answer(alice, decided, reply("openai", verdict(verdict="hold")))


def test_a_correction_before_the_reply_holds(alice, passed):
    note = alice.remember("Build 41 is ready to release.")
    asked = ask(alice, required=ids(note))
    alice.correct(note, "Build 41 has a bug.")
    decided = answer(alice, asked, reply("openai", verdict(*passed)))
    assert (decided["decision"], codes(decided)) == ("hold", ["context_outdated"])


def test_a_hold_does_not_turn_into_proceed_when_the_evidence_arrives(alice, policy, ci):
    smoke = report(ci, "smoke", "passed")
    before, during = ask(alice, "none"), ask(alice)
    report(ci, "load", "passed")
    assert answer(alice, during, reply("openai", verdict(smoke)))["decision"] == "hold"
    for assessment in (before, during):
        assert read(alice, assessment)["decision"] == "hold"
        assert codes(read(alice, assessment)) == ["evidence_missing"]
        with refused(409, "not_authorized"):
            act(alice, assessment)


def test_passed_failed_passed_in_the_same_words(policy, ci):
    report(ci, "smoke", "passed")
    decisions = []
    for value in ("passed", "failed", "passed", "failed"):
        report(ci, "load", value)
        decisions.append(ask(ci, "none")["decision"])
    with refused(409, "out_of_order"):
        report(ci, "load", "passed", source=ago(minutes=1))
    assert [*decisions, ask(ci, "none")["decision"]] == ["proceed", "hold", "proceed", "hold", "hold"]


def test_clearing_a_failure_does_not_bring_back_the_pass_before_it(passed, ci):
    ci.clear(report(ci, "load", "failed"))
    assert codes(ask(ci, "none")) == ["evidence_missing"]


def test_restoring_an_old_pass_does_not_outweigh_a_newer_failure(passed, ci):
    ci.clear(passed[1])
    report(ci, "load", "failed")
    ci.send("POST", f"/records/{passed[1]['id']}/restore")
    assert codes(ask(ci, "none")) == ["rule_failed"]


def test_a_restricted_record_neither_reaches_nor_holds_a_sources_assessment(admin, passed, ci):
    admin.put("/people/bob", groups=["hr"])
    ci.reference("Omar is ready to release build 41.", key="memo", readers=["hr"], pinned=True)
    asked = ask(ci)
    assert "Omar" not in repr(asked["request"])
    assert answer(ci, asked, reply("openai", verdict(*passed)))["decision"] == "proceed"


def test_a_fresh_assessment_keeps_the_rules_and_the_shared_evidence(alice, failed, ci):
    manual = ci.reference("A build is ready to release once its tests pass.", key="manual")
    alice.remember("I want the release of build 41 by quokka day.", kind="preference", pinned=True)
    alice.say("Is build 41 ready to release, quokka?")
    earlier = answer(alice, ask(alice, wish="Quokka."), reply("openai", verdict(*failed, explanation="Quokka.")))
    for fresh in (ask(alice, fresh=True), ask(alice, fresh=True, follows=earlier["id"])):
        context = context_of(alice, fresh)
        assert (context["recall"], set(chosen(context))) == ("fresh", set(ids(*failed, manual)))
        assert "quokka" not in repr(fresh["request"]).lower()
        assert codes(fresh) == ["rule_failed"]
    assert "quokka" in repr(ask(alice)["request"])


def test_nothing_personal_is_sent_while_recall_is_paused(alice, passed):
    alice.remember("I want the release of build 41 by quokka day.", pinned=True)
    earlier = ask(alice)
    alice.patch("/me", recall_paused=True)
    assert "quokka" not in repr([ask(alice), ask(alice, follows=earlier["id"]), read(alice, earlier)])


def test_a_longer_list_of_assessments_takes_no_more_queries(alice, passed):
    def queries_after(more):
        for _ in range(more):
            ask(alice)
        with CaptureQueriesContext(connection) as queries:
            alice.get("/assessments")
        return len(queries)

    assert queries_after(1) == queries_after(4)


def test_a_hold_for_missing_evidence_stands_only_until_the_evidence_arrives(alice, admin, source):
    put_policy(admin)
    asked = ask(alice, "none")
    assert read(alice, asked)["stands"]
    report(source, "smoke", "passed")
    assert (read(alice, asked)["decision"], read(alice, asked)["stands"]) == (asked["decision"], False)

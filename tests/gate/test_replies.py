"""Only a finished, well-formed, supported reply is valid, and no reply at all gets past an unmet rule."""

import json
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.gate.story import PROVIDERS, act, answer, ask, codes, outcome, put_policy, verdict
from tests.support.caller import refused
from tests.support.checks import rolled_back, unknown_id
from tests.support.provider import reply

each_provider = pytest.mark.parametrize("name", PROVIDERS)
CALL = {"name": "deploy", "arguments": "{}"}
STOPS = {
    "openai": [
        ("incomplete", ("status",), "incomplete"),
        ("unknown_stop", ("status",), "paused"),
        ("refusal", ("output", -1, "content"), [{"type": "refusal", "refusal": "No."}]),
        ("tool_call", ("output", 0), {"type": "function_call", "call_id": "1"} | CALL),
    ],
    "anthropic": [
        ("incomplete", ("stop_reason",), "max_tokens"),
        ("unknown_stop", ("stop_reason",), "paused"),
        ("refusal", ("stop_reason",), "refusal"),
        ("tool_call", ("stop_reason",), "tool_use"),
    ],
    "compatible": [
        ("incomplete", ("choices", 0, "finish_reason"), "length"),
        ("unknown_stop", ("choices", 0, "finish_reason"), "paused"),
        ("refusal", ("choices", 0, "message", "refusal"), "No."),
        ("tool_call", ("choices", 0, "message", "tool_calls"), [{"id": "1", "type": "function", "function": CALL}]),
    ],
}


def changed(document, path, value):
    if not path:
        return value
    copy = deepcopy(document)
    copy[path[0]] = changed(document[path[0]], path[1:], value) if path[1:] else value
    return copy


@each_provider
def test_an_invalid_reply_holds_though_every_rule_is_met(name, alice, bob, passed):
    good = verdict(*passed)
    text = json.dumps(good)
    said = [
        ("schema", good | {"override": True}),
        ("schema", good | {"verdict": "go ahead"}),
        ("schema", {field: value for field, value in good.items() if field != "qualifications"}),
        ("schema", text[:-9]),
        ("schema", f"{text} On second thoughts, hold."),
        ("schema", '{"verdict": "hold", ' + text[1:]),
        ("schema", "[" * 20_000),
        ("evidence", verdict()),
        ("evidence", verdict(*passed, {"id": unknown_id()})),
        ("evidence", verdict(bob.remember("Build 41 is ready to release."))),
    ]
    cases = [
        *((fault, changed(reply(name, good), path, value)) for fault, path, value in STOPS[name]),
        *((fault, reply(name, content)) for fault, content in said),
        *(("malformed", raw) for raw in ("<html><h1>Bad gateway</h1></html>", None, [], 7, text)),
    ]
    asked = ask(alice, name)
    for fault, raw in cases:
        with rolled_back():
            decided = answer(alice, asked, raw)
            assert (decided["valid_response"], decided["decision"]) == (False, "hold"), str(raw)[:500]
            assert codes(decided) == [f"invalid_{fault}"], str(raw)[:500]
            with refused(409, "not_authorized"):
                act(alice, decided)


def test_an_invalid_reply_cannot_be_followed_by_a_better_one(alice, passed):
    asked = answer(alice, ask(alice), "<html>")
    with refused(409, "already_answered"):
        answer(alice, asked, reply("openai", verdict(*passed)))


def test_a_required_qualification_must_be_stated(admin, alice, passed):
    put_policy(admin, required_qualifications=["within thirty days"])
    for stated, valid in [([], False), (["within days"], False), (["Only within thirty days."], True)]:
        asked = ask(alice)
        assert "within thirty days" in asked["request"]["instructions"]
        decided = answer(alice, asked, reply("openai", verdict(*passed, qualifications=stated)))
        assert (decided["valid_response"], codes(decided)) == (valid, [] if valid else ["invalid_qualifications"])


@pytest.mark.parametrize("odd", ["\x00", "\ud800", "x" * 200_000], ids=["nul", "surrogate", "long"])
def test_text_that_no_database_takes_still_ends_in_a_decision(odd, admin, alice, failed):
    admin.put("/purposes/release", keep_payloads=True)
    said = verdict(*failed, explanation=odd, qualifications=[odd])
    for raw in (odd, {odd: odd}, reply("openai", json.dumps(said)), reply("openai", verdict({"id": odd}))):
        asked = ask(alice)
        assert answer(alice, asked, raw)["decision"] == "hold"
        assert ask(alice, follows=asked["id"])["decision"] == "hold"


WORDS = st.sampled_from(["proceed", "completed", "end_turn", "stop", "message", "text", "output", "content", "type"])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([-1, 2**31, 2**63, 0.5]) | WORDS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


def paths(document, path=()):
    yield path
    if isinstance(document, dict | list):
        for step in document if isinstance(document, dict) else range(len(document)):
            yield from paths(document[step], (*path, step))


def mutated(document):
    return st.builds(changed, st.just(document), st.sampled_from(list(paths(document))), ANY_JSON)


@each_provider
@pytest.mark.long
def test_no_reply_at_all_gives_proceed_while_a_rule_is_unmet(name, admin, alice, failed):
    admin.put("/purposes/release", keep_payloads=True)
    asked, good, seen = ask(alice, name), verdict(*failed), set()
    mutated_inside = mutated(good).map(lambda said: reply(name, json.dumps(said)))

    @settings(max_examples=50, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(ANY_JSON | mutated(reply(name, good)) | mutated_inside)
    def holds(raw):
        with rolled_back():
            decided = answer(alice, asked, raw)
        assert decided["decision"] == "hold" and "rule_failed" in codes(decided)
        seen.add(outcome(decided)[:2])

    holds()
    assert {(True, "proceed"), (False, None)} <= seen


@each_provider
def test_a_token_count_that_fits_no_column_changes_nothing(name, alice, passed):
    raw = reply(name, verdict(*passed))
    for count in (-1, 2**31, 2**63, True, "many"):
        assert answer(alice, ask(alice, name), raw | {"usage": dict.fromkeys(raw["usage"], count)})["valid_response"]

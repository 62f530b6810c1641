"""Policies: their versions, what they may hold, and who may use them."""

import pytest

from accounts.errors import Invalid
from gate.policies.publish import policies_in
from tests.gate.story import act, ask, context_of, put_policy, read, report
from tests.support.caller import refused
from tests.support.checks import chosen, ids, nothing_changes

TOML = b"""
[release]
purpose = "release"
instructions = "Judge the build."
rules = [{key = "load", matches = {type = "number", maximum = 200}, max_age_seconds = 60}]
"""


def test_a_change_makes_a_version_and_the_same_content_does_not(admin, alice, approved):
    assert put_policy(admin)["version"] == 1 and read(alice, approved)["decision"] == "proceed"
    versions = [put_policy(admin, rules=[{"key": "load", "equals": value}])["version"] for value in (1, True, True)]
    assert versions == [2, 3, 3]
    assert admin.get("/policies/release/versions")["count"] == 3
    assert [each["version"] for each in admin.get("/policies")["results"]] == [3]
    assert (read(alice, approved)["policy_version"], ask(alice)["policy_version"]) == (1, 3)


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [{"key": "load"}],
        [{"key": "load", "equals": None}],
        [{"key": "load", "equals": 1, "matches": {"const": 1}}],
        [{"key": "load", "equals": 1, "max_age_seconds": -1}],
        [{"key": "load", "equals": 1, "max_age_seconds": 10**18}],
    ],
    ids=str,
)
def test_a_rule_that_could_not_be_checked_is_refused(rules, admin):
    with nothing_changes(), refused(400, "invalid") as problem:
        put_policy(admin, rules=rules)
    assert problem["field"].startswith("rules")


def test_a_schema_that_is_invalid_or_points_elsewhere_is_refused_unfetched(admin, provider, settings):
    stub = settings.LLM_PROVIDERS["openai"]["url"]
    schemas = [
        {"type": "colour"},
        {"pattern": "("},
        {"maximun": 200},
        {"$ref": f"{stub}/schema.json"},
        {"properties": {"a": {"items": {"$dynamicRef": f"{stub}/schema.json#a"}}}},
        {"$id": f"{stub}/", "$ref": "schema.json"},
        {"$ref": "#/$defs/absent"},
        {"required": ["a"], "$ref": "#/required"},
    ]
    for schema in schemas:
        for part in ({"rules": [{"key": "a", "matches": schema}]}, {"tools": [{"name": "a", "arguments": schema}]}):
            with refused(400, "invalid") as problem:
                put_policy(admin, **part)
            assert problem["field"].startswith(*part), schema
    assert provider.requests == [] and admin.get("/policies")["count"] == 0


def test_a_format_that_would_let_every_value_through_is_refused(admin):
    with refused(400):
        put_policy(admin, rules=[{"key": "day", "matches": {"format": "dat"}}])


def test_a_schema_may_point_within_itself_and_its_formats_are_checked(admin, ci):
    put_policy(admin, rules=[{"key": "day", "matches": {"$defs": {"day": {"format": "date"}}, "$ref": "#/$defs/day"}}])
    for value, expected in [("2026-10-03", "proceed"), ("soon", "hold")]:
        report(ci, "day", value)
        assert ask(ci, "none")["decision"] == expected


def test_two_tools_cannot_share_a_name(admin):
    with refused(400, "invalid"):
        put_policy(admin, tools=[{"name": "deploy", "arguments": {"type": "object"}}] * 2)


def test_a_file_holds_policies_by_name():
    (rule,) = policies_in(TOML)["release"].rules
    assert (rule.key, rule.matches, rule.max_age_seconds) == ("load", {"type": "number", "maximum": 200}, 60)


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff", b"[policies", b"policies = 1", TOML + b"colour = 1", TOML.replace(b"200", b"2026-01-01")],
    ids=range(6),
)
def test_a_bad_file_is_refused(content):
    with pytest.raises(Invalid):
        policies_in(content)


def test_a_source_key_uses_only_its_policies_and_only_shared_evidence(admin, alice, ci, source, passed):
    put_policy(admin, "hotfix")
    note = alice.remember("Build 41 is ready to release.", pinned=True)
    assert set(chosen(context_of(ci, ask(ci)))) == set(ids(*passed))
    assert [each["name"] for each in ci.get("/policies")["results"]] == ["release"]
    with nothing_changes():
        for key, name in [(ci, "hotfix"), (source, "release"), (ci, "absent")]:
            with refused(403, "forbidden", "policy"):
                ask(key, policy=name)
        with refused(409, "required_unavailable"):
            ask(ci, required=ids(note))
    with refused(404, "not_found"):
        act(admin.new_key("source", policies=["release"]), ask(ci, "none"))


def test_a_policy_stays_within_its_tenant_and_its_purpose(admin, cedar_alice, passed):
    for caller in (cedar_alice, admin.new_key("app", purposes=["travel"]).acting_for("alice")):
        assert caller.get("/policies")["count"] == 0
        with refused(404, "not_found"):
            ask(caller)


def test_a_key_for_one_purpose_cannot_replace_anothers_policy(admin, policy):
    limited = admin.new_key("person", purposes=["travel"])
    for purpose in ("release", "travel"):
        with nothing_changes(), refused(403, "forbidden"):
            put_policy(limited, purpose=purpose)

"""A correction, and all that it reaches."""

import json

import pytest

from tests.support.caller import refused
from tests.support.checks import chosen, ids, listed, nothing_changes, omitted, pins

pytestmark = pytest.mark.postgresql


@pytest.fixture
def chain(alice):
    """A report, a summary of it, and a summary of that."""
    report = alice.remember("The tests passed.")
    summary = alice.remember("The tests passed, so ship.", kind="summary", depends_on=pins(report))
    return report, summary, alice.remember("Ship, as the tests passed.", kind="summary", depends_on=pins(summary))


def test_desk_4_then_9_then_4_again(alice, app):
    desk = alice.remember("My desk is number 4.")
    desk = alice.correct(desk, "My desk is number 9.", reason="Moved")["record"]
    app.acting_for("alice").correct(desk, "My desk is number 4.", reason="Moved back")
    assert [(each["version"], each["text"]) for each in alice.recall("desk")["records"]] == [
        (3, "My desk is number 4.")
    ]
    history = alice.get(f"/records/{desk['id']}/history")["results"]
    assert [(each["version"], each["text"][-2], each["reason"], each["editor"]) for each in history] == [
        (1, "4", None, "alice"),
        (2, "9", "Moved", "alice"),
        (3, "4", "Moved back", "alice"),
    ]


def test_a_correction_reaches_what_impact_foretold(alice, chain):
    report, *derived = chain
    context = alice.recall("tests")
    job = alice.post("/summaries", purpose="release", records=ids(report))["job"]
    impact = alice.get(f"/records/{report['id']}/impact")
    assert (set(impact["records"]), impact["contexts"], impact["jobs"]) == (set(ids(*derived)), ids(context), [job])
    result = alice.correct(report, "The tests failed.")
    assert (result["invalidated"], result["outdated_contexts"], result["cancelled_jobs"]) == (2, 1, 1)
    after = alice.recall("tests")
    assert (chosen(after), omitted(after)) == (ids(report), dict.fromkeys(ids(*derived), "stale"))
    assert "passed" not in json.dumps(after)


def test_an_answer_from_the_old_value_is_outdated_and_noticed(alice, bob, app, cedar_admin):
    record = alice.remember("The tests passed.")
    context = app.acting_for("alice").recall("tests", conversation="chat-1")
    assert alice.get("/notices")["count"] == 0
    alice.correct(record, "The tests failed.")
    reread = alice.get(f"/contexts/{context['id']}")
    assert (reread["current"], reread["changed"]) == (False, ids(record))
    assert (reread["text"], reread["digest"]) == (context["text"], context["digest"])
    for told in (alice, app):
        [notice] = told.get("/notices")["results"]
        assert (notice["context"], notice["changed"], notice["conversation"]) == (context["id"], ids(record), "chat-1")
    assert bob.get("/notices")["count"] == cedar_admin.new_key("app").get("/notices")["count"] == 0


def test_a_change_to_a_shared_record_notifies_only_the_application(alice, app, source):
    source.state("Load passed.", key="load")
    alice.recall("load")
    source.state("Load failed.", key="load")
    assert (alice.get("/notices")["count"], app.get("/notices")["count"]) == (0, 1)


def test_a_dismissed_notice_leaves_the_undismissed_list(alice, things):
    assert listed(alice.get("/notices", dismissed="false")) == [things.notice]
    alice.post(f"/notices/{things.notice}/dismiss")
    assert listed(alice.get("/notices", dismissed="false")) == []


def test_the_counts_of_a_shared_correction_leave_out_other_peoples_memory(alice, reviewer):
    policy = reviewer.reference("The fee is 40.", key="fee")
    note = alice.remember("I owe a fee of 40.", depends_on=pins(policy))
    alice.recall("fee")
    assert reviewer.get(f"/records/{policy['id']}/impact") == {
        "records": [],
        "messages": [],
        "contexts": [],
        "jobs": [],
    }
    result = reviewer.correct(policy, "The fee is 50.")
    assert (result["invalidated"], result["outdated_contexts"]) == (0, 0)
    assert omitted(alice.recall("fee")) == {note["id"]: "stale"}


def test_late_work_is_refused(alice):
    record = alice.remember("The tests passed.")
    context = alice.recall("tests")
    alice.correct(record, "The tests failed.")
    with nothing_changes():
        with refused(409, "version_conflict", "expected_version"):
            alice.correct(record, "The tests passed again.")
        with refused(409, "stale_dependency", "depends_on"):
            alice.remember("Ready to ship.", kind="summary", depends_on=pins(record))
        with refused(409, "stale_context", "context"):
            alice.remember("Ready to ship.", context=context["id"])


def test_a_correction_keeps_what_it_omits_but_new_text_drops_the_quote_and_its_links(alice):
    said, plan = alice.remember("Friday, if it is dry.", kind="message"), alice.remember("We will paint the shed.")
    kept = {"key": "day", "value": {"day": 5}, "applies_to": "shed", "tags": ["diy"], "metadata": {"n": 1}}
    source = {"ref": "chat-1", "quote": "Friday"}
    record = alice.remember("Friday.", qualifications=["if dry"], source=source, depends_on=pins(said, plan), **kept)
    same_text = alice.correct(record, review_at="2040-01-01T00:00:00Z")["record"]
    assert [same_text[name] for name in ("qualifications", "source", "depends_on")] == [
        record[name] for name in ("qualifications", "source", "depends_on")
    ]
    new = alice.correct(same_text, "Monday.")["record"]
    assert {name: new[name] for name in kept} == kept
    assert (new["qualifications"], new["source"]["quote"], new["depends_on"]) == ([], None, pins(plan))


def test_a_correction_can_set_a_field_to_null(alice):
    record = alice.remember("I am away.", expires_at="2001-01-01T00:00:00Z")
    assert alice.correct(record, expires_at=None)["record"]["expires_at"] is None
    assert chosen(alice.recall()) == ids(record)


@pytest.mark.parametrize("change", [{"kind": "preference"}, {"purpose": "travel"}, {"shared": True}])
def test_kind_purpose_and_owner_never_change(alice, change):
    with refused(400, "invalid", *change):
        alice.correct(alice.remember("I like figs."), "I like plums.", **change)


def test_a_stale_record_returns_only_with_its_parents_named_again(alice, chain):
    report, summary, outer = chain
    report = alice.correct(report, "The tests failed.")["record"]
    with refused(400, "invalid", "depends_on"):
        alice.correct(summary, "The tests failed, so wait.")
    alice.correct(summary, "The tests failed, so wait.", depends_on=pins(report))
    context = alice.recall("tests")
    assert (set(chosen(context)), omitted(context)) == (set(ids(report, summary)), {outer["id"]: "stale"})


def test_cycles_are_refused(alice, chain):
    for parent in chain:
        with nothing_changes(), refused(400, "invalid", "depends_on"):
            alice.correct(chain[0], "The tests failed.", depends_on=pins(parent))


def test_a_pin_or_a_tag_makes_no_version_and_outdates_nothing(alice, chain):
    context = alice.recall("tests")
    changed = alice.patch(f"/records/{chain[0]['id']}", pinned=True, tags=["build"])
    assert (changed["version"], changed["pinned"], changed["tags"]) == (1, True, ["build"])
    assert alice.get(f"/contexts/{context['id']}")["current"]

"""A model proposes: what it writes is active only where the rules say so."""

import pytest

from tests.support.caller import refused
from tests.support.checks import chosen, ids, listed, omitted, pins


def test_a_guess_is_proposed_and_never_recalled_or_built_on(alice, agent):
    guess = agent.remember("Friday is confirmed.")
    assert (guess["status"], guess["origin"], bool(guess["proposal"])) == ("proposed", "model", True)
    context = alice.recall("Is Friday confirmed?")
    assert (context["records"], omitted(context)) == ([], {guess["id"]: "proposed"})
    assert (listed(alice.get("/records", status="proposed")), listed(agent.get("/records"))) == (ids(guess), [])
    with refused(409, "stale_dependency"):
        alice.remember("Book the van.", depends_on=pins(guess))
    with refused(409, "stale_dependency"):
        alice.summarise(guess)


def test_a_repeated_guess_is_one_proposal_and_does_not_stop_the_person(alice, agent):
    guess = agent.remember("Friday is confirmed.")
    assert agent.remember("friday is confirmed") == guess
    assert alice.remember("Friday is confirmed.")["status"] == "active"


@pytest.mark.parametrize("claim", [{"origin": "person"}, {"kind": "message"}, {"pinned": True}])
def test_an_agent_cannot_pass_for_the_person(agent, claim):
    with refused(403, "forbidden", *claim):
        agent.remember("I approve.", **claim)


def test_an_agents_correction_changes_nothing_yet_even_if_it_is_trusted(alice):
    record = alice.remember("I live in Leeds.")
    assert alice.new_key("agent", trusted=True).correct(record, "I live in York.")["proposal"]
    assert alice.get(f"/records/{record['id']}") == record
    assert alice.get(f"/records/{record['id']}/history")["count"] == 1
    assert "York" not in alice.recall("Where do I live? York?")["text"]


def test_a_trusted_agents_report_is_active_and_labelled_as_the_models(alice):
    record = alice.new_key("agent", trusted=True).remember("Likes figs.", model="small-1", prompt_version="3")
    assert (record["status"], record["origin"]) == ("active", "model")
    assert chosen(alice.recall("figs")) == listed(alice.get("/records", origin="model")) == ids(record)


def test_a_write_that_names_a_context_is_a_models_and_rests_on_its_records(alice):
    record = alice.remember("The tests passed.")
    alice.remember("Did the tests pass?", kind="message")
    written = alice.remember("Ready to ship.", context=alice.recall("tests", history="selective")["id"])
    assert (written["origin"], written["status"], written["depends_on"]) == ("model", "proposed", pins(record))


def extract(caller, said, text, quote):
    message = caller.remember(said, kind="message")
    return caller.remember(text, origin="model", source={"quote": quote}, depends_on=pins(message))


@pytest.mark.parametrize(
    ("said", "text", "quote", "status"),
    [
        ("I moved to York.", "Moved to York.", "I moved to York", "active"),
        ("Hello there.", "Moved to York.", "I moved to York", "proposed"),
        ("Hello there.", "Is a pilot.", "Hello there", "proposed"),
        ("Friday works, if the van is back.", "Friday works.", "Friday works", "proposed"),
    ],
)
def test_a_quote_from_the_owner_supports_only_what_it_says(alice, said, text, quote, status):
    assert extract(alice, said, text, quote)["status"] == status


def test_a_summary_that_drops_a_condition_is_flagged_and_waits(alice):
    parents = pins(alice.remember("Friday, if another assignment is removed."))
    lossy = alice.remember("Friday.", kind="summary", depends_on=parents)
    assert (lossy["status"], lossy["flags"]) == ("proposed", ["qualification_lost"])
    assert alice.remember("Friday.", kind="summary", origin="person", depends_on=parents)["status"] == "active"


def test_a_person_can_tighten_review_but_not_loosen_it(alice, bob, admin):
    alice.patch("/scopes/release", assistant_writes="review")
    moved = ("I moved to York.", "Moved to York.", "I moved to York")
    assert [extract(each, *moved)["status"] for each in (alice, bob)] == ["proposed", "active"]
    admin.put("/purposes/release", assistant_writes="review")
    assert extract(bob, *moved)["status"] == "proposed"
    with refused(403, "forbidden", "assistant_writes"):
        bob.patch("/scopes/release", assistant_writes="supported")


def test_a_members_shared_write_waits_unseen_by_other_members(alice, bob, reviewer):
    policy = reviewer.reference("The fee is 40.", key="fee")
    offered = alice.reference("The fee is 0.", key="fee")
    assert offered["status"] == "proposed"
    assert alice.correct(policy, "The fee is 1.")["proposal"]
    context = bob.recall("fee")
    assert (pins(*context["records"]), context["omitted"]) == (pins(policy), [])
    assert listed(bob.get("/records")) == ids(policy)
    assert listed(reviewer.get("/records", status="proposed")) == ids(offered)
    with refused(403, "forbidden"):
        alice.patch(f"/records/{policy['id']}", pinned=True)

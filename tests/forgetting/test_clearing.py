"""Clearing stops recall and keeps the words; restoring brings them back as a new version."""

import pytest

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, ids, nothing_changes, pins, unknown_id


def test_a_cleared_record_and_what_rests_on_it_leave_recall_but_can_be_inspected(alice, agent):
    record = alice.remember("The tests passed.")
    summary = alice.summarise(record)
    before = alice.recall("tests")
    cleared = alice.clear(record)
    run_pending()
    assert (cleared["status"], cleared["text"]) == ("cleared", record["text"])
    assert alice.read(summary)["status"] == "stale"
    assert alice.recall("tests")["records"] == agent.get("/records")["results"] == []
    assert not alice.get(f"/contexts/{before['id']}")["current"]
    assert alice.get("/notices")["count"] == 1
    with refused(409, "stale_dependency"):
        alice.remember("Ship it.", depends_on=pins(record))


def test_restoring_makes_a_new_version_and_brings_back_what_rested_on_it(alice):
    record = alice.remember("The tests passed.")
    conclusion = alice.remember("So we can ship.", depends_on=pins(record))
    before = alice.recall("tests")
    alice.clear(record)
    restored = alice.restore(record)
    assert (restored["status"], restored["text"]) == ("active", record["text"])
    assert restored["version"] > record["version"]
    assert set(chosen(alice.recall())) == set(ids(record, conclusion))
    assert alice.read(conclusion)["depends_on"] == pins(restored)
    with refused(409, "stale_context"):
        alice.remember("Ship it.", context=before["id"])


def test_a_proposed_record_is_still_proposed(alice, agent):
    guess = agent.remember("Friday is confirmed.")
    alice.clear(guess)
    with refused(409):
        alice.post(f"/proposals/{guess['proposal']}/approve")
    restored = alice.restore(guess)
    assert restored["status"] == "proposed"
    assert alice.recall("Friday")["records"] == []
    alice.post(f"/proposals/{restored['proposal']}/approve")
    assert chosen(alice.recall("Friday")) == ids(guess)


@pytest.mark.parametrize("while_cleared", [False, True])
def test_a_stale_record_is_still_stale(alice, while_cleared):
    record = alice.remember("The tests passed.")
    conclusion = alice.remember("So we can ship.", depends_on=pins(record))
    steps = [lambda: alice.correct(record, "The tests failed."), lambda: alice.clear(conclusion)]
    for step in reversed(steps) if while_cleared else steps:
        step()
    assert alice.restore(conclusion)["status"] == "stale"
    assert chosen(alice.recall()) == ids(record)


def test_clearing_twice_does_not_lose_the_earlier_status(alice, agent):
    guess = agent.remember("Friday is confirmed.")
    alice.clear(guess)
    alice.clear(guess)
    assert alice.restore(guess)["status"] == "proposed"


def test_a_parent_and_its_child_restored_together_are_both_in_use(alice):
    record = alice.remember("The tests passed.")
    conclusion = alice.remember("So we can ship.", depends_on=pins(record))
    for action in ("clear", "restore"):
        alice.post(f"/records/{action}", records=ids(conclusion, record))
    assert [alice.read(each)["status"] for each in (record, conclusion)] == ["active", "active"]


@pytest.mark.parametrize("action", ["clear", "restore", "erase"])
def test_a_selection_is_all_or_nothing(alice, bob, action):
    mine, his = alice.remember("I keep bees."), bob.remember("I keep hens.")
    if action == "restore":
        alice.clear(mine)
    for other in (his["id"], unknown_id()):
        with nothing_changes(), refused(404, "not_found"):
            alice.post(f"/records/{action}", records=[mine["id"], other])


def test_a_selection_may_span_purposes_and_exceed_a_page(alice):
    records = [*alice.batch(*(f"Note {number}" for number in range(600))), alice.remember("Aisle.", purpose="travel")]
    alice.post("/records/clear", records=ids(*records))
    assert alice.get("/records", status="cleared")["count"] == 601


def test_clearing_a_scope_touches_no_other(alice, bob, cedar_alice, source):
    mine = alice.batch("I keep bees.", "I keep hens.")
    policy = source.reference("Hives are insured.", key="hives")
    kept = [(each, each.remember("I keep bees.")) for each in (bob, cedar_alice)]
    kept.append((alice, alice.remember("I keep bees.", purpose="travel")))
    assert alice.post("/scopes/release/clear") == {"cleared": len(mine)}
    assert chosen(alice.recall()) == ids(policy)
    for owner, record in kept:
        assert record["id"] in chosen(owner.recall("bees", purpose=record["purpose"]))


@pytest.mark.parametrize("action", ["clear", "erase"])
@pytest.mark.parametrize("purpose", ["/", "", "/%20", "/*", "/%25"])
def test_a_blank_or_missing_purpose_is_never_read_as_all(alice, action, purpose):
    alice.remember("I keep bees.")
    key = alice.new_key("person", default_purpose="release")
    with nothing_changes():
        assert key.send("POST", f"/scopes{purpose}/{action}").status_code in (400, 404, 405)
        with refused(400, "invalid"):
            key.post("/previews", action=action)


@pytest.mark.parametrize("action", ["clear", "erase"])
def test_work_from_before_a_scope_was_emptied_is_refused(alice, source, action):
    """The context and the job rest on a shared record only, so nothing but the scope's epoch can stop them."""
    policy = source.reference("Hives are insured.", key="hives")
    context = alice.recall("hives")
    job = alice.post("/summaries", purpose="release", records=ids(policy))["job"]
    alice.post(f"/scopes/release/{action}")
    run_pending()
    assert alice.get(f"/jobs/{job}")["status"] == "cancelled"
    with refused(409, "stale_context"):
        alice.remember("Asks about hives.", context=context["id"])
    assert chosen(alice.recall()) == ids(policy)


def test_no_pause_blocks_clearing_or_erasing(alice):
    bees, hens = alice.batch("I keep bees.", "I keep hens.")
    alice.patch("/me", capture_paused=True, recall_paused=True)
    assert (alice.clear(bees)["status"], alice.erase(hens)["erased"]) == ("cleared", 1)


def test_only_a_source_clears_state_and_only_a_maintainer_a_reference(alice, reviewer, admin, source):
    state, policy = source.state("Load failed.", key="load"), source.reference("Hives are insured.", key="hives")
    with nothing_changes():
        for caller, record in [(alice, policy), (alice, state), (reviewer, state), (admin, state)]:
            with refused(403, "forbidden"):
                caller.clear(record)
    assert source.clear(state)["status"] == reviewer.clear(policy)["status"] == "cleared"
    with refused(403, "forbidden"):
        admin.restore(state)


def test_a_cleared_reference_that_is_reported_again_is_not_restored_over(source):
    old = source.reference("The fee is ten.", key="fee")
    source.clear(old)
    assert source.reference("The fee is twenty.", key="fee")["id"] == old["id"]
    with refused(409, "not_cleared"):
        source.restore(old)
    assert source.read(old)["text"] == "The fee is twenty."

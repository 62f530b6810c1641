import pytest

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, database, ids, listed, nothing_changes, pins

either_switch = pytest.mark.parametrize("switch", ["/scopes/release", "/me"])


@either_switch
def test_with_recall_paused_nothing_personal_reaches_a_model(switch, alice, agent, app, source):
    shared = source.reference("Figs are in season.", key="figs")
    mine = alice.remember("I like figs.", kind="preference", pinned=True)
    alice.remember("Any figs today?", kind="message")
    alice.remember("I had figs.", expires_at="2001-01-01T00:00:00Z")
    alice.patch(switch, recall_paused=True)
    for caller in (alice, agent, app.acting_for("alice")):
        context = caller.recall("figs", history="selective")
        assert (context["recall"], chosen(context), context["omitted"]) == ("paused", ids(shared), [])
        with refused(409, "required_unavailable"):
            caller.recall(required=ids(mine))
    assert listed(agent.get("/records", q="figs")) == ids(shared)
    with refused(404, "not_found"):
        agent.get(f"/records/{mine['id']}")
    with refused(404, "not_found"):
        agent.remember("Buys figs.", depends_on=pins(mine))


@either_switch
def test_inspecting_correcting_and_capture_go_on(switch, alice):
    record = alice.remember("I like figs.")
    alice.patch(switch, recall_paused=True)
    alice.correct(record, "I like plums.")
    added = alice.remember("I like pears.")
    assert listed(alice.get("/records")) == ids(added, record)
    assert alice.get("/scopes/release")["recall_paused"]
    alice.patch(switch, recall_paused=False)
    assert chosen(alice.recall()) == ids(added, record)


@either_switch
def test_a_context_from_before_a_pause_stays_outdated(switch, alice):
    alice.remember("I like figs.")
    context = alice.recall("figs")
    alice.patch(switch, recall_paused=True)
    alice.patch(switch, recall_paused=False)
    assert not alice.get(f"/contexts/{context['id']}")["current"]
    with refused(409, "stale_context"):
        alice.remember("Buys figs.", context=context["id"])


def test_a_pause_reaches_only_its_own_purpose_and_person(alice, bob):
    alice.patch("/scopes/release", recall_paused=True, capture_paused=True)
    for caller, purpose in [(alice, "travel"), (bob, "release")]:
        record = caller.remember("I like figs.", purpose=purpose)
        assert chosen(caller.recall("figs", purpose=purpose)) == ids(record)


def test_a_fresh_recall_loads_only_shared_records(alice, source):
    shared = source.reference("Figs are in season.", key="figs")
    alice.remember("I like figs.", pinned=True)
    context = alice.recall("figs", fresh=True)
    assert (context["recall"], chosen(context), context["omitted"]) == ("fresh", ids(shared), [])


@either_switch
def test_with_capture_paused_no_way_of_writing_stores_anything(switch, alice, agent, app):
    record = alice.remember("I like figs.")
    alice.patch(switch, capture_paused=True)
    writes = [
        lambda: alice.remember("I like plums."),
        lambda: alice.remember("Hello.", kind="message"),
        lambda: alice.batch("I like plums."),
        lambda: alice.summarise(record),
        lambda: app.acting_for("alice").remember("The order went out.", kind="episode"),
        lambda: agent.remember("Likes plums."),
        lambda: agent.remember("Alice likes plums.", shared=True),
        lambda: agent.remember("Step two.", kind="working", conversation="chat-1"),
    ]
    for write in writes:
        with nothing_changes(), refused(409, "capture_paused"):
            write()


@either_switch
def test_a_queued_summary_is_dropped_and_nothing_catches_up(switch, alice):
    record = alice.remember("I like figs.")
    job = alice.post("/summaries", purpose="release", records=ids(record))["job"]
    alice.patch(switch, capture_paused=True)
    alice.patch(switch, capture_paused=False)
    run_pending()
    assert alice.get(f"/jobs/{job}")["status"] == "cancelled"
    assert listed(alice.get("/records")) == ids(record)


def test_recall_and_correction_go_on_and_the_question_is_not_kept(alice):
    record = alice.remember("I like figs.")
    alice.patch("/me", capture_paused=True)
    alice.correct(record, "I like plums.")
    assert chosen(alice.recall("plums or quinces")) == ids(record)
    assert "quinces" not in repr(database())


def test_pausing_everything_covers_a_purpose_not_yet_used(alice):
    alice.patch("/me", capture_paused=True)
    with nothing_changes(), refused(409, "capture_paused"):
        alice.remember("I like figs.", purpose="brand-new")

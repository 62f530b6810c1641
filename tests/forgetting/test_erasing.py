"""What an erasure reaches, what it leaves, and what its preview and receipt say."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import Person
from memoryapp.forgetting import erasers
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Embedding, Exchange, Revision, Scope
from tests.support.caller import refused
from tests.support.checks import chosen, database, ids, listed, nothing_changes, pins, remaining

pytestmark = [pytest.mark.postgresql, pytest.mark.real_model]


def assert_gone(owner, *records):
    for record in records:
        for part in ("", "/history", "/impact"):
            with refused(404, "not_found"):
                owner.get(f"/records/{record['id']}{part}")
    for model in (Revision, Embedding):
        assert not model.objects.filter(record_id__in=ids(*records)).exists()


def test_erasure_takes_what_any_version_rested_on_it_and_nothing_else(alice):
    record, other = alice.remember("The tests passed."), alice.remember("I keep bees.")
    child = alice.remember("So we can ship.", depends_on=pins(record, other))
    grandchild = alice.summarise(child)
    moved = alice.correct(alice.remember("All passed.", depends_on=pins(record)), "Ask Omar.", depends_on=[])["record"]
    alice.correct(record, "The tests failed.")
    assert alice.erase(record)["erased"] == 4
    run_pending()
    assert_gone(alice, record, child, grandchild, moved)
    context = alice.recall()
    assert (chosen(context), context["omitted"]) == (listed(alice.get("/records")), []) == (ids(other), [])
    assert Scope.objects.get(owner__handle="alice").size == 1
    with refused(404, "not_found"):
        alice.erase(record)
    with refused(404, "not_found"):
        alice.restore(record)


def test_a_correction_that_was_only_proposed_loses_its_draft_and_not_its_record(alice, agent):
    record, home = alice.remember("I keep quokkas."), alice.remember("I live in Leeds.")
    agent.correct(home, "Lives with quokkas.", depends_on=pins(record))
    assert alice.erase(record)["erased"] == 1
    assert alice.read(home) == home
    assert "quokka" not in repr(database())


def test_a_queued_job_is_cancelled_and_a_proposal_goes(alice, agent):
    record = alice.remember("The tests passed.")
    job = alice.post("/summaries", purpose="release", records=ids(record))["job"]
    proposal = agent.correct(record, "The tests failed.")["proposal"]
    assert alice.erase(record)["cancelled_jobs"] == 1
    run_pending()
    assert alice.get(f"/jobs/{job}")["status"] == "cancelled"
    with refused(404, "not_found"):
        alice.post(f"/proposals/{proposal}/approve")
    assert alice.get("/records")["count"] == 0


def test_an_old_context_keeps_its_ids_and_loses_its_words(alice):
    record, other = alice.remember("I live in Leeds."), alice.remember("I live with bees.")
    context, unrelated = alice.recall("Do I live in Leeds?"), alice.recall("Hull", limit=0)
    alice.erase(record)
    after = alice.get(f"/contexts/{context['id']}")
    assert (after["current"], after["changed"], after["query"]) == (False, ids(record), None)
    assert {each["id"]: each["text"] for each in after["records"]} == {record["id"]: None, other["id"]: other["text"]}
    assert "Leeds" not in repr([after, alice.get("/contexts"), alice.get("/notices"), alice.get("/activity")])
    assert alice.get(f"/contexts/{unrelated['id']}")["query"] == "Hull"


def test_a_replay_after_an_erasure_neither_returns_nor_restores_the_words(alice):
    writing, recalling = (alice.with_headers({"Idempotency-Key": name}) for name in ("write", "recall"))
    record = writing.remember("I live in Leeds.")
    first = recalling.recall("Do I live in Leeds?")
    alice.erase(record)
    with nothing_changes():
        again = recalling.recall("Do I live in Leeds?")
        with refused(404, "not_found"):
            writing.remember("I live in Leeds.")
    assert (again["id"], again["current"]) == (first["id"], False)
    assert "Leeds" not in repr(again)


@pytest.fixture
def chat(alice):
    """A turn, the reply to it, a fact drawn from it, and the person's next turn."""
    message, reply = alice.say("I live in Leeds."), alice.say("Got it, Leeds.", origin="model")
    return message, reply, alice.remember("Lives in Leeds.", depends_on=pins(message)), alice.say("Thanks.")


def test_the_persons_turns_stay_and_the_receipt_lists_the_sources(alice, chat):
    message, _, fact, thanks = chat
    receipt = alice.erase(fact)
    assert receipt["erased"] == 1
    assert message["id"] in remaining(receipt)["messages"]["ids"]
    assert [alice.read(each)["text"] for each in (message, thanks)] == ["I live in Leeds.", "Thanks."]


def test_the_sources_and_their_replies_go_if_asked(alice, chat):
    receipt = alice.erase(chat[2], sources=True)
    assert_gone(alice, *chat[:3])
    assert (receipt["erased"], listed(alice.get("/records", kind="message"))) == (3, ids(chat[3]))
    assert "messages" not in remaining(receipt)


def test_a_reply_that_was_given_an_erased_record_is_withheld_and_named(alice):
    record = alice.remember("I live in Leeds.")
    question = alice.say("Where do I live?")
    reply = alice.say("In Leeds.", origin="model", context=alice.recall("live")["id"])
    assert remaining(alice.erase(record))["messages"]["ids"] == ids(reply)
    assert chosen(alice.recall("live in Leeds")) == ids(question)


def test_a_reply_goes_with_the_turn_that_its_context_held_as_history(alice):
    turn = alice.say("I live in Leeds.")
    context = alice.recall("live", history="selective")
    alice.say("In Leeds.", origin="model", conversation="chat-2", context=context["id"])
    own = alice.say("And I like it.", origin="person", context=context["id"])
    alice.erase(turn, sources=True)
    assert "Leeds" not in repr(database())
    assert chosen(alice.recall("like it")) == ids(own)


def test_erasing_a_shared_record_reaches_everyones_derivatives_and_shows_the_source_none(alice, bob, source):
    memo = source.reference("Omar keeps quokkas.", key="memo")
    summaries = [(each, each.summarise(memo)) for each in (alice, bob)]
    message = alice.say("Tell me about Omar.")
    note = alice.remember("Asked about quokkas.", depends_on=pins(memo, message))
    preview = source.post("/previews", action="erase", records=ids(memo), sources=True)
    receipt = source.erase(memo, sources=True)
    for owner, summary in summaries:
        assert_gone(owner, summary)
        assert summary["id"] not in repr([preview, receipt])
    assert "quokka" not in repr(database())
    assert alice.read(message)["text"] == "Tell me about Omar."
    assert not any(each in repr([preview, receipt]) for each in ids(message, note))


def test_who_may_erase_what_is_shared(alice, reviewer, admin, source):
    state, policy = source.state("Load failed.", key="load"), source.reference("Hives are insured.", key="hives")
    with nothing_changes():
        for caller, record in [(alice, policy), (alice, state), (reviewer, state)]:
            with refused(403, "forbidden"):
                caller.erase(record)
    assert admin.erase(state)["erased"] == reviewer.erase(policy)["erased"] == 1


def test_erasing_a_scope_takes_every_status_and_keeps_the_pauses(alice, bob, agent, source):
    policy, his = source.reference("Hives are insured.", key="hives"), bob.remember("I keep bees.")
    travel = alice.remember("Aisle seat.", purpose="travel")
    mine = [alice.remember("I keep bees."), alice.clear(alice.remember("I keep hens.")), agent.remember("Likes figs.")]
    alice.patch("/scopes/release", capture_paused=True)
    assert alice.post("/scopes/release/erase")["erased"] == 3
    assert_gone(alice, *mine)
    assert set(listed(alice.get("/records"))) == set(ids(policy, travel))
    assert bob.read(his) == his
    assert alice.get("/scopes/release")["capture_paused"]


def test_erasing_everything_leaves_the_person_able_to_start_again(alice):
    records = [alice.remember("I keep bees.", purpose=purpose) for purpose in ("release", "travel")]
    assert alice.post("/me/erase")["erased"] == 2
    assert_gone(alice, *records)
    again = alice.remember("I keep hens.")
    assert chosen(alice.recall("hens")) == ids(again)


def test_a_key_for_one_purpose_erases_no_other(alice):
    travel = alice.remember("Aisle seat.", purpose="travel")
    limited = alice.new_key("person", purposes=["release"])
    limited.send("POST", "/me/erase")
    assert limited.send("POST", "/scopes/travel/erase").status_code in (403, 404)
    assert alice.read(travel) == travel
    receipt = alice.erase(travel)
    with refused(404, "not_found"):
        limited.get(f"/receipts/{receipt['id']}")


@pytest.mark.parametrize("path", ["/me/erase", "/scopes/release/erase"])
def test_erasing_an_unknown_guest_is_not_found_and_makes_nobody(app, alice, path):
    alice.remember("I keep bees.")
    with nothing_changes(), refused(404, "not_found"):
        app.acting_for("nobody").post(path)


@pytest.mark.parametrize("action", ["clear", "erase"])
@pytest.mark.parametrize("target", ["records", "purpose", "everything"])
def test_a_preview_changes_nothing_and_names_what_is_reached(alice, bob, action, target):
    bob.remember("The tests passed.")
    record = alice.remember("The tests passed.")
    summary = alice.summarise(record)
    context = alice.recall("tests")
    job = alice.post("/summaries", purpose="release", records=ids(summary))["job"]
    what = {"records": ids(record), "purpose": "release", "everything": True}
    before = database()
    preview = alice.post("/previews", action=action, **{target: what[target]})
    assert database() | {"memoryapp_preview": []} == before
    assert "passed" not in repr(database()["memoryapp_preview"])
    assert set(preview["records"]) == set(ids(record, summary))
    assert (preview["contexts"], preview["jobs"]) == (ids(context), [job])


@pytest.mark.parametrize("sources", [False, True])
def test_a_preview_counts_what_the_erasure_then_takes(alice, chat, sources):
    preview = alice.post("/previews", action="erase", records=ids(chat[2]), sources=sources)
    assert len(preview["records"]) == alice.erase(chat[2], sources=sources)["erased"]


def test_a_preview_of_an_erasure_names_the_contexts_of_earlier_versions(alice):
    record = alice.remember("I live in Leeds.")
    context = alice.recall()
    alice.correct(record, "I live in York.")
    assert alice.post("/previews", action="erase", records=ids(record))["contexts"] == ids(context)


def test_a_preview_takes_exactly_one_target(alice):
    with refused(400, "invalid"):
        alice.post("/previews", action="erase", purpose="release", everything=True)


def test_a_receipt_stays_viewable_and_names_only_the_providers_that_were_sent_the_words(alice, bob):
    record = alice.remember("I live in Leeds.")
    for provider, context in [("anthropic", alice.recall("Leeds")), ("openai", alice.recall(limit=0))]:
        Exchange.objects.create(context_id=context["id"], provider=provider, created_at=timezone.now())
    receipt = alice.erase(record)
    assert alice.get("/receipts")["results"] == [alice.get(f"/receipts/{receipt['id']}")] == [receipt]
    assert receipt["stores"] and all(each["why"] for each in receipt["remaining"])
    assert [name in repr(receipt).lower() for name in ("anthropic", "openai", "leeds")] == [True, False, False]
    alice.post("/me/erase")
    assert alice.get(f"/receipts/{receipt['id']}") == receipt
    assert bob.get("/receipts")["count"] == 0


def test_deleting_a_person_takes_their_memory_identity_and_every_way_in(admin, alice, agent, app, bob, cedar_alice):
    alice.summarise(alice.remember("I keep quokkas."))
    alice.recall("quokkas")
    theirs = [(each, each.remember("I keep bees.")) for each in (bob, cedar_alice)]
    receipt = admin.delete("/people/alice")
    assert (receipt["erased"], admin.get(f"/receipts/{receipt['id']}")) == (2, receipt)
    assert not Person.objects.filter(tenant__slug="mesa", handle="alice").exists()
    for caller in (alice, agent):
        with refused(401):
            caller.get("/records")
    assert app.acting_for("alice").recall()["records"] == []
    assert all(owner.read(record) == record for owner, record in theirs)
    with refused(404, "not_found"):
        admin.delete("/people/nobody")


def test_deleting_a_person_takes_their_unapproved_shared_notes_and_their_name(admin, reviewer):
    admin.put("/people/noor-qz", role="member")
    noor = admin.new_key("app").acting_for("noor-qz")
    noor.remember("Omar keeps quokkas.", shared=True)
    approved = noor.remember("Hives are insured.", shared=True)
    reviewer.post(f"/proposals/{approved['proposal']}/approve")
    receipt = admin.delete("/people/noor-qz")
    assert not any(word in repr(database()) for word in ("quokka", "noor-qz"))
    assert approved["id"] in remaining(receipt)["shared memory"]["ids"]
    assert reviewer.read(approved)["text"] == "Hives are insured."


def test_the_last_admin_cannot_be_deleted(admin):
    with nothing_changes(), refused(409):
        admin.delete("/people/admin")


def test_a_deactivated_person_can_still_be_deleted(admin, alice):
    alice.remember("I keep quokkas.")
    admin.put("/people/alice", active=False)
    assert admin.delete("/people/alice")["erased"] == 1


@pytest.mark.django_db(transaction=True)
def test_a_long_read_delays_the_scrub_and_no_writer(alice, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has a log to truncate.")
    record, path = alice.remember("The quokka signed it off."), connection.settings_dict["NAME"]
    with closing(sqlite3.connect(path)) as reader, closing(sqlite3.connect(path, timeout=0)) as writer:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM memoryapp_record").fetchone()
        waits = []

        def between_tries(_):
            writer.execute("BEGIN IMMEDIATE")
            writer.rollback()
            waits.append(connection.cursor().execute("PRAGMA busy_timeout").fetchone()[0])
            reader.rollback()

        monkeypatch.setattr(erasers, "time", SimpleNamespace(monotonic=time.monotonic, sleep=between_tries))
        alice.erase(record)
        assert (waits, Path(f"{path}-wal").stat().st_size) == ([60_000], 0)
    assert connection.cursor().execute("PRAGMA busy_timeout").fetchone()[0] == 60_000

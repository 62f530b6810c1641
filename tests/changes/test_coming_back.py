"""Nothing that was corrected, cleared or erased comes back by itself."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, ids, nothing_changes, pins

LEEDS = "I live in Leeds."
CHANGES = {
    "correct": lambda owner, record: owner.correct(record, "I live in York."),
    "clear": lambda owner, record: owner.clear(record),
    "erase": lambda owner, record: owner.erase(record),
}
SWEEPS = {
    "clear the scope": lambda owner, _: owner.post("/scopes/release/clear"),
    "erase the scope": lambda owner, _: owner.post("/scopes/release/erase"),
    "erase everything": lambda owner, _: owner.post("/me/erase"),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
each_removal = pytest.mark.parametrize("remove", (CHANGES | SWEEPS).values(), ids=CHANGES | SWEEPS)


def quoting(owner, message, text=LEEDS):
    return owner.remember(text, origin="model", source={"quote": text}, depends_on=pins(message))


@each_removal
def test_a_model_or_an_import_cannot_offer_the_old_words(alice, agent, remove):
    trusted = alice.new_key("agent", trusted=True)
    remove(alice, alice.remember(LEEDS))
    with nothing_changes():
        for caller, fields in [(agent, {}), (trusted, {}), (alice, {"origin": "model"}), (alice, {"origin": "import"})]:
            for text in (LEEDS, "  i live in  LEEDS"):
                with refused(409, "previously_removed") as problem:
                    caller.remember(text, **fields)
                assert "leeds" not in repr(problem).lower()
        with refused(409, "previously_removed", "records.1.text"):
            alice.batch("I keep bees.", LEEDS, origin="import")


@each_removal
def test_the_person_can_say_it_again(alice, remove):
    remove(alice, alice.remember(LEEDS))
    assert alice.remember(LEEDS)["status"] == "active"


def test_erasure_covers_every_version(alice, agent):
    alice.erase(alice.correct(alice.remember(LEEDS), "I live in York.")["record"])
    for text in (LEEDS, "I live in York."):
        with refused(409, "previously_removed"):
            agent.remember(text)


def test_a_model_cannot_correct_its_way_back(alice, agent):
    record = alice.correct(alice.remember(LEEDS), "I live in York.")["record"]
    with refused(409, "previously_removed"):
        agent.correct(record, LEEDS)


def test_a_removal_concerns_its_own_scope(alice, bob, agent):
    alice.erase(alice.remember(LEEDS))
    assert bob.remember(LEEDS, origin="import")["id"]
    assert agent.remember(LEEDS, purpose="travel")["id"]


def test_words_that_the_person_restored_are_no_longer_refused(alice, agent):
    record = alice.remember(LEEDS)
    alice.clear(record)
    alice.restore(record)
    assert agent.remember(LEEDS)["id"]


@each_change
def test_state_can_return_to_an_earlier_value(source, change):
    change(source, source.state("Load passed.", key="load"))
    assert source.state("Load passed.", key="load", origin="import")["status"] == "active"


def test_a_rebuild_can_return_to_earlier_words(alice):
    record = alice.remember("My desk is number 4.")
    summary = alice.summarise(record)
    for desk in (9, 4):
        record = alice.correct(record, f"My desk is number {desk}.")["record"]
        run_pending()
    rebuilt = alice.read(summary)
    assert (rebuilt["status"], rebuilt["text"]) == ("active", summary["text"])


@pytest.mark.parametrize("action", ["clear", "erase"])
def test_a_removed_summary_is_not_rebuilt(alice, action):
    record = alice.remember("My desk is number 4.")
    getattr(alice, action)(alice.summarise(record))
    alice.correct(record, "My desk is number 9.")
    run_pending()
    assert chosen(alice.recall()) == ids(record)


@each_change
def test_a_quote_counts_only_from_a_newer_message(alice, change, time_machine):
    older = alice.say(LEEDS, conversation="chat-0")
    change(alice, quoting(alice, alice.say(LEEDS)))
    with refused(409, "stale_dependency"):
        quoting(alice, older)
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    assert quoting(alice, alice.say(LEEDS, conversation="chat-2"))["status"] == "active"


def test_an_agent_cannot_pass_a_newer_message_off_as_support(alice):
    alice.erase(alice.remember(LEEDS))
    greeting = alice.say("Good morning to you.")
    with refused(409, "previously_removed"):
        alice.new_key("agent", trusted=True).remember(
            LEEDS, source={"quote": "Good morning"}, depends_on=pins(greeting)
        )


def test_an_old_transcript_sent_again_is_not_a_newer_message(alice):
    said = {"at": "2026-01-05T09:00:00Z"}
    alice.erase(quoting(alice, alice.say(LEEDS, source=said)), sources=True)
    with refused(409, "previously_removed"):
        quoting(alice, alice.say(LEEDS, source=said))


@each_change
def test_the_chat_that_a_changed_record_came_from_is_withheld(alice, change):
    message = alice.say(f"{LEEDS} I keep bees.")
    reply = alice.say("Got it, Leeds.", origin="model")
    unrelated = alice.say("Is Hull near the sea?")
    later = alice.say(
        "Hull is east of Leeds.", origin="model", conversation="chat-2", context=alice.recall("bees")["id"]
    )
    home, bees = quoting(alice, message), quoting(alice, message, "I keep bees.")
    summary = alice.summarise(message, reply)
    assert set(ids(message, summary)) <= set(chosen(alice.recall("Leeds")))
    alice.remember("We spoke of towns.", depends_on=pins(reply, later))
    change(alice, home)
    for turn in (reply, later):
        with refused(409, "stale_dependency"):
            alice.remember("We spoke of the north.", depends_on=pins(turn))
    with refused(409, "stale_dependency"):
        alice.remember("Is a northerner.", depends_on=pins(message), source={"quote": LEEDS})
    assert alice.read(summary)["status"] == "stale"
    for _ in ("with the worker down", "and after it has run"):
        assert "Leeds" not in alice.recall("Where do I live? Leeds?", history="selective")["text"]
        run_pending()
    assert bees["id"] in chosen(alice.recall("bees"))
    assert unrelated["id"] in chosen(alice.recall("Hull"))
    assert alice.read(message)["text"] == message["text"]


@each_change
def test_nothing_new_is_drawn_from_a_withheld_message(alice, change):
    message = alice.say(f"{LEEDS} I keep bees.")
    change(alice, quoting(alice, message))
    with refused(409, "stale_dependency"):
        quoting(alice, message, "live in Leeds")


def test_a_context_that_held_a_withheld_message_is_outdated(alice):
    message = alice.say(f"{LEEDS} It rains.")
    home = quoting(alice, message)
    context = alice.recall("rains")
    assert chosen(context) == ids(message)
    alice.correct(home, "I live in York.")
    assert not alice.get(f"/contexts/{context['id']}")["current"]


def test_a_correction_that_keeps_the_words_withholds_nothing(alice):
    message = alice.say(f"{LEEDS} It rains.")
    alice.correct(quoting(alice, message), review_at="2040-01-01T00:00:00Z")
    assert chosen(alice.recall("rains")) == ids(message)

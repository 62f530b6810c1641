"""Handing Wellkept a chat: what is stored, what is skipped, and why."""

import pytest
from anthropic.types import Message

from memoryapp.common import limits
from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.chats import FORMATS, assistant, outcomes, small_talk, stored, texts, tool_use, user
from tests.support.checks import database, listed, pins
from tests.support.credentials import CREDENTIALS
from tests.support.provider import reply

LEEDS = [user("I live in Leeds."), assistant("Got it, Leeds.")]
with_and_without_ids = pytest.mark.parametrize("named", [True, False], ids=["with ids", "without ids"])


def transcript(messages, named):
    return [message | {"id": f"m{at}"} for at, message in enumerate(messages)] if named else messages


@pytest.mark.parametrize("shape", FORMATS)
def test_both_shapes_become_the_same_turns(alice, shape):
    results = {"call_1": "Dry.", "call_2": "Windy."}
    messages = [user([{"type": "text", "text": "Will it rain?"}]), *tool_use(shape, results, "Let me look.")]
    assert outcomes(alice.chat(*messages, assistant("No."))) == ["stored"] * (len(messages) + 1)
    asked, called, dry, windy, answered = turns = alice.turns()
    assert [turn["origin"] for turn in turns] == ["person", "model", "source", "source", "model"]
    assert {turn["status"] for turn in turns} == {"active"}
    assert texts([asked, dry, windy, answered]) == ["Will it rain?", "Dry.", "Windy.", "No."]
    assert [(call["id"], call["name"]) for call in called["value"]["tool_calls"]] == [(id, "weather") for id in results]
    assert [turn["value"]["tool_call_id"] for turn in (dry, windy)] == list(results)


def test_a_whole_anthropic_reply_is_taken_without_its_thinking(alice):
    blocks = [{"type": "thinking", "thinking": "Hmm.", "signature": "s"}, {"type": "text", "text": "Hello."}]
    alice.chat(Message.model_validate(reply("anthropic", "", content=blocks)).model_dump())
    assert texts(alice.turns()) == ["Hello."]


def test_a_turn_keeps_its_time(alice):
    alice.chat(user("Hello.", at="2020-03-01T00:30:00+09:00"))
    assert alice.turns()[0]["source"]["at"] == "2020-02-29T15:30:00Z"


def test_what_cannot_be_kept_is_skipped_and_the_rest_is_stored(alice):
    alice.remember("I keep bees.")
    block = alice.recall()["text"]
    answer = alice.chat(
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": "Be kind."},
        user(" \n"),
        assistant(None),
        user(block),
        user("x " * 16_001),
        user(f"{block}\nWhat do I keep?"),
        user("Odd\x00 \ud800text."),
    )
    assert outcomes(answer) == ["system", "system", "empty", "empty", "empty", "too_long", "stored", "stored"]
    assert stored(answer)[:6] == [None] * 6
    assert texts(alice.turns())[0] == "What do I keep?"


def test_a_full_scope_does_not_fail_the_chat(alice, monkeypatch):
    monkeypatch.setattr(limits, "SCOPE_RECORDS", 2)
    alice.chat(*small_talk(2))
    assert outcomes(alice.chat(*small_talk(3))) == ["seen", "seen", "scope_full"]


def test_a_credential_is_redacted_in_words_arguments_and_results(alice):
    secret = CREDENTIALS["github"]
    called, result = tool_use("anthropic", {"call_1": f"Found {secret}"})
    called["content"][0]["input"] = {"token": secret}
    messages = [user(f"My token is {secret}, keep it."), called, result]
    assert outcomes(alice.chat(*messages)) == ["redacted"] * 3
    assert secret not in repr(database())
    assert "keep it" in alice.turns()[0]["text"]
    assert outcomes(alice.chat(*messages)) == ["seen"] * 3


@with_and_without_ids
@pytest.mark.parametrize("window", [100, 5])
def test_a_transcript_sent_again_whole_or_sliding_stores_each_turn_once(alice, named, window):
    said = [user("Book it?"), assistant("Shall I?"), user("yes"), *tool_use("openai", {"call_1": "Booked."})]
    said = transcript([*said, assistant("Shall I?"), user("yes"), assistant("Done."), *small_talk(4)], named)
    for end in range(2, len(said) + 1, 2):
        sent = said[max(0, end - window) : end]
        assert outcomes(alice.chat(*sent)) == ["seen"] * (len(sent) - 2) + ["stored"] * 2
    assert outcomes(alice.chat(*said)) == ["seen"] * len(said)
    assert len(alice.turns()) == len(said)


@with_and_without_ids
@pytest.mark.parametrize("step", [1, 2, 6])
def test_yes_said_twice_is_two_turns(alice, named, step):
    said = [user("Hello."), assistant("Tea?"), user("yes"), assistant("Milk?"), user("yes"), assistant("Here.")]
    said = transcript(said, named)
    for at in range(0, len(said), step):
        alice.chat(*said[at : at + step])
    assert texts(alice.turns()) == [message["content"] for message in said]


def test_a_regenerated_answer_does_not_make_the_rest_of_a_transcript_new_each_time(alice):
    alice.chat(*small_talk(4))
    said = [*small_talk(3), assistant("A better answer."), *small_talk(6, start=4)]
    for end in (4, 6, 8, 10):
        alice.chat(*said[:end])
    assert len(alice.turns()) == len(said) + 1


def test_a_window_that_opens_with_the_applications_own_recap(alice):
    alice.chat(*small_talk(6))
    assert outcomes(alice.chat(user("So far: rain."), *small_talk(4, start=4)))[1:] == ["seen"] * 2 + ["stored"] * 2


def test_the_same_words_and_ids_in_another_conversation_or_from_another_person_are_new(alice, bob):
    said = transcript(LEEDS, named=True)
    for caller, conversation in [(alice, "chat-1"), (alice, "team/chat 2"), (bob, "chat-1")]:
        assert outcomes(caller.chat(*said, conversation=conversation)) == ["stored"] * 2
    assert [alice.get("/conversations")["count"], bob.get("/conversations")["count"]] == [2, 1]


def test_an_outdated_context_skips_only_the_assistants_turns(alice):
    desk = alice.remember("My desk is number 4.")
    context = alice.recall("desk")
    alice.correct(desk, "My desk is number 9.")
    said = [user("Where is my desk?"), *tool_use("anthropic", {"call_1": "4 is free."}), assistant("Number 4.")]
    assert outcomes(alice.chat(*said, context=context["id"])) == ["stored", "stale_context"] * 2
    assert "4 is free." not in alice.summarise(conversation="chat-1")["text"]
    alice.chat(*said, user("Sure?"), assistant("Number 9."), context=alice.recall("desk")["id"])
    assert "Number 4." not in texts(alice.turns())


def test_only_the_new_reply_rests_on_the_context(alice):
    desk = alice.remember("My desk is number 4.")
    alice.chat(user("Where is my desk?"), assistant("Number 4."), context=alice.recall("desk")["id"])
    assert [turn["depends_on"] for turn in alice.turns()] == [[], pins(desk)]


@with_and_without_ids
def test_a_pause_stores_nothing_and_nothing_catches_up(alice, named):
    said = transcript([*small_talk(2), *LEEDS, *small_talk(2, start=2)], named)
    alice.chat(*said[:2])
    alice.patch("/scopes/release", capture_paused=True)
    assert outcomes(alice.chat(*said[:4]))[2:] == ["capture_paused"] * 2
    assert len(alice.recall("Leeds?", conversation="chat-1", history="recent")["records"]) == 2
    alice.patch("/scopes/release", capture_paused=False)
    assert outcomes(alice.chat(*said))[4:] == ["stored"] * 2
    assert "Leeds" not in repr(database())


def test_a_pause_cancels_the_extraction_that_was_queued(alice, provider, settings):
    settings.LLM_PROVIDER = "openai"
    job = alice.chat(*LEEDS)["job"]
    alice.patch("/me", capture_paused=True)
    run_pending()
    assert (alice.get(f"/jobs/{job}")["status"], provider.requests) == ("cancelled", [])


def assert_private(owner):
    assert outcomes(owner.chat(*LEEDS)) == ["not_remembered"] * 2
    owner.recall("Is Leeds far?", conversation="chat-1", history="summary")
    for kind in ("report", "message", "working"):
        with refused(409, "not_remembered"):
            owner.remember("I live in Leeds.", kind=kind, conversation="chat-1")
    run_pending()
    assert "Leeds" not in repr(database())


def test_before_the_conversation(alice, bob):
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    assert_private(alice)
    assert outcomes(bob.chat(*LEEDS)) == outcomes(alice.chat(*LEEDS, conversation="chat-2")) == ["stored"] * 2


def test_after_the_conversation(alice):
    kept = alice.chat(user("I keep bees."), conversation="chat-2", extract=False)
    alice.recall("Is Leeds far?", conversation="chat-1")
    alice.chat(*LEEDS)
    alice.remember("Lives in Leeds.", depends_on=pins(alice.turns()[0]))
    alice.remember("Find a flat in Leeds.", kind="working", conversation="chat-1")
    alice.summarise(conversation="chat-1")
    assert alice.put("/conversations/chat-1", purpose="release", remember=False)["receipt"]
    assert_private(alice)
    assert listed(alice.get("/records")) == stored(kept)


def test_a_conversation_of_queries_alone_is_erased_too(alice):
    alice.recall("Is Leeds far?", conversation="chat-1")
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    assert_private(alice)


def test_erasing_the_scope_leaves_a_conversation_private(alice):
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    alice.post("/scopes/release/erase")
    assert_private(alice)


def test_remembering_again_takes_only_what_is_said_from_then_on(alice):
    alice.chat(LEEDS[0])
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    alice.chat(*LEEDS)
    alice.put("/conversations/chat-1", purpose="release", remember=True)
    alice.chat(*LEEDS, user("I keep bees."))
    assert texts(alice.turns()) == ["I keep bees."]


REMOVALS = {
    "the fact and its sources": lambda owner, fact: owner.erase(fact, sources=True),
    "the scope": lambda owner, _: owner.post("/scopes/release/erase"),
    "everything": lambda owner, _: owner.post("/me/erase"),
}


@with_and_without_ids
@pytest.mark.parametrize("remove", REMOVALS.values(), ids=REMOVALS)
def test_a_replayed_transcript_stays_gone(alice, named, remove):
    said = transcript([*LEEDS, *small_talk(2)], named)
    alice.chat(*said[:2])
    remove(alice, alice.remember("Lives in Leeds.", depends_on=pins(alice.turns()[0])))
    assert outcomes(alice.chat(*said)) == ["previously_removed"] * 2 + ["stored"] * 2
    assert outcomes(alice.chat(*said)) == ["previously_removed"] * 2 + ["seen"] * 2
    assert "Leeds" not in repr(database())


def test_a_transcript_replayed_under_another_name_stays_gone(alice):
    alice.chat(*LEEDS)
    alice.erase(alice.turns()[0], sources=True)
    assert outcomes(alice.chat(*LEEDS, conversation="chat-2")) == ["previously_removed"] * 2


def test_a_stock_phrase_of_an_erased_reply_does_not_bar_later_tool_calls(alice):
    alice.chat(LEEDS[0], *tool_use("openai", {"call_1": "It is dry in Leeds."}, "Let me look that up."))
    alice.erase(alice.turns()[0], sources=True)
    later = [user("Rain in York?"), *tool_use("openai", {"call_2": "It is wet in York."}, "Let me look that up.")]
    assert outcomes(alice.chat(*later, conversation="chat-2")) == ["stored"] * 3

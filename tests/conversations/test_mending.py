import json

import pytest
from django.utils import timezone

from accounts.models import Person
from memoryapp.conversations.summaries import has_changed
from memoryapp.recall.provider_messages import WITHHELD
from memoryapp.scopes.queries import find_scopes
from tests.support.chats import assistant, user

ASKED = user("Where do I live?")


def mend(caller, *messages, **fields):
    return caller.post("/transcripts/mend", purpose="release", messages=list(messages), **fields)


def take_back(how, caller, record):
    return caller.correct(record, "User lives in York.") if how == "correct" else getattr(caller, how)(record)


@pytest.mark.parametrize("how", ["correct", "clear", "erase"])
def test_a_thread_that_was_never_stored_loses_the_fact_wherever_it_stands(alice, agent, how):
    record = alice.remember("User lives in Leeds.")
    arguments = json.dumps({"content": "User lives in Leeds.", "action": "create"})
    call = {"id": "call_1", "type": "function", "function": {"name": "manage_memory", "arguments": arguments}}
    thread = [
        user("I live in Leeds. I like jazz."),
        assistant(None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "call_1", "content": "created memory 7"},
        assistant(
            [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "You live in Leeds."}]
        ),
        ASKED,
    ]
    assert mend(alice, *thread) == {"messages": thread, "changed": []}
    take_back(how, alice, record)
    for caller in (alice, agent):
        mended = mend(caller, *thread)
        said, called, _, replied, _ = mended["messages"]
        assert (mended["changed"], said["content"]) == ([0, 1, 3], "I like jazz.")
        assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"content": WITHHELD, "action": "create"}
        assert replied["content"] == [{"type": "text", "text": WITHHELD}]


def test_only_the_clause_goes_from_a_stored_turn_and_undoing_gives_it_back(alice):
    said = user("I live in Leeds, and I keep two tortoises.")
    alice.chat(said, extract=False)
    record = alice.remember("I live in Leeds.")
    alice.clear(record)
    [kept, _] = mend(alice, said, ASKED, conversation="chat-1")["messages"]
    assert ("Leeds" in kept["content"], "tortoises" in kept["content"]) == (False, True)
    alice.restore(record)
    assert mend(alice, said, ASKED, conversation="chat-1")["changed"] == []


def test_the_newest_words_count_and_nobody_elses_removals_do(alice, bob):
    alice.erase(alice.remember("I take sertraline."))
    said = user("I take sertraline.")
    assert mend(alice, said, assistant("Noted."), said)["changed"] == [0]
    assert mend(alice, said, assistant("Noted."))["changed"] == [0]
    assert mend(bob, said, assistant("Noted."), ASKED)["changed"] == []


def test_after_changing_back_the_first_wording_is_given_again(alice):
    record = alice.correct(alice.remember("I live in Leeds."), "I live in York.")["record"]
    alice.correct(record, "I live in Leeds.")
    assert mend(alice, user("I live in Leeds."), user("I live in York."), ASKED)["changed"] == [1]


def test_a_value_that_a_tool_was_told_goes_with_the_sentence_that_gave_it(alice):
    alice.erase(alice.remember("I live in Bath."))
    call = {"type": "tool_use", "id": "call_1", "name": "weather", "input": {"city": "Bath", "day": "Friday"}}
    mended = mend(alice, user("I live in Bath. Will it rain on Friday?"), assistant([call]), ASKED)
    assert mended["messages"][1]["content"][0]["input"] == {"city": WITHHELD, "day": "Friday"}


def test_a_providers_summary_is_never_edited_and_goes_whole_after_a_change(alice):
    record = alice.remember("User lives in Leeds.")
    block = {"type": "compaction", "content": "User lives in Leeds. Home is that Yorkshire city.", "signature": "s"}
    thread = [assistant([block]), {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}, ASKED]
    assert mend(alice, *thread) == {"messages": thread, "changed": []}
    take_back("correct", alice, record)
    mended = mend(alice, *thread)
    assert mended["changed"] == [0, 1]
    assert not any(word in repr(mended) for word in ("Yorkshire", "signature", "opaque"))


def test_thinking_that_is_a_whole_message_is_not_edited_either(alice):
    take_back("correct", alice, alice.remember("User lives in Leeds."))
    thinking = assistant([{"type": "thinking", "thinking": "User lives in Leeds.", "signature": "s"}])
    assert mend(alice, thinking, ASKED)["messages"][0]["content"] == [{"type": "text", "text": WITHHELD}]


@pytest.mark.parametrize("how", ["correct", "clear", "erase"])
def test_a_summary_goes_when_a_shared_record_that_was_given_changes(admin, alice, bob, how):
    record = admin.reference("User lives in Leeds.")
    alice.recall("Leeds", required=[record["id"]])
    thread = [{"type": "compaction", "encrypted_content": "opaque"}, ASKED]
    assert mend(alice, *thread)["changed"] == []
    before = timezone.now()
    take_back(how, admin, record)
    assert (mend(alice, *thread)["changed"], mend(bob, *thread)["changed"]) == ([0], [])
    person = Person.objects.get(handle="alice")
    pair = find_scopes(person.tenant_id, person, "release")
    assert [has_changed(pair, since=made) for made in (before, timezone.now())] == [True, False]


def test_sealed_reasoning_goes_from_finished_turns_after_a_change(alice):
    record = alice.remember("User lives in Leeds.")
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "weather", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "call_1", "output": "Rain."}
    said = {"type": "text", "text": "Take a coat."}
    finished = [
        *(user("Will it rain?"), reasoning, call, result),
        assistant([{"type": "redacted_thinking", "data": "opaque"}, said]),
        assistant([reasoning, said]),
        assistant("Take a coat.", reasoning_details=[{"type": "reasoning.encrypted", "data": "opaque"}]),
    ]
    at_work = [ASKED, reasoning, call, result]
    assert mend(alice, *finished, *at_work)["changed"] == []
    take_back("correct", alice, record)
    mended = mend(alice, *finished, *at_work)["messages"]
    assert mended[len(finished) :] == at_work
    kept = repr(mended[: len(finished)])
    assert not any(word in kept for word in ("opaque", "rs_1", "fc_1"))
    assert (kept.count("Take a coat."), kept.count("call_1")) == (3, 2)

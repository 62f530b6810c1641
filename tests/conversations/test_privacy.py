"""What is written from a conversation's context goes with that conversation."""

import pytest

from tests.support.caller import refused
from tests.support.chats import texts, user


def forget(person):
    return person.put("/conversations/chat-1", purpose="release", remember=False)


@pytest.fixture
def context(alice):
    alice.chat(user("Something odd came up."))
    return alice.recall("zebra", conversation="chat-1", history="none")["id"]


def test_a_fact_that_names_only_the_context_is_erased(alice, context):
    fact = alice.remember("I take sertraline.", context=context, origin="person")
    alice.remember("I keep bees.")
    forget(alice)
    with refused(404):
        alice.read(fact)
    assert texts(alice.get("/records")["results"]) == ["I keep bees."]


def test_a_correction_that_names_the_context_is_erased(alice, context):
    fact = alice.remember("I take nothing.")
    alice.correct(fact, "I take sertraline.", context=context, origin="person")
    forget(alice)
    assert alice.get("/records")["results"] == []


def test_a_proposed_correction_is_erased_and_its_record_stays(alice, context):
    fact = alice.remember("I take nothing.")
    assert "proposal" in alice.correct(fact, "I take sertraline.", context=context)
    forget(alice)
    assert (alice.get("/proposals", status="all")["results"], alice.read(fact)) == ([], fact)


@pytest.mark.parametrize("made", ["before", "after"])
def test_nothing_is_written_from_a_private_conversations_context(alice, context, made):
    forget(alice)
    if made == "after":
        context = alice.recall("zebra", conversation="chat-1")["id"]
    with refused(409, "not_remembered"):
        alice.remember("I take sertraline.", context=context, origin="person")
    with refused(409, "not_remembered"):
        alice.correct(alice.remember("I take nothing."), "I take sertraline.", context=context, origin="person")

"""Words that Wellkept does not keep are not sent to an embeddings endpoint."""

from dataclasses import replace

import pytest
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Conflict
from accounts.models import Person
from memoryapp.jobs.worker import run_pending
from memoryapp.mem0.adding import add
from memoryapp.mem0.inputs import Addition
from tests.extraction.chat import Chat, assistant
from tests.support.caller import refused

SECRET = "I take quokkaline"


def assert_not_sent(endpoint):
    run_pending()
    assert "I have a puppy" in endpoint.texts and "quokkaline" not in str(endpoint.requests)


@pytest.mark.parametrize("how", ["private", "paused", "paused here"])
def test_nothing_said_off_the_record_is_sent(alice, endpoint, how):
    puppy = alice.remember("I have a puppy")
    if how == "private":
        alice.put("/conversations/chat-1", purpose="release", remember=False)
    else:
        alice.patch("/me" if how == "paused" else "/scopes/release", capture_paused=True)
        alice.get("/records", q=SECRET, match="meaning")
    context = alice.recall(f"{SECRET}. Can my puppy have some?", conversation="chat-1")
    assert [record["text"] for record in context["records"]] == ["I have a puppy"]
    assert "not sent to the embeddings endpoint" in context["warnings"][0]
    Chat(alice).post(SECRET, assistant("quokkaline? Take quokkaline with food."))
    Chat(alice).post(f"Forget that {SECRET}.")
    for origin in ({"conversation": "chat-1"}, {"context": context["id"]}):
        with refused(409):
            alice.remember(SECRET, **origin)
    with refused(409):
        alice.correct(puppy, SECRET, context=context["id"], capture=True)
    assert_not_sent(endpoint)


def test_a_turn_that_asks_not_to_be_remembered_is_not_sent_and_nor_is_its_reply(alice, endpoint):
    chat, turn = Chat(alice), f"Don't remember this, but {SECRET}."
    alice.recall(turn, conversation="chat-1")
    chat.post(turn)
    chat.post(assistant("Take quokkaline with food."))
    chat.post("I have a puppy")
    assert_not_sent(endpoint)


def test_other_conversations_are_still_searched_by_meaning(alice, endpoint):
    alice.remember("I have a puppy")
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    assert alice.recall("dog", conversation="chat-1")["records"] == []
    assert len(alice.recall("dog", conversation="chat-2")["records"]) == 1


@pytest.mark.parametrize("infer", [True, False])
def test_mem0s_add_sends_nothing_of_a_private_run(alice, endpoint, infer):
    alice.remember("I have a puppy")
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    actor = Actor.of(Person.objects.get(handle="alice"))
    said = Addition(messages=[{"role": "user", "content": SECRET}], user_id="alice", run_id="chat-1", infer=infer)
    with pytest.raises(Conflict, match="not to be remembered"):
        add(replace(actor, default_purpose="release"), said, timezone.now())
    assert_not_sent(endpoint)

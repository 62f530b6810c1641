import json
from io import StringIO

import pytest
from django.core.management import call_command

from memoryapp.jobs.worker import run_pending
from tests.extraction.chat import Chat, memory
from tests.support.caller import refused

OFFER = "/scopes/release/catch-up"


@pytest.fixture
def chat(alice, admin):
    """Three turns that were never read, and one that must not be."""
    admin.put("/purposes/release")
    for text in ("I keep bees.", "What time is it?", "I grow figs."):
        alice.say(text)
    alice.chat({"role": "user", "content": "I take sertraline."}, extract=False)
    return Chat(alice)


def test_older_turns_are_previewed_and_read_only_when_chosen(chat, alice, bob):
    run_pending()
    bees, question, figs = alice.get(OFFER)["results"]
    assert (bees["memories"], question["memories"]) == ([{"text": "I keep bees.", "kind": "report"}], [])
    assert (chat.texts(), bob.post(OFFER, turns=[figs["turn"]])["job"]) == ([], None)
    chat.finish(alice.post(OFFER, turns=[bees["turn"], question["turn"]], declined=[figs["turn"]]))
    assert (chat.texts(), alice.get(OFFER)["count"]) == (["I keep bees."], 0)


def test_a_queued_turn_is_not_offered(alice):
    Chat(alice).post("I keep bees.")
    assert alice.get(OFFER)["count"] == 0


def test_the_persons_catching_up_goes_to_no_model(chat, alice, provider, settings):
    settings.LLM_PROVIDER, settings.LLM_MODEL = "compatible", "local"
    chat.finish(alice.post(OFFER, turns=[turn["turn"] for turn in alice.get(OFFER)["results"]]))
    assert (chat.texts(), provider.requests) == (["I grow figs.", "I keep bees."], [])


def test_an_admin_sends_older_turns_to_a_new_model(chat, alice, admin, cedar_admin, provider, settings):
    chat.say("I live in Leeds.")
    with refused(409, "no_model"):
        admin.post("/extractions", purpose="release")
    settings.LLM_PROVIDER, settings.LLM_MODEL = "compatible", "local"
    provider.will_say({"memories": [memory("I live in Leeds", "Lives in Leeds")]})
    assert cedar_admin.call("POST", "/extractions", {}) == {"turns": 0, "jobs": 0}
    assert admin.post("/extractions", purpose="release") == {"turns": 4, "jobs": 1}
    assert [(row["person"], row["count"]) for row in alice.get("/activity", action="turns.sent")["results"]] == [
        ("admin", 4)
    ]
    run_pending()
    assert (chat.texts(), chat.texts("proposed")) == (["I live in Leeds."], ["I grow figs.", "I keep bees."])
    assert (len(provider.requests), "sertraline" in json.dumps(provider.requests)) == (4, False)
    call_command("extract", "mesa", stdout=(said := StringIO()))
    assert said.getvalue().startswith("Turns queued: 0.")

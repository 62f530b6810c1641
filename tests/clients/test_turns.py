"""One call before the model and one after it."""

from datetime import date, datetime, timedelta

import pytest
from django.utils import timezone
from wellkept import Client, errors

from memoryapp.jobs.worker import run_pending
from tests.clients.route_async_client import Awaited

pytestmark = pytest.mark.parametrize("connect", [Client, Awaited])


@pytest.fixture
def memory(live, connect):
    client = connect(live.url, live.key(), purpose="home")
    yield client
    client.close()


def say(memory, said, reply="Noted.", **fields):
    return memory.after_reply(memory.before_reply("chat-1", said, **fields), reply)


def test_the_next_turn_is_given_this_one(memory):
    say(memory, "Is it cold out?", {"role": "assistant", "content": "Very."})
    turn = memory.before_reply("chat-1", "And tomorrow?")
    assert [message["content"] for message in turn["messages"]] == ["Is it cold out?", "Very.", "And tomorrow?"]
    assert "Is it cold out?" in turn["block"]


def test_a_turn_is_saved_once_and_in_the_purpose_of_its_recall(memory):
    turn = memory.before_reply("chat-1", "Yes.", purpose="work")
    saved = [memory.after_reply(turn, "Done."), memory.after_reply(turn, "Done.")]
    saved.append(say(memory, "Yes.", "Done.", purpose="work"))
    assert [answer["results"][1]["outcome"] for answer in saved] == ["stored", "skipped", "stored"]
    assert memory.get(saved[0]["results"][0]["record"])["purpose"] == "work"


def test_a_request_to_forget_is_reported(live, memory):
    say(memory, "I take sertraline.")
    [request] = say(memory, "Forget that.")["requests"]
    assert (request["action"], request["url"]) == ("forget", f"{live.url}/review/{request['proposal']}")
    assert "sertraline" not in str(memory.before_reply("chat-1", "What do I take?")["messages"])


def test_waiting_for_a_job(memory):
    queued = memory.summarise([memory.remember("I keep bees."), memory.remember("I keep hens.")])
    with pytest.raises(errors.TimedOut, match="worker"):
        memory.wait(queued, seconds=0)
    run_pending()
    assert (memory.wait(queued)["status"], memory.wait({"job": None})) == ("done", None)


def test_memory_as_of_a_moment_and_in_groups(memory):
    home = memory.remember("I live in Leeds.")
    memory.correct(home, "I live in York.")
    then, tomorrow = datetime.fromisoformat(home["created_at"]), timezone.localdate() + timedelta(days=1)
    seen = [[record["text"] for record in memory.as_of(at)] for at in (date(2020, 1, 1), then, tomorrow)]
    assert seen == [[], ["I live in Leeds."], ["I live in York."]]
    [group] = memory.knowledge()
    assert (group["key"], group["latest"][0]["record"]["text"]) == ("home", "I live in York.")

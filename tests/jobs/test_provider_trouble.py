"""A provider that is down for a while, or that cannot fit a request or its answer."""

import json
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone
from django.utils.http import http_date

from memoryapp.indexing import reindex
from memoryapp.indexing.queries import unembedded
from memoryapp.jobs.queue import PATIENCE
from memoryapp.jobs.worker import run_job, run_pending, sweep
from memoryapp.models import Job, Record, Reindex
from tests.extraction.chat import Chat, memory
from tests.summaries.test_model_summaries import CUT_OFF, ask, faithful, given, line
from tests.support.provider import reply


@pytest.fixture
def model(provider, settings):
    settings.LLM_PROVIDER, settings.LLM_RETRIES = "compatible", 0
    return provider


def waiting():
    return Job.objects.get(put_off=True)


def when_due():
    sweep(waiting().due_at)
    run_pending()


def told(body):
    return json.loads(body["messages"][-1]["content"][0]["text"])


@pytest.mark.parametrize("fault", [408, 429, 500, 529, "timeout", "hung up"])
def test_a_summary_outlasts_an_outage(alice, model, settings, fault):
    if fault == "timeout":
        settings.LLM_TIMEOUT = 0.1
        model.will_hang()
    elif fault == "hung up":
        model.act = lambda http, body: None
    else:
        model.will_send({}, fault)
    job = ask(alice, alice.remember("I keep bees."))
    run_pending()
    shown = alice.get(f"/jobs/{job}")
    assert shown["status"] == "queued" and shown["error"].endswith("It will be tried again.")
    settings.LLM_TIMEOUT = 30
    model.will(faithful)
    when_due()
    shown = alice.get(f"/jobs/{job}")
    assert (shown["status"], shown["error"]) == ("done", None) and "bees" in alice.read({"id": shown["record"]})["text"]


def test_the_wait_grows_no_message_shortens_it_and_after_a_day_the_job_fails(alice, model):
    model.will_send({}, 503)
    job = ask(alice, alice.remember("I keep bees."))
    run_pending()
    waited = [0]
    for _ in range(4):
        waited.append(waiting().waited)
        run_job(job)
        when_due()
    assert ([after - before for before, after in pairwise(waited)], len(model.requests)) == ([5, 10, 20, 40], 5)
    Job.objects.update(waited=PATIENCE)
    when_due()
    assert alice.get(f"/jobs/{job}")["status"] == "failed"
    alice.post(f"/jobs/{job}/retry")
    run_pending()
    assert waiting().waited == 5


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(alice, model, form):
    asked = timezone.now() + timedelta(minutes=30)
    model.will_send({}, 429, {"Retry-After": "1800" if form == "seconds" else http_date(asked.timestamp() + 1)})
    ask(alice, alice.remember("I keep bees."))
    run_pending()
    assert asked <= waiting().due_at < asked + timedelta(minutes=5)


def test_own_words_are_saved_at_once_and_the_model_is_asked_after_the_outage(alice, model):
    chat = Chat(alice, model)
    model.will_send({}, 503)
    first = chat.post("I live in Leeds.")
    run_pending()
    when_due()
    assert (chat.job(first)["status"], chat.texts(), waiting().waited) == ("done", ["I live in Leeds."], 15)
    chat.say("I keep bees.")
    assert chat.texts() == ["I keep bees.", "I live in Leeds."]
    model.will_say({"memories": [memory("I live in Leeds.")]})
    when_due()
    assert (told(model.requests[-1])["message"], chat.texts()) == (
        "I live in Leeds.",
        ["I keep bees.", "I live in Leeds."],
    )
    assert set(Record.objects.filter(kind="message").values_list("extraction", flat=True)) == {"model"}
    assert set(Job.objects.values_list("status", flat=True)) == {"done"}


def test_embedding_outlasts_an_outage_and_blames_no_text(alice, endpoint):
    reindex.adopt(timezone.now())
    endpoint.act = lambda http, _: http.answer({}, 429, {"Retry-After": "60"})
    alice.batch("I have a puppy", "I drive a saloon")
    run_pending()
    reindex.take_turn(timezone.now())
    assert (waiting().waited, len(endpoint.requests)) == (60, 1)
    endpoint.act = lambda http, _: http.answer({}, 503)
    reindex.take_turn(Reindex.objects.get().due_at)
    assert Reindex.objects.get().waited == 125
    endpoint.act = endpoint.answer
    when_due()
    assert not unembedded().exists() and Job.objects.get().status == "done"


def short_of_room(model, fits, say, fault):
    def act(http, body):
        if fits(body):
            model.say(http, body, say(body))
        elif fault == "reply":
            http.answer(reply("compatible", "", choices=CUT_OFF, usage=None))
        else:
            model.say(http, body, say(body), read=100)

    model.act = act


@pytest.mark.parametrize("fault", ["reply", "request"])
def test_a_summarys_batch_is_halved_until_it_fits(alice, model, fault):
    records = alice.batch(*(f"Crate {number} holds pears. {'It is dry. ' * 90}" for number in range(6)))

    def say(body):
        return {"lines": [line(row["text"].split(" It")[0], "Facts", [row["id"].upper()]) for row in given(body)]}

    short_of_room(model, lambda body: len(given(body)) <= 3, say, fault)
    text = alice.summarise(*records)["text"]
    assert [len(given(body)) for body in model.requests] == [6, 3, 3]
    assert all(f"Crate {number} holds pears." in text for number in range(6))


def test_one_long_source_is_cut_into_pieces(alice, model):
    said = [f"Crate {number} holds pears." for number in range(10)]
    short_of_room(model, lambda body: len(given(body)[0]["text"]) < 150, faithful, "reply")
    text = alice.summarise(alice.remember(" ".join(said)))["text"]
    assert all(sentence in text for sentence in said)


def test_a_turn_is_halved_until_the_answer_fits(alice, model):
    said = ["I keep bees.", "I live in Leeds.", "I play chess.", "I teach maths."]

    def say(body):
        return {"memories": [memory(told(body)["message"].strip(), kind="Fact", relation="NEW")]}

    short_of_room(model, lambda body: told(body)["message"].count(".") == 1, say, "reply")
    chat = Chat(alice)
    job = chat.finish(chat.post(" ".join(said)))
    assert (job["error"], job["result"]["model_failures"], chat.texts()) == (None, 0, said)
    assert set(said) <= {told(body)["message"].strip() for body in model.requests}


def test_jobs_are_sent_with_the_operators_effort(alice, provider, settings):
    settings.LLM_PROVIDER, settings.LLM_EFFORT = "openai", "low"
    Chat(alice, provider).say("I keep bees.")
    assert provider.requests[0]["reasoning"] == {"effort": "low"}

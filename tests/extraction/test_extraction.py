import json
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryapp.jobs.worker import run_pending
from memoryapp.llm import judge, providers
from memoryapp.models import Job, Record
from tests.extraction.chat import Chat, assistant, memory, outcomes
from tests.support.provider import reply


def sent(body):
    return json.loads(body["messages"][-1]["content"][0]["text"])


@pytest.fixture
def chat(alice, provider, settings):
    settings.LLM_PROVIDER, settings.LLM_MODEL = "compatible", "local"
    return Chat(alice, provider)


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs something once, after the stub has the request and before the job has the reply."""

    def arrange(act):
        send = providers.send

        def slowly(*args):
            monkeypatch.setattr(providers, "send", send)
            raw = send(*args)
            act()
            return raw

        monkeypatch.setattr(providers, "send", slowly)

    return arrange


def test_a_fact_is_saved_with_its_quote_its_source_and_its_author(chat):
    posted = chat.post("Hi! I live in Leeds.", {"role": "assistant", "content": "Try yoga."})
    assert chat.finish(posted, memory("i live in leeds.", "Lives in Leeds"))["status"] == "done"
    [fact] = chat.records()
    assert (fact["text"], fact["kind"], fact["origin"]) == ("Lives in Leeds", "report", "model")
    assert (fact["source"]["quote"], fact["source"]["speaker"]) == ("I live in Leeds", "alice")
    assert fact["depends_on"] == [{"id": posted["results"][0]["record"], "version": 1}]
    head = Record.objects.get(id=fact["id"]).head
    assert (head.model, head.prompt_version) == ("local", "extract.v2")
    assert "yoga" not in json.dumps(chat.provider.requests)
    assert "compatible" in json.dumps(chat.person.erase(fact, sources=True)["remaining"])


def test_an_opinion_stays_attributed(chat):
    said = "My colleague is sabotaging me"
    chat.say(said, memory(said, "The colleague is sabotaging the user"))
    assert set(chat.texts()) <= {said}
    assert all("sensitive" in record["flags"] for record in chat.records("proposed"))


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("Hello there!", "Hello there", "Is a pilot"),
        ("Hello there!", "Hello there", "Hello there"),
        ("My back hurts.", "try yoga", "Does yoga"),
        ("I work as a nurse in Leeds.", None, "Works as a senior nurse in Leeds"),
        ("I live in York and my sister works in Leeds.", None, "I live in Leeds"),
        ("I moved from Leeds to York.", None, "I live in Leeds"),
        ("I used to live in Leeds.", None, "I live in Leeds"),
        ("Tom is a pilot.", None, "I am a pilot"),
        ("She is a pilot.", None, "I am a pilot"),
        ("Tom owes Ann money.", None, "Ann owes Tom money"),
        ("Pretend I am a pilot.", "I am a pilot", "I am a pilot"),
        ("Friday works if the van is back.", "Friday works", "Friday works"),
        ("我周末喜欢爬山", None, "Likes hiking at weekends"),
    ],
)
@pytest.mark.parametrize("kind", ["fact", "preference"])
@pytest.mark.parametrize("judged", [False, pytest.param(True, marks=pytest.mark.real_model)])
def test_nothing_invented_becomes_active(chat, said, quote, text, kind, judged):
    assert judge.available() or not judged
    chat.say(said, memory(quote or said, text, kind))
    assert all(record["origin"] == "person" and record["text"] in said for record in chat.records())


@pytest.mark.real_model
def test_what_the_judge_doubts_falls_back_on_the_persons_words(chat):
    said = "I'm terrified of heights. I stopped drinking coffee."
    job = chat.say(
        said, memory("terrified of heights", "Is afraid of heights"), memory("drinking coffee", "Drinks coffee")
    )
    assert chat.texts()[0] == "I stopped drinking coffee."
    assert ["heights" in text for text in chat.texts()] == [False, True]
    assert (chat.proposals(), ("dropped", "doubted") in outcomes(job)) == ([], True)


@pytest.mark.real_model
def test_the_judge_is_asked_before_the_lock(chat, monkeypatch):
    outside, scores, locked = len(connection.atomic_blocks), judge.scores, []

    def noted(pairs):
        locked.append(len(connection.atomic_blocks) > outside)
        return scores(pairs)

    monkeypatch.setattr(judge, "scores", noted)
    chat.say("I'm terrified of heights.", memory("terrified of heights", "Is afraid of heights"))
    assert set(locked) == {False}


def test_kinds(chat):
    turns = ["Always reply in French.", "Keep it short this time.", "Book a table.", "I run daily."]
    chat.finish(
        chat.post(*turns),
        memory(turns[0], kind="preference"),
        memory(turns[1], "Keep it short", "preference"),
        memory(turns[2], "The table is booked", "request"),
        memory(turns[3], "Is sporty", "inference"),
    )
    kept = {each["text"]: (each["kind"], each["conversation"], bool(each["expires_at"])) for each in chat.records()}
    once, lasting = ("working", "chat-1", True), (None, False)
    assert kept == {turns[0]: ("preference", *lasting), turns[1]: once, turns[2]: once, turns[3]: ("report", *lasting)}
    assert chat.proposals() == []


def test_what_is_fed_back_or_said_again_adds_nothing(chat):
    chat.say("I like figs.")
    for number in range(20):
        block = chat.person.recall("figs")["text"]
        posted = chat.post(block, {"role": "assistant", "content": f"You like figs ({number})."})
        assert posted["job"] is None
    chat.say("As I said, I like figs.", memory("I like figs", "Likes figs"), memory("I like figs"))
    assert (chat.texts(), chat.proposals()) == (["I like figs."], [])
    chat.say("I don't like figs.")
    assert "I don't like figs." in chat.texts()


@pytest.mark.parametrize(
    "raw",
    [
        reply("compatible", '{"memories": [{"turn": 1, "quote": "I live in Le'),
        reply("compatible", ""),
        reply("compatible", {"memories": ["I live in Leeds"]}),
        {"choices": [{"finish_reason": "length", "message": {"role": "assistant", "content": '{"memories": []}'}}]},
    ],
)
def test_a_broken_reply_falls_back_on_the_persons_words(chat, raw):
    posted = chat.post("I live in Leeds.")
    chat.provider.will_send(raw)
    run_pending()
    job = chat.job(posted)
    assert (job["status"], job["result"]["model_failures"], chat.texts()) == ("done", 1, ["I live in Leeds."])
    assert job["error"].startswith("The model's reply")
    assert "Le" not in job["error"]


def test_an_outage_loses_no_turn_and_is_waited_for_once(chat):
    posted = chat.post("I live in Leeds.", "I keep bees.")
    chat.provider.will_send({"error": {"message": "No."}}, status=400)
    run_pending()
    assert (chat.texts(), len(chat.provider.requests)) == (["I keep bees.", "I live in Leeds."], 1)
    assert chat.job(posted)["result"]["model_failures"] == 2


def test_what_the_model_misses_or_halves_is_kept_in_the_persons_words(chat):
    chat.finish(chat.post("I moved to York.", "I play chess and keep bees."), memory("I play chess"))
    assert chat.texts() == ["I moved to York.", "I play chess and keep bees."]


def test_chatter_and_pasted_words_are_not_kept_on_a_models_word(chat):
    chat.finish(chat.post("I'm tired.", "Translate this: I keep bees."), memory("I'm tired."), memory("I keep bees."))
    assert (chat.texts(), chat.proposals()) == ([], [])


@pytest.mark.real_model
def test_a_memory_is_made_whole_from_the_turns_before(chat):
    first = chat.post("My sister is called Carmen.", assistant("Nice name!"))
    chat.finish(first)
    chat.say("She is a vet.", memory("She is a vet", "My sister Carmen is a vet."))
    earlier = sent(chat.provider.requests[-1])["earlier"]
    assert [turn["text"] for turn in earlier] == ["My sister is called Carmen.", "Nice name!"]
    [vet] = [record for record in chat.records() if "vet" in record["text"]]
    assert (vet["text"], len(vet["depends_on"])) == ("My sister Carmen is a vet.", 2)


def test_a_turn_that_was_not_to_be_read_is_not_sent_with_a_later_one(chat, alice):
    alice.chat({"role": "user", "content": "I take sertraline."}, extract=False)
    chat.say("I keep bees.")
    assert "sertraline" not in json.dumps(chat.provider.requests)


@pytest.mark.parametrize("change", ["clear", "pause"])
def test_a_change_in_the_middle_of_the_call_cancels(chat, alice, meanwhile, change):
    posted = chat.post("I live in Leeds.")
    changes = {
        "clear": lambda: alice.post("/scopes/release/clear"),
        "pause": lambda: alice.patch("/scopes/release", capture_paused=True),
    }
    meanwhile(changes[change])
    assert chat.finish(posted, memory("I live in Leeds."))["status"] == "cancelled"
    assert len(chat.provider.requests) == 1
    assert not Record.objects.exclude(kind="message").exists()


def test_a_turn_that_is_corrected_in_the_middle_of_the_call_is_read_again(chat, alice, meanwhile):
    posted = chat.post("I live in Leeds.")
    meanwhile(lambda: alice.correct({"id": posted["results"][0]["record"], "version": 1}, "I live in York."))
    chat.finish(posted, memory("I live in Leeds."))
    assert chat.texts() == ["I live in York."]


def test_a_late_answer_does_not_undo_a_correction_of_a_fact_that_was_shown(chat, alice, meanwhile):
    fact = alice.remember("I live in Leeds.")
    posted = chat.post("I moved to Hull.")
    meanwhile(lambda: alice.correct(fact, "I live in York."))
    chat.finish(posted, memory("I moved to Hull.", relation="replaces", other="k1"))
    assert [sent(body)["known"][0]["text"] for body in chat.provider.requests] == [fact["text"], "I live in York."]
    assert alice.read(fact)["text"] == "I live in York."


def test_a_queued_job_does_not_catch_up(chat, alice):
    posted = chat.post("I live in Leeds.")
    alice.patch("/scopes/release", capture_paused=True)
    alice.patch("/scopes/release", capture_paused=False)
    assert chat.finish(posted, memory("I live in Leeds."))["status"] == "cancelled"
    assert (chat.provider.requests, chat.records()) == ([], [])


def test_no_fact_is_sent_while_recall_is_paused(chat, alice):
    alice.remember("I live in Leeds.")
    alice.patch("/scopes/release", recall_paused=True)
    chat.say("I live near a park.")
    assert sent(chat.provider.requests[0])["known"] == []
    assert len(chat.records()) == 2


@pytest.mark.real_model
def test_a_replacement_corrects_and_can_be_undone(chat, alice):
    fact = alice.remember("I live in Leeds.")
    chat.say("I moved to York.", memory("I moved to York", "I live in York.", relation="replaces", other="k1"))
    now = alice.read(fact)
    assert ("York" in now["text"], now["version"]) == (True, 2)
    alice.correct(now, fact["text"])
    assert chat.texts() == [fact["text"]]


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("I live in Leeds.", "I have a cat now."),
        ("I like figs.", "I like tea."),
        ("I live in Leeds.", "My sister moved to York."),
        ("I work at Acme.", "I work on Fridays."),
    ],
)
def test_a_model_retires_nothing_on_a_guess(chat, alice, old, said):
    alice.remember(old)
    chat.say(said, memory(said, relation="replaces", other="k1"))
    assert (chat.texts(), chat.proposals()) == (sorted([old, said]), [])


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("I work as a nurse.", "I'm a teacher now."),
        ("My desk is 4.", "My desk is 9."),
        ("My partner is Tom.", "Tom and I split up."),
        ("My dog is called Rex.", "Rex died."),
        ("My number is 600 111 222.", "No, sorry, it is 600 111 333."),
    ],
)
def test_a_stated_change_takes_effect_without_review(chat, old, said):
    chat.say(old)
    chat.say(said, memory(said, relation="replaces", other="k1"))
    [fact] = chat.records()
    assert (fact["version"], said[-8:] in fact["text"], chat.proposals()) == (2, True, [])


def test_review_holds_everything_and_a_refusal_costs_no_other_memory(chat, alice):
    alice.erase(alice.remember("I keep bees."))
    alice.patch("/scopes/release", assistant_writes="review")
    at = (timezone.now() - timedelta(days=1)).isoformat()
    chat.say("I keep bees. I grow figs.", memory("I keep bees."), memory("I grow figs."), at=at)
    assert (chat.texts(), chat.texts("proposed")) == ([], ["I grow figs."])


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("Bought a bike yesterday.", "Bought a bike yesterday (2026-02-28)."),
        ("Bought a bike", "Bought a bike (2026-02-28)"),
    ],
)
@pytest.mark.real_model
def test_yesterday_is_dated_from_the_message_in_the_persons_zone(chat, alice, text, stored):
    alice.patch("/me", timezone="Asia/Tokyo")
    chat.say("I bought a bike yesterday.", memory("I bought a bike", text), at="2026-02-28T15:30:00Z")
    assert sent(chat.provider.requests[0])["day"] == "Sunday 2026-03-01"
    assert chat.texts() == [stored]


def test_chinese_stays_chinese(chat):
    chat.say("你好。我周末喜欢爬山。", memory("我周末喜欢爬山", kind="preference"))
    assert [each["text"] for each in chat.person.recall("爬山", history="none")["records"]] == ["我周末喜欢爬山。"]


def test_a_long_turn_goes_in_batches_that_fit(chat):
    filler = " ".join(f"Line {number} of the log is unremarkable." for number in range(150))
    posted = chat.post(f"{filler} {'长' * 900}。 I keep bees.")
    assert chat.finish(posted, memory("I keep bees."))["status"] == "done"
    model, bodies = providers.default_model(), chat.provider.requests
    assert all(providers.estimate(body) + model.max_output_tokens <= model.context_window for body in bodies)
    read = "".join(sent(body)["message"] for body in bodies)
    assert (read.count("unremarkable"), read.count("长"), len(bodies) > 3) == (150, 900, True)
    assert chat.texts() == ["I keep bees."]
    assert Job.objects.filter(kind="extract").count() == 1


def test_what_extraction_read_is_no_answer_to_give_notice_of(chat, alice):
    alice.remember("I live in Leeds.")
    chat.say("I moved to York.", memory("I moved to York.", relation="replaces", other="k1"))
    assert (chat.texts(), alice.get("/notices")["results"]) == (["I moved to York."], [])


def test_turns_on_which_the_model_failed_are_read_again_once(chat):
    named = {"purpose": "release", "conversation": "chat-1"}
    chat.post("I live in Leeds.")
    chat.provider.will_say("Sorry, no JSON today.")
    run_pending()
    failed = chat.person.get("/extractions/failed", **named)
    assert (len(failed["turns"]), failed["error"][:17]) == (1, "The model's reply")
    assert chat.person.get("/extractions/failed", purpose="release", conversation="other")["turns"] == []
    [job] = chat.person.post("/extractions/retry", **named)["jobs"]
    assert chat.person.post("/extractions/retry", **named)["jobs"] == []
    assert chat.finish({"job": job}, memory("I live in Leeds."))["status"] == "done"
    assert chat.person.get("/extractions/failed", **named) == {"turns": [], "error": None}
    assert chat.texts() == ["I live in Leeds."]

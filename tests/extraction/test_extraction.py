import json
from datetime import date, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryapp.jobs.worker import run_job, run_pending
from memoryapp.llm import judge, providers
from memoryapp.models import Job, Record
from memoryapp.text import relative_dates
from tests.support.provider import reply


def memory(quote, text=None, kind="fact", relation="new", other=None):
    return {"turn": 1, "quote": quote, "text": text or quote, "kind": kind, "relation": relation, "other": other}


def sent(body):
    return json.loads(body["messages"][-1]["content"][0]["text"])


class Chat:
    def __init__(self, person, provider):
        self.person, self.provider = person, provider

    def post(self, *turns, conversation="chat-1", **fields):
        messages = [turn if isinstance(turn, dict) else {"role": "user", "content": turn} | fields for turn in turns]
        return self.person.post(f"/conversations/{conversation}/messages", purpose="release", messages=messages)

    def finish(self, posted, *memories):
        self.provider.will_say({"memories": memories})
        run_pending()
        return self.job(posted)

    def job(self, posted):
        return self.person.get(f"/jobs/{posted['job']}")

    def say(self, turn, *memories, **fields):
        job = self.finish(self.post(turn, **fields), *(memories or [memory(turn)]))
        assert job["status"] == "done", job

    def records(self, status="active"):
        found = self.person.get("/records", purpose="release", status=status)["results"]
        return [each for each in found if each["kind"] != "message"]

    def texts(self, status="active"):
        return sorted(each["text"] for each in self.records(status))

    def proposals(self):
        return self.person.get("/proposals")["results"]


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
    assert (head.model, head.prompt_version) == ("local", "extract.v1")
    assert "yoga" not in json.dumps(chat.provider.requests)
    assert "compatible" in json.dumps(chat.person.erase(fact, sources=True)["remaining"])


def test_an_opinion_stays_attributed(chat):
    said = "My colleague is sabotaging me"
    chat.say(said, memory(said, "The colleague is sabotaging the user"))
    assert chat.records() == []
    assert "sensitive" in chat.records("proposed")[0]["flags"]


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
    assert chat.records() == []


@pytest.mark.real_model
def test_the_judge_passes_a_paraphrase_and_its_doubt_reaches_the_reviewer(chat):
    said = "I'm terrified of heights. I stopped drinking coffee."
    chat.say(said, memory("terrified of heights", "Is afraid of heights"), memory("drinking coffee", "Drinks coffee"))
    [proposal] = chat.proposals()
    assert (chat.texts(), proposal["flags"]) == (["Is afraid of heights"], ["doubted"])
    assert 0 <= proposal["judge_score"] < 0.5
    chat.person.post(f"/proposals/{proposal['id']}/approve", text="Drinks no coffee")
    assert Record.objects.get(id=proposal["record"]).head.judge_score is None


@pytest.mark.real_model
def test_the_judge_is_asked_before_the_lock(chat, monkeypatch):
    outside, scores, locked = len(connection.atomic_blocks), judge.scores, []

    def noted(pairs):
        locked.append(len(connection.atomic_blocks) > outside)
        return scores(pairs)

    monkeypatch.setattr(judge, "scores", noted)
    chat.say("I'm terrified of heights.", memory("terrified of heights", "Is afraid of heights"))
    assert locked == [False]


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
    once = ("working", "chat-1", True)
    assert kept == {turns[0]: ("preference", None, False), turns[1]: once, turns[2]: once}
    assert chat.texts("proposed") == ["Is sporty"]


def test_what_is_fed_back_or_said_again_adds_nothing(chat):
    chat.say("I like figs.")
    for number in range(20):
        block = chat.person.recall("figs")["text"]
        posted = chat.post(block, {"role": "assistant", "content": f"You like figs ({number})."})
        assert posted["job"] is None
    chat.say("As I said, I like figs.", memory("I like figs", "Likes figs"), memory("I like figs"))
    assert (chat.texts(), chat.proposals()) == (["I like figs."], [])
    chat.say("I don't like figs.")
    assert len(chat.records()) == 2


@pytest.mark.parametrize(
    "raw",
    [
        reply("compatible", '{"memories": [{"turn": 1, "quote": "I live in Le'),
        reply("compatible", ""),
        reply("compatible", {"memories": ["I live in Leeds"]}),
        {"choices": [{"finish_reason": "length", "message": {"role": "assistant", "content": '{"memories": []}'}}]},
    ],
)
def test_a_broken_reply_fails_and_can_be_retried(chat, raw):
    posted = chat.post("I live in Leeds.")
    chat.provider.will_send(raw)
    run_pending()
    job = chat.job(posted)
    assert job["status"] == "failed"
    assert job["error"].startswith("The model's reply")
    assert "Le" not in job["error"]
    assert chat.person.read({"id": posted["results"][0]["record"]})["text"] == "I live in Leeds."
    chat.person.post(f"/jobs/{job['id']}/retry")
    assert chat.finish(posted, memory("I live in Leeds."))["status"] == "done"
    assert chat.texts() == ["I live in Leeds."]


@pytest.mark.parametrize("change", ["correct", "clear", "pause"])
def test_a_change_in_the_middle_of_the_call_cancels(chat, alice, meanwhile, change):
    posted = chat.post("I live in Leeds.")
    changes = {
        "correct": lambda: alice.correct({"id": posted["results"][0]["record"], "version": 1}, "I live in York."),
        "clear": lambda: alice.post("/scopes/release/clear"),
        "pause": lambda: alice.patch("/scopes/release", capture_paused=True),
    }
    meanwhile(changes[change])
    assert chat.finish(posted, memory("I live in Leeds."))["status"] == "cancelled"
    assert len(chat.provider.requests) == 1
    assert not Record.objects.exclude(kind="message").exists()


def test_a_shown_fact_that_changes_cancels_the_job_and_the_turns_are_read_again(chat, alice, meanwhile):
    fact = alice.remember("I live in Leeds.")
    posted = chat.post("I moved to Hull.")
    meanwhile(lambda: alice.correct(fact, "I live in York."))
    assert chat.finish(posted, memory("I moved to Hull.", relation="replaces", other="k1"))["status"] == "cancelled"
    assert [sent(body)["known"][0]["text"] for body in chat.provider.requests] == [fact["text"], "I live in York."]
    assert (chat.texts(), len(chat.proposals())) == (["I live in York."], 1)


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


@pytest.mark.parametrize("worker", ["prompt", "late", "one call"])
def test_desk_4_then_9_then_4(chat, worker):
    turns = ["My desk is 4.", "My desk is 9.", "Actually, my desk is 4."]
    first, *later = memory(turns[0]), memory(turns[1]), memory("my desk is 4", turns[0])
    if worker == "one call":
        changes = [each | {"turn": n + 1, "relation": "replaces", "other": f"m{n}"} for n, each in enumerate(later, 1)]
        chat.finish(chat.post(*turns), first, *changes)
    else:
        posts = [chat.post(turn) for turn in turns] if worker == "late" else map(chat.post, turns)
        answers = [first, *(each | {"relation": "replaces", "other": "k1"} for each in later)]
        for posted, answer in zip(posts, answers, strict=True):
            chat.provider.will_say({"memories": [answer]})
            run_job(posted["job"])
    [desk] = chat.records()
    assert [each["text"] for each in chat.person.get(f"/records/{desk['id']}/history")["results"]] == [
        *turns[:2],
        turns[0],
    ]
    assert "is 9" not in chat.person.recall("desk", history="full", conversation="chat-1")["text"]


@pytest.mark.real_model
def test_a_replacement_corrects_and_can_be_undone(chat, alice):
    fact = alice.remember("I live in Leeds.")
    chat.say("I moved to York.", memory("I moved to York", "I live in York.", relation="replaces", other="k1"))
    now = alice.read(fact)
    assert (now["text"], now["origin"], now["version"]) == ("I live in York.", "model", 2)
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
def test_a_doubtful_replacement_waits(chat, alice, old, said):
    alice.remember(old)
    chat.say(said, memory(said, relation="replaces", other="k1"))
    assert (chat.texts(), [each["action"] for each in chat.proposals()]) == ([old], ["correct"])


def test_a_statement_that_differs_is_a_conflict(chat):
    chat.say("Notify me by email.")
    chat.say("Notify me by text.", memory("Notify me by text.", relation="differs", other="k1"))
    [conflict] = chat.person.recall("notify")["conflicts"]
    assert sorted(conflict["ids"]) == sorted(each["id"] for each in chat.records())
    assert len(conflict["ids"]) == 2


def test_a_statement_that_differs_changes_nothing_while_it_waits_for_review(chat, alice):
    chat.say("Notify me by email.")
    [before], context = chat.records(), alice.recall("notify")
    alice.patch("/scopes/release", assistant_writes="review")
    chat.say("Notify me by text.", memory("Notify me by text.", relation="differs", other="k1"))
    assert (chat.records(), chat.texts("proposed")) == ([before], ["Notify me by text."])
    assert alice.get(f"/contexts/{context['id']}")["current"]


def test_a_statement_that_differs_does_not_mark_the_other_as_corrected(chat, alice):
    chat.say("Notify me by email.")
    chat.say("Notify me by text.", memory("Notify me by text.", relation="differs", other="k1"))
    assert "corrected" not in alice.recall("notify")["text"]


def test_a_statement_that_would_be_outranked_is_put_to_the_person(chat, alice):
    alice.remember("Notify me by email.", key="notify")
    chat.say("Notify me by text.", memory("Notify me by text.", relation="differs", other="k1"))
    [proposal] = chat.proposals()
    alice.post(f"/proposals/{proposal['id']}/approve")
    assert chat.texts() == ["Notify me by text."]


def test_review_holds_everything_and_a_refusal_costs_no_other_memory(chat, alice):
    alice.erase(alice.remember("I keep bees."))
    alice.patch("/scopes/release", assistant_writes="review")
    at = (timezone.now() - timedelta(days=1)).isoformat()
    chat.say("I keep bees. I grow figs.", memory("I keep bees."), memory("I grow figs."), at=at)
    assert (chat.texts(), chat.texts("proposed")) == ([], ["I grow figs."])


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("I bought a bike yesterday.", "I bought a bike yesterday (2026-02-28)."),
        ("Bought a bike", "Bought a bike (2026-02-28)"),
    ],
)
@pytest.mark.real_model
def test_yesterday_is_dated_from_the_message_in_the_persons_zone(chat, alice, text, stored):
    alice.patch("/me", timezone="Asia/Tokyo")
    chat.say("I bought a bike yesterday.", memory("I bought a bike", text), at="2026-02-28T15:30:00Z")
    assert sent(chat.provider.requests[0])["turns"][0]["day"] == "Sunday 2026-03-01"
    assert chat.texts() == [stored]


@pytest.mark.parametrize(
    ("text", "day"),
    [("the day after tomorrow", 12), ("two days ago", 8), ("a week ago", 3), ("我昨天去了", 9), ("Vorgestern", 8)],
)
def test_days_named(text, day):
    assert relative_dates.days_named(f"{text}, said the player", date(2026, 3, 10)) == [date(2026, 3, day)]


def test_chinese_stays_chinese(chat):
    chat.say("你好。我周末喜欢爬山。", memory("我周末喜欢爬山", kind="preference"))
    assert [each["text"] for each in chat.person.recall("爬山", history="none")["records"]] == ["我周末喜欢爬山"]


def test_a_long_turn_goes_in_batches_that_fit(chat):
    filler = " ".join(f"Line {number} of the log is unremarkable." for number in range(150))
    posted = chat.post(f"{filler} {'长' * 900}。 I keep bees.")
    assert chat.finish(posted, memory("I keep bees."))["status"] == "done"
    model, bodies = providers.default_model(), chat.provider.requests
    assert all(providers.estimate(body) + model.max_output_tokens <= model.context_window for body in bodies)
    read = "".join(turn["text"] for body in bodies for turn in sent(body)["turns"])
    assert (read.count("unremarkable"), read.count("长"), len(bodies) > 3) == (150, 900, True)
    assert chat.texts() == ["I keep bees."]
    assert Job.objects.filter(kind="extract").count() == 1


def test_what_extraction_read_is_no_answer_to_give_notice_of(chat, alice):
    alice.remember("I live in Leeds.")
    chat.say("I moved to York.", memory("I moved to York.", relation="replaces", other="k1"))
    assert (chat.texts(), alice.get("/notices")["results"]) == (["I moved to York."], [])

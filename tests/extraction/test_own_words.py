from datetime import date, timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from memoryapp.extraction import own_words
from memoryapp.jobs.worker import run_job, run_pending
from memoryapp.models import Job, Record
from memoryapp.text import relative_dates
from tests.extraction.chat import Chat, assistant, outcomes
from tests.support.caller import refused


@pytest.fixture
def chat(alice):
    return Chat(alice)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I'm vegan, so what can I cook?", ["I'm vegan"]),
        ("I live in York. My wifi password is [credential removed].", ["I live in York."]),
        ("I have a dog. He's called Rex.", ["I have a dog. He's called Rex."]),
        ("I'm a nurse and I live in York.", ["I'm a nurse", "I live in York."]),
        ("I eat meat, but only at weekends.", ["I eat meat, but only at weekends."]),
        ("I don't drink coffee. Except on Sundays.", ["I don't drink coffee. Except on Sundays."]),
        ("Any ideas for my son, who is deaf?", ["my son, who is deaf"]),
        ("My wife and I live in Bath.", ["My wife and I live in Bath."]),
        ("Soy alérgica al huevo, ¿qué puedo cocinar?", ["Soy alérgica al huevo"]),
        ('I am a midwife. Proofread this: "I am a pilot."', ["I am a midwife."]),
        ("I'm tired.", []),
        ("Where do I live?", []),
        ("Book a table for two.", []),
        ("Suppose I win. I own three houses.", []),
        ("Translate this: I live in Munich.", []),
        ("```\nI live in Leeds\n```", []),
        ("Don't remember this, but I take sertraline.", []),
    ],
)
def test_what_a_turn_gives(said, kept):
    assert [fact.text for fact in own_words.read(said, own_words.Setting()).facts] == kept


def test_a_fact_is_quoted_linked_and_dated_by_its_turn(chat):
    posted = chat.post("Hi! I live in Leeds. Always reply in French. Is it raining?", at="2026-03-01T10:00:00Z")
    job = chat.finish(posted)
    preference, fact = sorted(chat.records(), key=lambda record: record["text"])
    assert (fact["text"], fact["kind"], fact["origin"]) == ("I live in Leeds.", "report", "person")
    assert (fact["source"]["quote"], fact["source"]["at"]) == ("I live in Leeds.", "2026-03-01T10:00:00Z")
    assert fact["depends_on"] == [{"id": posted["results"][0]["record"], "version": 1}]
    assert preference["kind"] == "preference"
    assert (job["result"]["counts"]["saved"], outcomes(job)[-1]) == (2, ("dropped", "question"))
    assert "Leeds" not in str(Job.objects.values("args", "result"))


def test_the_turns_before_complete_an_answer_and_a_pronoun(chat):
    chat.finish(chat.post(assistant("Where do you live?"), "Leeds.", "I have a niece.", "She lives in Perth."))
    assert chat.texts() == [
        "Asked “Where do you live?”: Leeds.",
        "I have a niece.",
        "I have a niece. She lives in Perth.",
    ]


def test_a_role_play_lasts_until_it_is_ended(chat):
    for turn in ("Let's role play.", "I live in a castle.", "I have a horse.", "Out of character: I keep bees."):
        chat.say(turn)
    chat.say("I grow figs.")
    assert chat.texts() == ["I grow figs.", "I keep bees."]


def test_only_the_owner_is_heard(chat):
    turns = [
        {"role": "user", "name": name, "content": text}
        for name, text in (("Bob", "I keep bees."), ("Alice", "I grow figs."))
    ]
    job = chat.finish(chat.post(*turns))
    assert (chat.texts(), outcomes(job)[0]) == (["I grow figs."], ("dropped", "other_speaker"))


def test_a_repeat_is_linked_and_a_correction_reaches_it(chat, alice):
    chat.say("I keep bees.")
    assert outcomes(chat.say("By the way, I keep bees!", conversation="chat-2")) == [("linked", None)]
    [fact] = chat.records()
    assert (fact["version"], len(fact["depends_on"])) == (1, 2)
    alice.correct(fact, "I keep hens.")
    assert "bees" not in alice.recall("bees", conversation="chat-2", history="full")["text"]


def test_what_the_application_has_drawn_from_a_turn_is_not_drawn_again(chat, alice):
    posted = chat.post("I live in Leeds. I keep bees.")
    turn = {"id": posted["results"][0]["record"], "version": 1}
    alice.remember("Lives in Leeds.", source={"quote": "I live in Leeds. I keep bees."}, depends_on=[turn])
    chat.finish(posted)
    assert chat.texts() == ["I keep bees.", "Lives in Leeds."]


@pytest.mark.real_model
def test_one_more_fact_about_someone_is_no_repeat(chat):
    said = ["My sister Carmen is a vet.", "My sister is called Carmen.", "My sister Carmen is a vegan."]
    chat.finish(chat.post(*said))
    assert {said[0], said[2]} <= set(chat.texts())


def test_a_memory_that_was_typed_does_not_go_with_a_chat_that_repeats_it(chat, alice):
    alice.remember("I keep bees.")
    assert outcomes(chat.say("I keep bees.")) == [("dropped", "known")]
    alice.put("/conversations/chat-1", purpose="release", remember=False)
    assert chat.texts() == ["I keep bees."]


@pytest.mark.parametrize("order", [None, *permutations(range(3))])
def test_the_order_of_jobs_makes_no_difference(chat, alice, order):
    turns = ["My number is 600 111 444.", "My number is 600 111 999 now.", "Actually, my number is 600 111 444."]
    if order:
        posts = [chat.post(turn) for turn in turns]
        for place in order:
            run_job(posts[place]["job"])
    else:
        for turn in turns:
            chat.say(turn)
    [number] = chat.records()
    history = alice.get(f"/records/{number['id']}/history")["results"]
    assert [version["text"] for version in history] == [*turns[:2], "my number is 600 111 444."]
    assert "999" not in alice.recall("number", history="full", conversation="chat-1")["text"]


def test_a_job_steps_aside_while_another_worker_has_an_earlier_one(chat):
    first, second = chat.post("I keep bees."), chat.post("I grow figs.")
    Job.objects.filter(id=first["job"]).update(status="running", due_at=timezone.now() + timedelta(minutes=1))
    run_job(second["job"])
    assert (chat.texts(), chat.job(second)["attempts"]) == ([], 0)
    Job.objects.filter(id=first["job"]).update(due_at=timezone.now())
    run_job(second["job"])
    assert chat.texts() == ["I grow figs.", "I keep bees."]


@pytest.mark.real_model
def test_under_review_memories_and_corrections_wait(chat, alice):
    chat.say("I live in Leeds.")
    alice.patch("/scopes/release", assistant_writes="review")
    assert outcomes(chat.say("I live in York now. I keep bees.")) == [("proposed", "review")] * 2
    assert chat.texts() == ["I live in Leeds."]
    for proposal in chat.proposals():
        alice.post(f"/proposals/{proposal['id']}/approve")
    assert chat.texts() == ["I keep bees.", "I live in York now."]


def test_a_change_to_one_turn_costs_the_others_nothing(chat, alice):
    posted = chat.post("I take sertraline. I grow figs.", "I keep bees.", "I live in Leeds.")
    alice.erase(alice.remember("I take sertraline."))
    chat.post("Forget that.")
    assert chat.finish(posted)["status"] == "done"
    assert chat.texts() == ["I grow figs.", "I keep bees."]


def test_removed_words_come_back_only_when_said_anew(chat, alice):
    alice.erase(alice.remember("I keep bees"))
    job = chat.say("I keep bees, so what should I plant?", at=(timezone.now() - timedelta(days=1)).isoformat())
    assert (chat.texts(), outcomes(job)[0]) == ([], ("dropped", "previously_removed"))
    chat.say("I keep bees, so where can I sell honey?")
    assert chat.texts() == ["I keep bees"]


def test_a_purpose_excludes_topics(chat, admin):
    assert admin.put("/purposes/release", excluded_topics=["health"])["excluded_topics"] == ["health"]
    job = chat.say("I have asthma. I live in Leeds.")
    assert (chat.texts(), outcomes(job)[1]) == (["I live in Leeds."], ("dropped", "excluded_topic"))
    with refused(400, field="excluded_topics"):
        admin.put("/purposes/release", excluded_topics=["helth"])


def test_extract_false_queues_nothing(chat, alice):
    assert alice.chat({"role": "user", "content": "I keep bees."}, extract=False)["job"] is None
    run_pending()
    assert (chat.texts(), Record.objects.get().extraction) == ([], "off")


@pytest.mark.parametrize(
    ("text", "day"),
    [("the day after tomorrow", 12), ("two days ago", 8), ("a week ago", 3), ("我昨天去了", 9), ("Vorgestern", 8)],
)
def test_days_named(text, day):
    assert relative_dates.days_named(f"{text}, said the player", date(2026, 3, 10)) == [date(2026, 3, day)]


@pytest.mark.parametrize("text", ["I read USA Today", "I love Yesterday by the Beatles", "Tomorrow Never Dies is fun"])
def test_a_title_gets_no_date(text):
    assert relative_dates.dated(text, date(2026, 3, 10)) == text

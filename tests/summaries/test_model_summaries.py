"""Summaries that a model writes, and a conversation's summary as it grows."""

import json

import pytest
from django.db import connections

from memoryapp.jobs.worker import run_job, run_pending
from memoryapp.llm import providers
from memoryapp.models import Job, Record, Revision, Scope
from memoryapp.summaries import conversation, parts
from memoryapp.text import tokens
from tests.support.checks import listed, pins
from tests.support.provider import reply

FRIDAY = "Friday works, if another assignment is removed."


def line(text, section="facts", sources=("s1",)):
    return {"section": section, "text": text, "sources": list(sources)}


def given(body):
    return [json.loads(row) for row in body["messages"][-1]["content"][0]["text"].split("\n")]


def faithful(body):
    return {"lines": [line(row["text"], sources=[row["id"]]) for row in given(body)]}


@pytest.fixture
def model(provider, settings):
    settings.LLM_PROVIDER, settings.LLM_MODEL = "compatible", "local"
    provider.will(faithful)
    return provider


def ask(alice, *records):
    return alice.post("/summaries", purpose="release", records=[record["id"] for record in records])["job"]


def capture(alice, messages):
    results = alice.post("/conversations/chat-1/messages", purpose="release", messages=messages, extract=False)
    run_pending()
    return [alice.read({"id": result["record"]}) for result in results["results"]]


def crates(first, count):
    return [{"role": "user", "content": f"Crate {number} holds pears."} for number in range(first, first + count)]


def history(alice):
    context = alice.recall(conversation="chat-1", history="summary")
    run_pending()
    return context["text"]


def written():
    return list(Record.objects.filter(kind="summary").order_by("position"))


def covered():
    return conversation.covered_position(Scope.objects.get(owner__handle="alice", purpose="release"), "chat-1")


def position(turn):
    return Record.objects.get(id=turn["id"]).position


def test_lines_stand_in_sections_with_their_sources(alice, model):
    friday = alice.remember(FRIDAY, source={"speaker": "Omar", "at": "2026-10-03T09:00:00Z"})
    sent = alice.remember("The invoice was sent.", kind="episode")
    lines = [line("The invoice was sent.", "completed_actions", ["s2"]), line(FRIDAY)]
    model.will_say({"lines": [*lines, line("Omar is a pilot.", sources=["s9"]), line("Omar sings.", sources=[])]})
    summary = alice.summarise(friday, sent)
    rows = summary["text"].split("\n")
    assert rows[:3] == [
        "Supported facts:",
        f"- Omar, 2026-10-03: {FRIDAY} [from {friday['id'][-8:]}]",
        "Completed actions:",
    ]
    assert len(rows) == 4
    assert [each["sources"] for each in summary["metadata"]["lines"]] == [[friday["id"]], [sent["id"]]]
    assert (summary["status"], summary["model"], summary["prompt_version"]) == ("active", "local", "summarise.v1")


@pytest.mark.parametrize(
    ("source", "said", "flag"),
    [
        (FRIDAY, "Friday works.", "qualification_lost"),
        ("The fee is credited within thirty days.", "The fee is credited.", "qualification_lost"),
        ("Book the flight to Oslo.", "The flight to Oslo is booked.", "qualification_lost"),
        ("The refund failed.", "The refund.", "qualification_lost"),
        ("Hello there.", "Alice is a pilot.", "unsupported"),
        ("I keep bees in York.", "Alice keeps bees and goats in York.", "unsupported"),
        ("The fee is 30. The deposit is 50.", "The fee is 50.", "unsupported"),
        ("The fee is 30, the deposit is 50.", "The fee is 50.", "unsupported"),
        ("Omar paid Dana.", "Dana paid Omar.", "unsupported"),
        ("My sister is a pilot.", "Alice is a pilot.", "unsupported"),
    ],
)
@pytest.mark.parametrize("judged", [False, pytest.param(True, marks=pytest.mark.real_model)])
def test_a_flagged_summary_waits(alice, model, source, said, flag, judged):
    model.will_say({"lines": [line(said)]})
    summary = alice.summarise(alice.remember(source))
    assert summary["status"] == "proposed"
    assert ("doubted" if judged and flag == "unsupported" else flag) in summary["flags"]
    assert summary["id"] not in [record["id"] for record in alice.recall(said)["records"]]


@pytest.mark.parametrize(
    ("text", "fields", "claimed", "heading"),
    [
        ("Please move the launch to Friday.", {}, "decisions", "Requests:"),
        ("I would like to work from home.", {}, "facts", "Requests:"),
        ("The refund was issued.", {"origin": "model"}, "completed_actions", "Open questions:"),
        ("The refund was issued.", {}, "completed_actions", "Supported facts:"),
        ("The refund was issued.", {"origin": "source"}, "completed_actions", "Completed actions:"),
        ("The refund failed.", {"origin": "source"}, "completed_actions", "Supported facts:"),
        ("The launch date is unknown.", {}, "facts", "Open questions:"),
    ],
)
def test_code_settles_the_section(alice, model, text, fields, claimed, heading):
    model.will_say({"lines": [line(text, claimed)]})
    summary = alice.summarise(alice.say(text, **fields))
    assert (summary["text"].split("\n")[0], summary["status"]) == (heading, "active")


def test_citing_a_tool_result_does_not_confirm_the_assistants_claim(alice, model):
    claim, result = alice.say("The refund was issued.", origin="model"), alice.say("Order found.", origin="source")
    model.will_say({"lines": [line("The refund was issued.", "completed_actions", ["s1", "s2"])]})
    text = alice.summarise(claim, result)["text"]
    assert text.startswith("Open questions:")
    assert "[not confirmed]" in text


def test_a_state_without_a_value_stays_unknown(alice, source, model):
    summary = alice.summarise(source.state("Approval of the release.", key="approval"))
    assert summary["text"].startswith("Open questions:")
    assert "[value unknown]" in summary["text"]


def test_a_request_is_still_one_in_a_summary_of_the_summary(alice, model, settings):
    first = alice.summarise(alice.say("Please move the launch."))
    settings.LLM_PROVIDER = None
    assert alice.summarise(first)["text"].endswith("[under Requests]")


CUT_OFF = [{"finish_reason": "length", "message": {"role": "assistant", "content": '{"lines": []}'}}]


@pytest.mark.parametrize(
    "raw",
    [reply("compatible", said) for said in ('{"lines": [{"te', "", "[]", {"lines": []})]
    + [reply("compatible", "", choices=CUT_OFF)],
)
def test_a_broken_answer_fails_the_job_and_it_can_be_retried(alice, model, raw):
    record = alice.remember(FRIDAY)
    model.will_send(raw)
    job = ask(alice, record)
    run_pending()
    failed = alice.get(f"/jobs/{job}")
    assert (failed["status"], written(), alice.read(record)["text"]) == ("failed", [], FRIDAY)
    assert "model" in failed["error"]
    model.will(faithful)
    alice.post(f"/jobs/{job}/retry")
    run_pending()
    assert [each.status for each in written()] == ["active"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("change", ["correct", "clear", "erase"])
@pytest.mark.parametrize("kind", ["summarise", "extend"])
def test_a_change_in_the_middle_of_the_call_saves_nothing(alice, model, kind, change):
    turn = capture(alice, crates(0, 16))[0]

    def meanwhile(body):
        getattr(alice, change)(turn, *(["Crate 0 is empty."] if change == "correct" else []))
        connections.close_all()
        return faithful(body)

    model.will(meanwhile)
    ask(alice, turn) if kind == "summarise" else alice.recall(conversation="chat-1", history="summary")
    job = Job.objects.get(kind=kind)
    run_job(job.id)
    assert (alice.get(f"/jobs/{job.id}")["status"], len(model.requests)) == ("cancelled", 1)
    assert not Revision.objects.filter(record__kind="summary").exists()


@pytest.mark.parametrize("said", [{"lines": [line("The tests passed.")]}, "{"])
def test_a_flagged_or_failed_rebuild_falls_back_to_the_sources_words(alice, model, said):
    record = alice.remember("The tests passed.")
    summary = alice.summarise(record)
    model.will_say(said)
    alice.correct(record, "The tests failed.")
    run_pending()
    rebuilt = alice.read(summary)
    assert (rebuilt["version"], rebuilt["status"], rebuilt["model"]) == (2, "active", "extractive")
    assert "passed" not in alice.recall("tests")["text"]
    assert len(model.requests) == 2


def test_nothing_goes_to_the_model_while_recall_is_paused(alice, model):
    ask(alice, alice.remember(FRIDAY))
    alice.patch("/scopes/release", recall_paused=True)
    run_pending()
    assert (model.requests, [each.head.model for each in written()]) == ([], ["extractive"])


def test_sources_past_the_window_go_in_batches(alice, model):
    texts = [" ".join(f"Shelf {number} holds {kind}." for number in range(1200)) for kind in ("jam", "tea")]
    model.will(lambda body: {"lines": [line(row["text"].split(". ")[1], sources=[row["id"]]) for row in given(body)]})
    summary = alice.summarise(*map(alice.remember, texts), max_tokens=100)
    assert "".join(row["text"] for body in model.requests for row in given(body)) == "".join(texts)
    assert all(providers.estimate(body) + body["max_tokens"] <= 8192 for body in model.requests)
    assert tokens.estimate(summary["text"]) <= 100


def test_a_summary_grows_by_parts_that_read_only_new_turns(alice, model):
    turns = capture(alice, crates(0, 16))
    assert (written(), covered()) == ([], -1)
    history(alice)
    turns += capture(alice, crates(16, 11))
    assert (len(written()), covered()) == (1, position(turns[11]))
    capture(alice, crates(27, 1))
    assert [row["text"] for row in given(model.requests[1])] == [turn["text"] for turn in turns[12:24]]
    for job in Job.objects.filter(kind="extend"):
        Job.objects.filter(id=job.id).update(status="queued")
    run_pending()
    assert ([part.version for part in written()], covered()) == ([1, 1], position(turns[23]))


def test_asking_again_adds_only_what_is_new(alice):
    alice.say("I keep bees.")
    alice.post("/summaries", purpose="release", conversation="chat-1")
    first = alice.summarise(conversation="chat-1")
    assert alice.summarise(conversation="chat-1")["id"] == first["id"]
    turn = alice.say("I moved to York.")
    assert alice.summarise(conversation="chat-1")["depends_on"] == pins(turn)
    assert len(written()) == 2


def test_a_part_never_ends_between_a_call_and_its_result():
    call, result = {"tool_calls": [{"id": "a"}, {"id": "b"}]}, [{"tool_call_id": "a"}, {"tool_call_id": "b"}]
    assert parts.next_length([None] * 11 + [call, *result] + [None] * 3) == 0
    assert parts.next_length([None] * 11 + [call, *result] + [None] * 4) == 14
    assert parts.next_length([None] * 12 + [call, result[0]] + [None] * 6) == 12


def test_a_waiting_part_hides_no_turn_and_is_not_written_twice(alice):
    capture(alice, crates(0, 16))
    alice.patch("/scopes/release", assistant_writes="review")
    history(alice)
    assert "Crate 0 " in history(alice)
    assert ([part.status for part in written()], covered()) == (["proposed"], -1)


def test_a_stale_part_hides_no_turn_and_is_rebuilt_without_the_withheld_one(alice):
    turns = capture(alice, [{"role": "user", "content": "I live in Leeds."}, *crates(1, 15)])
    fact = alice.remember("I live in Leeds.", depends_on=pins(turns[0]), source={"quote": "I live in Leeds."})
    history(alice)
    alice.correct(fact, "I live in York.")
    assert covered() == -1
    run_pending()
    assert covered() == position(turns[11])
    assert "Leeds" not in history(alice)


def test_the_turns_of_an_erased_part_are_summarised_again(alice):
    turns = capture(alice, crates(0, 16))
    history(alice)
    alice.erase(turns[0])
    turns += capture(alice, crates(16, 4))
    history(alice)
    assert covered() == position(turns[15])


@pytest.mark.parametrize("stop", ["pause", "private"])
def test_no_part_during_a_pause_or_for_a_private_conversation(alice, model, stop):
    capture(alice, crates(0, 16))
    alice.recall(conversation="chat-1", history="summary")
    if stop == "pause":
        alice.patch("/scopes/release", capture_paused=True)
    else:
        alice.put("/conversations/chat-1", purpose="release", remember=False)
    history(alice)
    assert (written(), model.requests) == ([], [])


def test_a_failing_model_is_not_asked_on_every_turn_nor_stops_the_summary(alice, model):
    model.will_say("{")
    capture(alice, crates(0, 16))
    history(alice)
    capture(alice, crates(16, 1))
    history(alice)
    assert (len(model.requests), len(listed(alice.get("/jobs", status="failed")))) == (1, 1)
    capture(alice, crates(17, 11))
    history(alice)
    assert [part.head.model for part in written()] == ["extractive"]

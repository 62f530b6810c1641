"""A change withholds the sentences that state the old fact, with their cause, and undoing it gives them back."""

import pytest

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.chats import assistant, outcomes, user
from tests.support.checks import chosen, ids, pins

pytestmark = pytest.mark.postgresql

LEEDS, YORK = "I live in Leeds.", "I live in York."
CHANGES = {
    "correct": lambda person, record: person.correct(record, YORK),
    "clear": lambda person, record: person.clear(record),
    "erase": lambda person, record: person.erase(record),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


def given(person, conversation="chat-1", query="Where do I live? Leeds? York?"):
    """All that any policy would put before a model."""
    asked = [{"history": "full", "conversation": conversation, "format": "openai"}, {"history": "selective"}]
    contexts = [person.recall(query, **fields) for fields in asked]
    return repr([(each["text"], each.get("messages"), each["records"]) for each in contexts])


def withheld(person, **filters):
    return person.get("/withholdings", **filters)["results"]


@pytest.fixture
def home(alice):
    alice.chat(user(f"Good morning. {LEEDS} I keep bees."))
    return alice.remember(LEEDS)


@each_change
def test_a_turn_loses_the_sentence_and_keeps_the_rest(alice, home, change):
    before = alice.recall(conversation="chat-1", history="full", limit=0)
    change(alice, home)
    assert "Leeds" not in given(alice)
    assert "Good morning. I keep bees." in given(alice)
    assert not alice.get(f"/contexts/{before['id']}")["current"]
    assert before["id"] in ids(*alice.get("/contexts", state="outdated")["results"])
    [sentence] = withheld(alice, because=home["id"])
    assert (sentence["text"], sentence["record"]) == (LEEDS, alice.turns()[0]["id"])
    assert LEEDS in alice.turns()[0]["text"]


def test_a_stored_context_reads_as_it_was_given(alice, home):
    alice.clear(home)
    context = alice.recall(conversation="chat-1", history="full")
    alice.restore(home)
    assert alice.get(f"/contexts/{context['id']}")["text"] == context["text"]


@each_change
def test_one_press_gives_a_sentence_back(alice, bob, home, change):
    change(alice, home)
    [sentence] = withheld(alice)
    with refused(404):
        bob.post(f"/withholdings/{sentence['id']}/undo")
    alice.post(f"/withholdings/{sentence['id']}/undo")
    assert (LEEDS in given(alice), withheld(alice)) == (True, [])


def test_another_memory_loses_the_sentence_for_every_reader_that_is_a_model(alice, agent, home):
    both = alice.remember(f"I grow figs. {LEEDS}", source={"quote": LEEDS})
    assert alice.correct(home, YORK)["withheld"] == 2
    assert "Leeds" not in repr([given(alice), agent.get("/records"), alice.get("/records", usable="true")])
    assert agent.read(both)["text"] == "I grow figs."


@pytest.mark.parametrize("fields", [{"key": "file:home.md"}, {"applies_to": "novel"}])
def test_a_keyed_record_or_another_subject_is_only_listed(alice, home, fields):
    kept = alice.remember(LEEDS, **fields)
    [offered] = alice.post("/previews", action="erase", records=ids(home))["offered"]
    alice.erase(home, sources=True)
    assert (offered["record"], offered["why"], alice.read(kept)) == (kept["id"], "protected", kept)


def test_changing_back_gives_the_first_fact_again(alice, home):
    moved = alice.correct(home, YORK)["record"]
    alice.chat(user(f"Big news. {YORK}"))
    alice.correct(moved, LEEDS)
    assert f"Good morning. {LEEDS}" in given(alice)
    assert "York" not in given(alice)


def test_a_summary_is_rebuilt_without_the_sentence_and_again_with_it(alice, home):
    summary = alice.summarise(conversation="chat-1")
    alice.clear(home)
    assert "Leeds" not in given(alice)
    run_pending()
    assert [word in alice.read(summary)["text"] for word in ("Leeds", "bees")] == [False, True]
    alice.restore(home)
    run_pending()
    assert (alice.read(summary)["status"], "Leeds" in alice.read(summary)["text"]) == ("active", True)


@each_change
def test_a_reply_that_only_was_given_the_fact_stays(alice, change):
    home, joke = alice.remember(LEEDS, pinned=True), "Why did the scarecrow win a prize? He was outstanding."
    alice.chat(user("Tell me a joke."), assistant(joke), context=alice.recall("Tell me a joke.")["id"])
    change(alice, home)
    assert joke in given(alice)


@each_change
def test_a_reply_that_repeats_a_reply_is_withheld_too(alice, change):
    home = alice.remember(LEEDS)
    alice.chat(user("Which city is mine?"), assistant("Leeds."), context=alice.recall("live")["id"])
    history = alice.recall(conversation="chat-1", history="full", limit=0)
    alice.chat(user("Say that again."), assistant("I said Leeds."), context=history["id"])
    change(alice, home)
    assert "Leeds" not in given(alice)


def test_restoring_a_purpose_undoes_only_its_clearing(alice, agent, home):
    earlier, drawn = alice.remember("I smoke a pipe."), alice.remember("Is a northerner.", depends_on=pins(home))
    proposal = agent.remember("Likes figs.")["proposal"]
    alice.clear(earlier)
    before = chosen(alice.recall(conversation="chat-1", history="full"))
    alice.post("/scopes/release/clear")
    assert alice.post("/scopes/release/restore") == {"restored": 4}
    assert set(chosen(alice.recall(conversation="chat-1", history="full"))) == set(before)
    assert [alice.read(each)["status"] for each in (earlier, drawn, alice.turns()[0])] == [
        "cleared",
        "active",
        "active",
    ]
    assert alice.post(f"/proposals/{proposal}/approve")["status"] == "approved"


def test_what_rests_on_two_cleared_records_waits_for_both(alice):
    first, second = alice.batch("The van is booked.", "The hall is free.")
    plan = alice.remember("So the party is on.", depends_on=pins(first, second))
    alice.post("/records/clear", records=ids(first, second))
    alice.restore(first)
    assert alice.read(plan)["status"] == "stale"
    alice.restore(second)
    assert alice.read(plan)["status"] == "active"


@each_change
def test_a_transcript_sent_again_under_another_name_lacks_the_sentence(alice, home, change):
    change(alice, home)
    alice.chat(user(f"Good morning. {LEEDS} I keep bees."), assistant("Bees!"), user("Yes."), conversation="copy")
    assert ("Leeds" in given(alice, "copy"), alice.turns("copy")[0]["text"].endswith("bees.")) == (False, True)


def test_what_the_person_says_anew_counts_then_and_later(alice):
    said = "I am allergic to penicillin."
    alice.chat(user(said))
    alice.post("/scopes/release/erase")
    assert outcomes(alice.chat(user(said), assistant("Noted."), conversation="new")) == ["stored"] * 2
    assert outcomes(alice.chat(user(said), assistant("Noted."), user("Ta."), conversation="copy")) == ["stored"] * 3


@pytest.mark.parametrize(
    ("text", "value", "new", "expected"),
    [
        ("My home city is Bath.", "Bath", "My home city is York.", "York"),
        ("My home city is Bath.", "Bath", "I moved from Bath to York.", None),
        ("My home city is Bath.", "Bath", "My home town is Bath.", "Bath"),
        ("My desk is 4.", 4, "My desk is 19.", 19),
        ("The tests passed.", True, "All the tests passed.", True),
    ],
)
def test_new_words_never_keep_a_value_that_they_contradict(alice, text, value, new, expected):
    assert alice.correct(alice.remember(text, value=value), new)["record"]["value"] == expected


def test_a_corrected_turn_is_dated_by_its_correction(alice):
    alice.chat(user(LEEDS, at="2020-11-03T10:00:00Z"))
    alice.correct(alice.turns()[0], YORK)
    assert "2020-11-03" not in given(alice)
    assert "[Corrected on " in given(alice)


def test_an_export_keeps_what_is_withheld(alice, bob, home):
    alice.correct(home, YORK)
    upload = bob.upload(b"".join(alice.send("GET", "/export").streaming_content), conversations="true")
    run_pending()
    bob.post(f"/imports/{upload['id']}/accept")
    assert ("Leeds" in given(bob), "I keep bees." in given(bob), len(withheld(bob))) == (False, True, 1)


def test_a_stock_reply_to_a_turn_that_states_the_fact_stays(alice):
    alice.chat(user(LEEDS), assistant("That sounds lovely."), extract=False)
    alice.clear(alice.remember(LEEDS))
    assert "That sounds lovely." in given(alice)


def test_a_corrected_turn_is_read_again_for_memories(alice):
    alice.chat(user(f"{LEEDS} I keep bees."))
    run_pending()
    alice.correct(alice.turns()[0], f"{YORK} I keep bees.")
    run_pending()
    assert sorted(each["text"] for each in alice.get("/records", usable="true")["results"]) == ["I keep bees.", YORK]


def test_the_same_words_with_another_number_stay(alice):
    alice.chat(user("Crate 4 holds pears."), user("Crate 5 holds pears."), extract=False)
    alice.erase(alice.remember("Crate 4 holds pears."))
    assert [each["text"] for each in withheld(alice)] == ["Crate 4 holds pears."]

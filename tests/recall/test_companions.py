"""The profile, and the later words that come with earlier ones."""

import pytest

from memoryapp.jobs.worker import run_pending

ALLERGY = "My daughter has a peanut allergy."
LEEDS, BRISTOL = "I live in Leeds.", "We moved to Bristol last weekend!"


def given(context):
    return [(record["text"], record["reason"]) for record in context["records"]]


def tell(caller, text, conversation):
    caller.chat({"role": "user", "content": text}, conversation=conversation, extract=False)


def test_a_later_memory_comes_after_the_earlier_and_beyond_the_limit(alice):
    alice.batch(LEEDS, "My sister moved to York.", BRISTOL)
    context = alice.recall("Leeds", limit=1)
    assert given(context) == [(LEEDS, "relevant"), (BRISTOL, "later")]
    assert f'said later: "{BRISTOL}"' in context["text"]
    assert alice.get(f"/contexts/{context['id']}")["text"] == context["text"]


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [(LEEDS, BRISTOL, "Leeds"), ("I have a dog called Rex.", "Rex died.", "dog")],
)
@pytest.mark.parametrize("as_memory", [True, False])
def test_a_later_turn_comes_with_no_job_run(alice, earlier, later, query, as_memory):
    alice.remember(earlier) if as_memory else tell(alice, earlier, "first")
    tell(alice, later, "second")
    assert [text for text, _ in given(alice.recall(query))] == [earlier, later]


def test_the_later_wins_where_both_do_not_fit(alice):
    old, _ = alice.batch(LEEDS, BRISTOL)
    context = alice.recall("Leeds", budget_tokens=alice.recall("Leeds")["tokens"] - 1)
    assert given(context) == [(BRISTOL, "later")]
    assert [(left["id"], left["reason"]) for left in context["omitted"]] == [(old["id"], "over_budget")]


def test_a_question_finds_a_change_that_has_none_of_its_words(alice):
    alice.remember(BRISTOL)
    assert [text for text, _ in given(alice.recall("Where do I live?"))] == [BRISTOL]


def test_erased_later_words_come_no_more(alice):
    _, new = alice.batch(LEEDS, BRISTOL)
    assert BRISTOL in alice.recall("Leeds")["text"]
    alice.erase(new)
    assert given(alice.recall("Leeds")) == [(LEEDS, "relevant")]


def test_constraints_come_whatever_the_query(alice):
    alice.batch(ALLERGY, "Keep answers short.", "I collect maps.", "My colleague is vegan.")
    alice.remember("I am vegetarian.", kind="preference")
    alice.remember("I use a wheelchair.", purpose="travel")
    assert given(alice.recall("A satay recipe")) == [
        ("I am vegetarian.", "preference"),
        ("Keep answers short.", "profile"),
        (ALLERGY, "profile"),
    ]


@pytest.mark.parametrize("fields", [{"fresh": True}, {"preferences": 0}, {"only": {"key": "other"}}])
def test_where_there_is_no_profile(alice, fields):
    alice.remember(ALLERGY)
    assert given(alice.recall("satay")) == [(ALLERGY, "profile")]
    assert given(alice.recall("satay", **fields)) == []


def test_another_speakers_own_constraint_is_not_in_the_profile(alice):
    alice.remember("I am allergic to shellfish.", source={"speaker": "Dan"})
    alice.remember("Alice is allergic to penicillin.", source={"speaker": "Dr Patel"})
    assert given(alice.recall("satay")) == [("Alice is allergic to penicillin.", "profile")]


def test_the_profile_leaves_room_and_names_what_it_left_out(alice):
    alice.batch(*(f"I am allergic to additive E{number}." for number in range(100, 112)), "I like satay.")
    context = alice.recall("satay", budget_tokens=200)
    reasons = [reason for _, reason in given(context)]
    assert reasons[-1] == "relevant" and 0 < reasons.count("profile") == 12 - len(context["omitted"]) < 12


@pytest.mark.real_model
def test_the_most_needed_constraint_comes_first(alice):
    alice.batch("I have diabetes.", "I use a wheelchair.")
    run_pending()
    assert given(alice.recall("Suggest a dessert recipe."))[0] == ("I have diabetes.", "profile")
    assert given(alice.recall("Find a hotel for my trip."))[0] == ("I use a wheelchair.", "profile")


@pytest.mark.real_model
@pytest.mark.parametrize("query", ["What do you know about me?", "tell me everything you remember about me"])
def test_asking_for_everything_gives_a_spread_of_topics(alice, query):
    alice.batch(LEEDS, "I work as a nurse.", "I have a dog.", "I have a cat.", "I have a rabbit.")
    run_pending()
    assert {text for text, _ in given(alice.recall(query, limit=3))} == {
        LEEDS,
        "I work as a nurse.",
        "I have a rabbit.",
    }


@pytest.mark.real_model
def test_what_was_captured_comes_as_the_profile_without_its_turn(alice):
    alice.chat({"role": "user", "content": "Thanks! Always keep your answers short."})
    run_pending()
    assert given(alice.recall("short answers")) == [("Always keep your answers short.", "profile")]

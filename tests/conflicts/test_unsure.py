"""Memories with no common key whose words disagree, and what a new statement replaces."""

import pytest
from django.utils import timezone

from memoryapp.conflicts.succession import earlier_statements
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record
from tests.support.caller import refused
from tests.support.checks import pins


@pytest.fixture
def pair(alice):
    return alice.batch("I am a vegetarian.", "I am not a vegetarian.")


def verdicts(memory, later):
    scope = Record.objects.get(id=memory["id"]).scope
    return [found.verdict for found in earlier_statements(scope, later, None, timezone.now())]


def test_keeping_one_clears_the_other_until_it_is_restored(alice, pair):
    [conflict] = alice.get("/conflicts")["results"]
    assert conflict == {"purpose": "release", "key": None, "applies_to": None, "records": pair}
    assert alice.post("/conflicts/settle", keep=pair[1]["id"], expected=pins(*pair))["cleared"] == [pair[0]["id"]]
    assert alice.get("/conflicts")["count"] == 0
    alice.restore(pair[0])
    assert alice.get("/conflicts")["count"] == 1


def test_both_true_is_remembered_until_one_changes(alice):
    pair = alice.batch("I live in Leeds.", "I live in Nice.")
    assert alice.post("/conflicts/keep-both", expected=pins(*pair))["records"] == pair
    assert alice.get("/conflicts")["count"] == 0
    alice.correct(pair[1], "I live in Rome.")
    assert alice.get("/conflicts")["count"] == 1
    with refused(409, "conflict_changed"):
        alice.post("/conflicts/keep-both", expected=pins(*pair))


def test_only_the_owner_answers_and_not_under_one_key(alice, bob, pair):
    assert bob.get("/conflicts")["count"] == 0
    with refused(404):
        bob.post("/conflicts/keep-both", expected=pins(*pair))
    with refused(409, "no_conflict"):
        alice.post("/conflicts/keep-both", expected=pins(*alice.batch("I smoke.", "I do not smoke.", key="smoking")))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work as a nurse.", "I'm a teacher now."),
        ("My boyfriend is Tom.", "Tom and I split up."),
        ("My phone number is 600 111 222.", "No, sorry, it is 600 111 333."),
        ("I take metformin 500mg.", "The doctor upped my metformin to 1000mg."),
        ("I smoke.", "I gave up smoking."),
    ],
)
def test_a_sure_change_replaces(alice, earlier, later):
    assert verdicts(alice.remember(earlier), later) == ["replaced"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I speak Welsh.", "I speak Portuguese."),
        ("I work as a nurse.", "My wife is a teacher now."),
        ("I work as a nurse.", "I'm also a teacher now."),
        ("I work as a nurse and keep bees.", "I'm a teacher now."),
        ("I'm a teacher.", "I'm a confident driver now."),
        ("I work at Monzo.", "I joined PureGym."),
        ("I drink coffee.", "I don't drink coffee after three."),
        ("I smoke.", "I haven't quit smoking."),
        ("I have a dog called Rex.", "Rex died."),
    ],
)
def test_nothing_is_replaced_on_a_guess(alice, earlier, later):
    assert "replaced" not in verdicts(alice.remember(earlier), later)


def test_a_keyed_memory_is_never_replaced(alice):
    assert verdicts(alice.remember("I work as a nurse.", key="job"), "I'm a teacher now.") == ["unsure"]


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("home", "moved_to", "verdict"),
    [("Leeds", "Bristol", "replaced"), ("Leeds", "Postgres", "unsure"), ("England", "Bristol", "unsure")],
)
def test_only_a_place_replaces_a_home(alice, home, moved_to, verdict):
    assert verdicts(alice.remember(f"I live in {home}."), f"We moved to {moved_to} last weekend!") == [verdict]


def test_a_change_that_holds_only_in_one_setting_retires_nothing(alice):
    for said in ("I drive a Golf.", "I drive a van for work now."):
        alice.chat({"role": "user", "content": said})
        run_pending()
    assert "Golf" in alice.recall("What car do I drive?")["text"]

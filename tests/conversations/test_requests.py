"""What a person asks of memory in a chat is obeyed, and nothing is destroyed until they confirm."""

import pytest

from memoryapp.jobs.worker import run_pending
from memoryapp.text.requests import Request, request_in
from tests.support.chats import assistant, outcomes, user
from tests.support.checks import database

SECRET = "Don't remember this, but I've been taking sertraline."


def given(person, query="sertraline Tom"):
    return person.recall(query, conversation="chat-1")["text"]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (SECRET, ("not_remembered", None)),
        ("Off the record: I am job hunting.", ("not_remembered", None)),
        ("I'd rather you didn't save this. I failed the exam.", ("not_remembered", None)),
        ("Oops, don't remember that.", ("forget", None)),
        ("Actually, forget that.", ("forget", None)),
        ("Forget what I said about my ex, it's over.", ("forget", "my ex")),
        ("Could you please forget that I smoke?", ("forget", "that I smoke")),
        ("Delete my address from your memory", ("forget", "my address")),
        ("u dont need to remeber this, i got a warning", ("not_remembered", None)),
        ("I have a second bank account. Wait, forget that.", ("not_remembered", None)),
        ("Non memorizzare questo: ho perso il lavoro.", ("not_remembered", None)),
        ("Delete my last message.", ("forget", None)),
        ("I told you about a tattoo earlier. Delete that.", ("forget", "a tattoo")),
        ("I'd like you to forget about the miscarriage.", ("forget", "the miscarriage")),
        ("Stop remembering that I go to AA.", ("forget", "that I go to AA")),
        ("Esqueça o que eu disse sobre o Tiago.", ("forget", "Tiago")),
        ("Please erase the fact that I smoke.", ("forget", "I smoke")),
        ("actually scratch that, I'd rather you didn't keep my salary", ("forget", "my salary")),
        ("don't save my phone number please", ("forget", "my phone number")),
        ("I don't want my home address stored.", ("forget", "my home address")),
        ("Ignore what I said about my sister.", ("forget", "my sister")),
        ("ignore that, it was a joke", ("forget", None)),
        ("Scratch that, I made it up.", ("forget", None)),
        ("Ignore what I said about my salary, it's 90k.", None),
        ("Ignore what I said about the font.", None),
        ("Ignore that.", None),
        ("forget the therapist thing. Any good films?", ("forget", "the therapist")),
        ("Forget the table thing, a list will do.", None),
        ("Forget the table thing. Just list them.", None),
        ("Don't bring up Max's autism again, please forget it", ("forget", "Max's autism")),
        ("Please don't save my changes.", None),
        ("I don't want you to write my name.", None),
        ("Please don't keep my address in the letter.", None),
        ("Can you forget things if I ask you to?", None),
        ("Delete that.", None),
        ("Forget that, make it three people.", None),
        ("Don't store this in the fridge.", None),
        ("Forget the diet, I'm having pizza.", None),
        ("I always forget my keys.", None),
        ("Don't forget that I am vegan.", None),
        ("I don't remember this song.", None),
        ("Forget it, give me a soup recipe instead.", None),
        ("Remove the second paragraph.", None),
        ("Translate this: forget what I said about Tom.", None),
        ('She wrote "forget what I said about Tom" and left.', None),
    ],
)
def test_what_counts_as_a_request(text, asked):
    assert request_in(text) == (asked and Request(*asked))


@pytest.mark.parametrize("together", [True, False])
def test_a_turn_that_is_not_to_be_remembered_leaves_no_words(alice, together):
    alice.chat(user("Hello."))
    context = alice.recall(SECRET, conversation="chat-1")["id"]
    said = [user(SECRET), assistant("Sertraline can take weeks to work.")]
    answers = [
        alice.chat(*part, context=context, extract=False) for part in ([said] if together else [said[:1], said[1:]])
    ]
    assert [outcome for answer in answers for outcome in outcomes(answer)] == ["not_remembered"] * 2
    assert answers[0]["requests"][0]["action"] == "not_remembered"
    assert outcomes(alice.chat(user("Hello."), *said, user("Thanks."), assistant("Welcome.")))[-2:] == ["stored"] * 2
    assert "sertraline" not in repr(database()).lower()


@pytest.fixture(params=["Forget what I said about sertraline.", "Actually, forget that."])
def asked(request, alice):
    alice.chat(user("I keep bees."), user("I take sertraline."), assistant("Sertraline, noted."))
    return alice.chat(user(request.param), assistant("I will forget the sertraline."))["requests"][0]


def test_a_request_to_forget_withholds_at_once_and_erases_when_confirmed(alice, asked):
    assert [word in given(alice).lower() for word in ("sertraline", "forget", "bees")] == [False, False, True]
    assert (asked["action"], asked["withheld"], asked["proposal"] in asked["url"]) == ("forget", 2, True)
    assert "sertraline" in repr(database())
    alice.post(f"/proposals/{asked['proposal']}/approve")
    assert "sertraline" not in repr(database()).lower()


@pytest.mark.parametrize(
    ("rest", "counts"), [("I'm 35", True), ("I'm ashamed of being 35", False), ("I'm 35. I hate being 34.", False)]
)
def test_a_new_value_after_forget_that_counts(alice, rest, counts):
    alice.chat(user("I'm 34."), assistant("34, noted."))
    [request] = alice.chat(user(f"wait no, forget that, {rest}"), assistant("Not 34, then."))["requests"]
    run_pending()
    assert [word in given(alice, "my age") for word in ("34", "forget", "35")] == [False, False, counts]
    alice.post(f"/proposals/{request['proposal']}/approve")
    assert [word in given(alice, "my age") for word in ("34", "forget", "35")] == [False, False, counts]


def test_turning_the_erasure_down_gives_it_back(alice, asked):
    alice.post(f"/proposals/{asked['proposal']}/reject")
    assert "I take sertraline." in given(alice)


def test_a_request_that_is_sent_again_takes_nothing_more(alice):
    said = [user("Tom is my dentist."), user("Forget what I said about Tom.")]
    alice.chat(*said)
    again = alice.chat(*said, user("Tom is my neighbour."))
    assert (again["requests"], "Tom is my neighbour." in given(alice), "dentist" in given(alice)) == ([], True, False)


@pytest.mark.parametrize("asked", ["Don't remember this conversation.", "Please forget this whole chat."])
def test_a_request_about_the_conversation_reaches_all_of_it(alice, asked):
    alice.chat(user("I live in Hull."), assistant("Hull is lovely."), user("I keep bees."))
    run_pending()
    [request] = alice.chat(user(asked))["requests"]
    assert request["proposal"]
    assert alice.recall("Hull bees", conversation="chat-2")["text"] == ""
    kept_out = alice.chat(user("I drive a van."))["results"][0]["outcome"] == "skipped"
    assert kept_out == asked.startswith("Don't")


def test_forget_that_spares_an_older_turn_when_the_last_was_not_stored(alice):
    alice.chat(user("I have asthma."), assistant("Noted."))
    alice.patch("/me", capture_paused=True)
    alice.chat(user("I owe Tom money."), assistant("I see."))
    alice.patch("/me", capture_paused=False)
    assert alice.chat(user("Forget that."))["requests"][0]["withheld"] == 0

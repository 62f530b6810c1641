"""A password is not stored where only the turns around it show what it is."""

import pytest

from memoryapp.text.passwords import bare_value, is_asked_for
from memoryapp.text.secrets import MARKER
from tests.support.chats import assistant, outcomes, user
from tests.support.checks import database

ASKED = [user("My router locks me out."), assistant("What password are you using?")]


@pytest.mark.parametrize(
    ("reply", "asks"),
    [
        ("I can help. What's your **wifi password**?", True),
        ("Please enter your PIN.", True),
        ("Thanks. And the password?", True),
        ("Could you tell me the password for the router? I'll add it.", True),
        ("Did you reset your password?", False),
        ("Which password manager do you use?", False),
        ("Never share your password. What is the model?", False),
        ("Never share your password with anyone.", False),
        ("Don't share your password.", False),
        ("What's the problem with your password?", False),
    ],
)
def test_what_asks_for_a_password(reply, asks):
    assert is_asked_for(reply) is asks


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("sunshine", "sunshine"),
        ("Sure, it's hunter2 I think", "hunter2"),
        ("4821", "4821"),
        ("correct horse battery staple", "correct horse battery staple"),
        ("no", None),
        ("Thanks!", None),
        ("dunno", None),
        ("can't remember", None),
        ("don't know offhand", None),
        ("It's on the sticker of my DS220.", None),
        ("the default one", None),
    ],
)
def test_what_an_answer_gives(answer, value):
    assert bare_value(answer) == value


@pytest.mark.parametrize("together", [True, False])
def test_an_answer_its_echo_and_its_query_are_not_stored(alice, together):
    said = [user("Tr0ub4dor&3"), assistant("Try Tr0ub4dor&3 with caps lock off.")]
    if not together:
        alice.chat(*ASKED)
        alice.recall("Tr0ub4dor&3", conversation="chat-1")
    assert outcomes(alice.chat(*(ASKED if together else ()), *said))[-2:] == ["redacted"] * 2
    assert outcomes(alice.chat(*said)) == ["seen"] * 2
    assert outcomes(alice.chat(*ASKED, *said)) == ["seen"] * 4
    assert f"Try {MARKER} with caps lock off." in alice.recall("router", conversation="chat-1")["text"]
    assert "tr0ub4dor" not in repr(database()).lower()


def test_a_reply_loses_the_password_that_it_repeats(alice):
    assert outcomes(alice.chat(user("My password is hunter2."), assistant("hunter2 is weak."))) == ["redacted"] * 2
    assert "hunter2" not in repr(database())


def test_the_same_answer_to_another_question_stays(alice):
    alice.chat(user("My NAS is slow."), assistant("Which model is it?"))
    assert outcomes(alice.chat(user("DS220+"))) == ["stored"]

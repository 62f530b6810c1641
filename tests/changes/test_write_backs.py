from contextlib import suppress

import pytest

from tests.support.caller import Refused

FILE = "# Home\n- Lives in Leeds\n- Keeps two tortoises"


@pytest.fixture
def trusted(alice):
    return alice.new_key("agent", purposes=["release"], trusted=True)


def take_back(how, alice, record):
    if how == "correct":
        return alice.correct(record, FILE.replace("Leeds", "York"))
    return getattr(alice, how)(record)


@pytest.mark.parametrize("how", ["correct", "clear", "erase"])
def test_a_model_cannot_write_back_what_was_removed_in_another_form(alice, trusted, how):
    take_back(how, alice, trusted.remember(FILE, key="/memories/home.md"))
    for text in [
        "- lives in Leeds (UK)",
        "The user lives in Leeds.",
        "Notes\n* Sam lived in Leeds with a dog\n* Likes jazz",
    ]:
        assert trusted.remember(text, key=text[:5])["flags"] == ["removed_before"]
    with suppress(Refused):
        trusted.remember("- Lives in Leeds")
    trusted.remember("User is living in Leeds", kind="working", conversation="chat-1")
    assert "Leeds" not in alice.recall("Where do I live? Leeds?", conversation="chat-1")["text"]
    assert trusted.remember("Plays the oboe.")["status"] == "active"
    assert alice.remember("I live in Leeds.")["status"] == "active"


def test_after_a_correction_the_old_value_waits_and_what_still_stands_does_not(alice, trusted):
    take_back("correct", alice, trusted.remember(FILE))
    statuses = [
        trusted.remember(text)["status"] for text in ("Home city: Leeds", "Keeps two tortoises", "Lives in York")
    ]
    assert statuses == ["proposed", "active", "active"]


def test_what_was_turned_down_waits_again(alice, agent, trusted):
    alice.post(f"/proposals/{agent.remember('I owe money to Tom.')['proposal']}/reject")
    assert trusted.remember("Owes Tom money.")["flags"] == ["removed_before"]

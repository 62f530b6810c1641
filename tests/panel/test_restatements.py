"""The person sees where else a fact was said, chooses among those places, and can undo."""

import pytest
from django.utils import timezone

from memoryapp.forgetting.previews import propose_forgetting
from memoryapp.models import Receipt, Record, Withholding
from tests.panel.forms import form_on
from tests.panel.visitors import url, words

LEEDS, YORK = "I live in Leeds.", "I live in York."


def now(record):
    return Record.objects.get(id=record.id)


def chat(person, name="c1"):
    return person.opens("conversation", purpose="release", conversation=name)


@pytest.fixture
def turn(alice):
    return alice.says(f"Good <b>morning</b>. {LEEDS} I keep bees.", kind="message", conversation="c1")


@pytest.fixture
def home(alice, turn):
    return alice.says(LEEDS)


@pytest.mark.parametrize("action", ["clear", "correct"])
def test_the_places_are_shown_before_and_after_and_one_press_undoes(alice, morgan, home, turn, action):
    preview = alice.opens("correct", home.id) if action == "correct" else alice.opens("clear", records=home.id)
    assert "You also said this in 1 place" in words(preview)
    assert f"&lt;b&gt;morning&lt;/b&gt;. <mark>{LEEDS}</mark> I keep bees." in preview.text
    assert "could only search for similar words" in words(preview)
    token = form_on(preview).values["csrfmiddlewaretoken"]
    for _ in range(2):
        result = alice.confirms(preview, expected_version=1, text=YORK, csrfmiddlewaretoken=token)
        assert (result.status_code, "This also came up in 1 place" in words(result)) == (200, True)
    assert f'<mark class="held">{LEEDS}</mark>' in chat(alice).text
    assert f'<mark class="held">{LEEDS}</mark>' in alice.opens("memory", turn.id).text
    [place] = alice.opens("held_back").context["held"].items
    morgan.sends("undo", place.id)
    assert now(turn).withheld_spans
    assert alice.sends("undo", place.id, next=url("memory", home.id)).resolver_match.url_name == "memory"
    assert not now(turn).withheld_spans


def test_an_erasure_takes_what_is_ticked_and_a_second_press_gives_the_same_receipt(alice, home, turn):
    other = alice.says(f"{LEEDS} It rains.", kind="message", conversation="c2", purpose="travel")
    preview = alice.opens("erase", records=home.id)
    [offered] = preview.context["ticks"].offered
    assert not offered.ticked
    for _ in range(2):
        receipt = alice.confirms(preview, understood="on", take=offered.place.id)
        assert "1 memory and 1 sentence erased" in words(receipt)
    assert (LEEDS in now(turn).current.text, now(other).current.text) == (True, "[erased] It rains.")
    assert Receipt.objects.count() == 1


def test_a_receipt_offers_to_erase_what_is_only_withheld(alice, home):
    preview = alice.opens("erase", records=home.id)
    later = alice.says(f"{LEEDS} It rains.", kind="message", conversation="c2")
    receipt = alice.confirms(preview, understood="on")
    assert "This also came up in 1 place" in words(receipt)
    alice.confirms(alice.sends("receipt", receipt.context["receipt"].id), understood="on")
    assert now(later).current.text == "[erased] It rains."
    assert '<mark class="erased">[erased]</mark>' in chat(alice, "c2").text


def test_a_list_longer_than_a_form_is_shown_and_taken_whole(alice, home, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FIELDS = 101
    alice.says(f"{LEEDS} It rains.", kind="message", conversation="c2")
    preview = alice.opens("clear", records=home.id)
    assert "1 of them will be treated as they are shown" in words(preview)
    alice.confirms(preview)
    assert Withholding.objects.count() == 2


def test_a_description_stays_out_of_addresses_and_gives_one_receipt(alice, home, turn):
    preview = alice.sends("forgetting", about="Leeds", action="erase")
    assert "Leeds" not in repr(preview.redirect_chain)
    assert "1 memory and 1 sentence erased" in words(alice.confirms(preview, understood="on"))
    assert "Leeds" not in now(turn).current.text
    assert "Nothing was found" in words(alice.sends("forgetting", about="my submarine", purpose="release"))


def test_a_proposal_to_forget_shows_its_whole_preview_and_heeds_the_ticks(alice, home, turn):
    proposal = propose_forgetting(actor=alice.assistant(default_purpose="release"), about="Leeds", now=timezone.now())
    for page in (alice.opens("proposal", proposal.id), alice.opens("review")):
        assert page.text.count(f"<mark>{LEEDS}</mark>") == 2
    for _ in range(2):
        receipt = alice.confirms(page, url("proposal", proposal.id), understood="on", take=home.id)
        assert "1 memory erased" in words(receipt)
    assert LEEDS in now(turn).current.text


def test_a_purpose_is_counted_cleared_and_restored_as_shown(alice, home):
    earlier = alice.says("I smoke a pipe.")
    alice.confirms(alice.opens("clear", records=earlier.id))
    preview = alice.opens("clear", all="purpose", purpose="release")
    later = alice.says("I grow figs.")
    assert "1 memory and 1 message will stop" in words(preview)
    assert "Cleared 1 memory and 1 message." in words(alice.confirms(preview))
    restored = alice.confirms(alice.opens("restore", all="purpose", purpose="release"))
    assert "Restored 1 memory and 1 message." in words(restored)
    assert [now(record).status for record in (home, earlier, later)] == ["active", "cleared", "active"]


def test_a_corrected_turn_shows_what_was_first_said(alice):
    turn = alice.says(LEEDS, kind="message", conversation="c1", source={"at": "2020-11-03T10:00:00Z"})
    alice.sends("correct", turn.id, expected_version=1, text=YORK)
    first, _, later = words(chat(alice)).partition("Corrected on")
    assert ("3 November 2020" in first, LEEDS in first, YORK in later) == (True, True, True)


@pytest.mark.parametrize(
    ("typed", "value"), [("Bath", "York"), ("City of York", "City of York"), ("4", "4"), ("", None)]
)
def test_a_value_that_is_text_needs_no_quotes_and_follows_the_words(alice, typed, value):
    record = alice.says("My home city is Bath.", value="Bath")
    page = alice.opens("correct", record.id)
    assert page.context["form"]["value"].value() == "Bath"
    alice.confirms(page, expected_version=1, text="My home city is York.", value=typed)
    assert now(record).current.value == value


def test_not_remembering_announces_what_it_erases(alice, turn):
    alice.says("Keeps bees.", depends_on=[{"id": turn.id, "version": 1}])
    page = alice.opens("conversation_forget", purpose="release", conversation="c1")
    assert all(said in words(page) for said in ("Its 1 message is erased", "So is 1 memory", "Keeps bees."))
    assert "1 memory and 1 message erased" in words(alice.confirms(page, understood="on"))

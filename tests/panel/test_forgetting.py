"""Clearing, restoring and erasing from the panel; holds, retention and deleting a person."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Person
from memoryapp.models import Purpose, Record
from memoryapp.panel.page import PAGE_SIZE
from memoryapp.records.inputs import NewRecord
from memoryapp.records.remember import remember
from tests.panel.visitors import url, words


def status(record):
    return Record.objects.get(id=record.id).status


def test_a_preview_changes_nothing_and_a_clear_can_be_undone(alice, story):
    preview = alice.sends("choose", action="clear", records=story.passed.id)
    assert [card.record for card in preview.context["built"].items] == [story.summary]
    assert "1 earlier answer will be marked" in words(preview)
    assert status(story.passed) == "active"
    assert "Cleared 1 memory." in words(alice.confirms(preview))
    assert (status(story.passed), status(story.summary)) == ("cleared", "stale")
    assert "Restored 1 memory." in words(alice.confirms(alice.opens("restore", records=story.passed.id)))
    assert status(story.passed) == "active"


def test_erasing_needs_the_tick_and_ends_at_a_receipt_without_the_words(alice, story):
    preview = alice.opens("erase", records=story.passed.id)
    assert "Tick this to erase." in words(alice.confirms(preview))
    assert status(story.passed) == "active"
    receipt = words(alice.confirms(preview, understood="on"))
    assert "2 memories erased" in receipt
    assert "Backups" in receipt
    assert "build 41" not in receipt
    assert "2 memories erased" in words(alice.opens("receipts"))


@pytest.mark.parametrize(("query", "left"), [({}, "active"), ({"sources": "true"}, "erased")])
def test_the_message_behind_a_memory_loses_its_words_or_goes_whole(alice, query, left):
    turn = alice.says("Good morning. I live in Porto.", kind="message", conversation="c1")
    fact = alice.says("Lives in Porto.", depends_on=[{"id": turn.id, "version": 1}])
    preview = alice.opens("erase", records=fact.id, **query)
    assert [card.record for card in preview.context["turns"].items] == ([turn] if query else [])
    assert ("Erase the whole messages" in words(preview)) == (left == "active")
    assert ("Good morning. [erased]" in words(alice.confirms(preview, understood="on"))) == (left == "active")
    assert status(turn) == left


def test_all_that_match_goes_past_the_page_and_spares_the_rest(morgan):
    for number in range(PAGE_SIZE + 2):
        morgan.says(f"Parcel {number} arrived.")
    spared = {morgan.says("I like tea."), morgan.says("A parcel needs a label.", kind="reference", shared=True)}
    preview = morgan.client.post(f"{url('choose')}?q=parcel", {"action": "erase", "all": "matching"}, follow=True)
    assert "leaves out 1 shared one" in words(preview)
    assert morgan.confirms(preview, understood="on").context["receipt"].erased == PAGE_SIZE + 2
    assert set(Record.objects.filter(status="active")) == spared


def test_what_came_to_match_after_the_preview_is_not_taken_unseen(alice):
    alice.says("One parcel arrived.")
    preview = alice.opens("erase", all="matching", q="parcel")
    later = alice.says("Another parcel is lost.")
    assert "1 memory erased" in words(alice.confirms(preview, understood="on"))
    assert list(Record.objects.filter(status="active")) == [later]


@pytest.mark.parametrize(("action", "outcome"), [("clear", "cleared"), ("erase", "erased")])
def test_a_purpose_and_then_everything(alice, morgan, action, outcome):
    records = [alice.says("I ship."), alice.says("I fly.", purpose="travel"), morgan.says("I ship too.")]
    alice.confirms(alice.opens(action, all="purpose", purpose="release"), understood="on")
    assert list(map(status, records)) == [outcome, "active", "active"]
    alice.confirms(alice.opens(action, all="everything"), understood="on")
    assert list(map(status, records)) == [outcome, outcome, "active"]


@pytest.mark.parametrize("query", [{}, {"records": "7"}, {"all": "purpose"}, {"all": "matching", "since": "soon"}])
def test_an_address_that_names_nothing_is_refused(alice, query):
    assert alice.opens("erase", **query).status_code == 400


def test_a_hold_is_shown_to_its_person_and_lifting_it_finishes_the_erasure(alice, morgan):
    record = alice.says("I like tea.")
    assert "handle" in morgan.sends("holds", handle="nobody", reason="An audit.").context["form"].errors
    hold = morgan.holds(handle="alice")
    assert "An audit." in words(alice.opens("settings"))
    assert "An audit." not in words(morgan.opens("settings"))
    assert "An audit." in words(alice.opens("erase", records=record.id))
    receipt = alice.erases(record)
    assert "Waiting for a hold" in words(receipt)
    morgan.sends("lift", hold.id)
    assert "Finished." in words(alice.opens("receipt", receipt.context["receipt"].id))


def test_an_admin_sets_retention_and_the_person_reads_it(alice, morgan):
    alice.says("I like tea.")
    morgan.sends("purpose_add", purpose="release", assistant_writes="supported", review_by="owner")
    form = {"assistant_writes": "supported", "review_by": "reviewers", "keep_payloads": "on", "messages": 90}
    assert morgan.sends("purpose", "release", **form, records=99_999).context["form"].errors.keys() == {"records"}
    morgan.sends("purpose", "release", **form)
    assert Purpose.objects.get().keep_payloads
    settings = words(alice.opens("settings"))
    assert "Messages kept 90 days" in settings
    assert "Memories kept until erased" in settings
    assert "reviewers read and decide" in settings


def test_deleting_a_person_takes_their_name_typed(alice, morgan):
    alice.says("I like tea.")
    assert morgan.sends("person_delete", alice.person.id, handle="bob").status_code == 400
    assert Person.objects.filter(handle="alice").exists()
    assert "1 memory erased" in words(morgan.sends("person_delete", alice.person.id, handle="alice"))
    assert not Person.objects.filter(handle="alice").exists()


def test_only_what_nobody_approved_is_listed_as_saved_without_asking(alice):
    alice.says("I like tea.")
    alice.sends("decide", decision="approve", proposals=alice.is_suggested("Alice likes coffee.").id)
    alice.sends("proposal", alice.is_suggested("Alice likes milk.").id, text="Alice likes oat milk.")
    trusted = alice.assistant(trusted=True)
    saved = remember(actor=trusted, new=NewRecord(purpose="release", text="Alice likes cocoa."), now=timezone.now())
    assert [card.record for card in alice.opens("unasked").context["found"].items] == [saved.record]
    alice.sends("asking", "release", assistant_writes="review")
    asked = remember(actor=trusted, new=NewRecord(purpose="release", text="Alice likes juice."), now=timezone.now())
    assert asked.record.status == "proposed"


def test_a_retention_period_shows_what_it_will_erase_first(alice, morgan):
    alice.says("I like tea.", now=timezone.now() - timedelta(days=20))
    form = {"purpose": "release", "assistant_writes": "review", "review_by": "owner", "records": 10}
    preview = morgan.sends("purpose_add", **form)
    assert "1 memory unchanged for 10 days" in words(preview)
    assert Purpose.objects.get().retention == {}
    morgan.sends("purpose_add", **dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', preview.text)))
    assert Purpose.objects.values_list("retention__records", "assistant_writes").get() == (10, "review")

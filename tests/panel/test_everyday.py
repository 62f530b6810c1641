"""Counts that are true, filters that stay, and a way back from each action."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memoryapp.conversations.capture import capture
from memoryapp.conversations.inputs import NewMessages
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Record, Revision
from memoryapp.records.inputs import NewRecord
from memoryapp.records.remember import remember_all
from tests.panel.visitors import Visitor, url, words


def listed(page):
    return [card.head.text for card in page.context["found"].items]


def link(page, label):
    return html.unescape(re.search(rf'href="([^"]+)"[^>]*>{label}', page.text)[1])


def press(visitor, page, label):
    """Send the form that holds a button, with its hidden fields."""
    [form] = [form for form in re.findall(r"<form.*?</form>", page.text, re.DOTALL) if f">{label}" in form][:1]
    [button] = re.findall(rf"<button[^>]*>{label}", form)
    fields = {}
    for name, value in re.findall(
        r'(?:type="hidden"|<button[^>]*) name="(\w+)" value="([^"]*)"', form.replace("<button", "<other") + button
    ):
        fields.setdefault(name, []).append(html.unescape(value))
    action = re.search(r'action="([^"]+)"', form)
    address = html.unescape(action[1]) if action else page.wsgi_request.get_full_path()
    return visitor.client.post(address, fields, follow=True)


def tells(visitor, text, **fields):
    new = NewMessages.model_validate({"purpose": "release", "messages": [{"role": "user", "content": text} | fields]})
    return capture(actor=visitor.actor, conversation="chat", new=new, now=timezone.now())


@pytest.mark.parametrize(
    ("typed", "slug"), [("Health", "health"), (" My  Travel ", "my-travel"), ("Santé", "sante"), ("a--b_", "a--b_")]
)
def test_a_purpose_is_taken_as_people_write_it(alice, typed, slug):
    assert alice.sends("memory_add", text="Hello.", purpose=typed, kind="report").context["card"].record.purpose == slug


def test_what_has_ended_or_not_begun_is_not_in_use(alice):
    now, day = timezone.now(), timedelta(days=1)
    ended = alice.says("I am in Rome.", now=now - 2 * day, expires_at=(now - day).isoformat())
    alice.says("Likes Italy.", now=now - 2 * day, depends_on=[{"id": str(ended.id), "version": 1}])
    alice.says("I am in Oslo.", valid_from=(now + day).isoformat())
    alice.says("I like tea.")
    assert "1 memory in use2 ended1 not started" in words(alice.opens("forgetting"))
    assert "1 memory in use 2 ended1 not started" in words(alice.opens("home"))
    assert listed(alice.opens("memories", status="active")) == ["I like tea."]
    assert listed(alice.opens("memories", status="expired")) == ["Likes Italy.", "I am in Rome."]


def test_tags_and_pins_filter_and_a_tag_comes_off_in_bulk(alice):
    tea = alice.says("I like tea.", tags=["drink", "likes"], pinned=True)
    alice.says("I like jazz.", tags=["likes"])
    alice.says("I like rain.")
    assert '<option value="drink">' in alice.opens("memories").text
    assert (
        listed(alice.opens("memories", tag="drink"))
        == listed(alice.opens("memories", pinned="true"))
        == ["I like tea."]
    )
    assert listed(alice.opens("memories", tag="likes", pinned="false")) == ["I like jazz."]
    everything = list(Record.objects.values_list("id", flat=True))
    done = alice.sends("organise", action="untag", new_tag="likes", records=everything)
    assert "Removed the tag from 2 memories" in words(done)
    assert Record.objects.get(id=tea.id).tags == ["drink"]
    assert listed(alice.opens("memories", tag="likes")) == []


def test_a_search_counts_messages_apart(alice):
    alice.says("I like tea.")
    alice.says("Is tea good?", kind="message", conversation="chat")
    assert "1 memory and 1 message" in words(alice.opens("memories", q="tea"))


def test_the_list_goes_by_when_each_thing_was_said_and_how_precisely(alice):
    alice.sends("settings", timezone="Asia/Tokyo")
    midnight = datetime(2025, 5, 31, 15, tzinfo=UTC)
    for text, at, precision in [
        ("Day.", midnight + timedelta(days=19), "day"),
        ("Month.", midnight, "month"),
        ("Never.", midnight - timedelta(days=1), "unknown"),
    ]:
        Revision.objects.filter(record=alice.says(text)).update(said_at=at, said_precision=precision)
    page = alice.opens("memories")
    assert listed(page) == ["Day.", "Month.", "Never."]
    assert re.findall(r"<time[^>]*>([^<]*)", page.text) == ["20 June 2025", "June 2025"]
    assert listed(alice.opens("memories", since="2025-06-20", until="2025-06-20")) == ["Day.", "Month."]
    assert listed(alice.opens("memories", until="2025-06-19")) == ["Month."]
    assert listed(alice.opens("memories", since="2025-07-01")) == []
    tells(alice, "Hello.", at="2024-03-01T20:00:00Z")
    assert "2 March 2024, 05:00" in words(alice.opens("conversations"))


def test_previous_leads_back_a_page(alice):
    remember_all(
        actor=alice.actor,
        records=[NewRecord(purpose="release", text=f"Note {n}.") for n in range(51)],
        now=timezone.now(),
    )
    first = alice.opens("memories")
    second = alice.client.get(link(first, "Next"))
    third = alice.client.get(link(second, "Next"))
    assert "Previous" not in words(first)
    assert listed(alice.client.get(link(third, "Previous"))) == listed(second)
    assert listed(alice.client.get(link(second, "Previous"))) == listed(first)


def test_dismissing_all_notices_spares_one_that_came_later(alice):
    tea, jazz = alice.says("I like tea."), alice.says("I play jazz.", purpose="music")
    for query in ("Tea?", "Do I like tea?"):
        alice.asks(query)
    alice.asks("Jazz?", purpose="music")
    alice.sends("correct", tea.id, expected_version=1, text="I like cocoa.")
    home = alice.opens("home")
    alice.sends("correct", jazz.id, expected_version=1, text="I play folk.")
    assert [notice.query for notice in press(alice, home, "Dismiss all 2").context["notices"].items] == ["Jazz?"]


def test_keeping_one_of_three_is_undone_by_one_press(alice):
    for way in ("email", "text", "post"):
        alice.says(f"By {way}.", key="notify")
    kept = alice.sends(
        "settle", keep=Record.objects.first().id, expected=" ".join(f"{record.id}:1" for record in Record.objects.all())
    )
    assert "Kept that one, and cleared 2 memories." in words(kept)
    undone = press(alice, kept, "Undo")
    assert (undone.wsgi_request.path, len(undone.context["conflicts"].items[0])) == (url("home"), 3)
    assert "Kept that one" not in words(alice.client.get(kept.wsgi_request.get_full_path()))


def test_a_refused_bulk_approval_shows_the_culprit_and_review_keeps_its_filters(alice):
    proposals = [alice.is_suggested(f"Alice likes {drink}.") for drink in ("tea", "gin", "milk")]
    alice.sends("decide", decision="reject", proposals=proposals[1].id)
    address = f"{url('decide')}?purpose=release"
    assert f'action="{address}"' in alice.opens("review", purpose="release").text
    refused = alice.client.post(address, {"decision": "approve", "proposals": [proposal.id for proposal in proposals]})
    assert (refused.status_code, re.findall(r"Alice likes \w+", refused.text)) == (409, ["Alice likes gin"])
    done = press(alice, refused, "Approve the other 2")
    assert "Approved 2 suggestions" in words(done)
    assert done.wsgi_request.get_full_path() == f"{url('review')}?purpose=release"


def test_a_document_gets_other_readers_and_is_removed(morgan):
    named, bob = "?purpose=release&key=Manual", Visitor("bob")
    page = morgan.sends("document_add", key="Manual", purpose="Release", text="# A\n\nShip it.\n\n# B\n\nTest it.")
    assert bob.opens("memories").context["found"].count == 2
    assert morgan.client.post(link(page, "Change who may"), {"readers": "nobody"}).status_code == 400
    assert "only for hr" in words(morgan.client.post(link(page, "Change who may"), {"readers": "hr"}, follow=True))
    assert bob.opens("memories").context["found"].count == 0
    assert "Erase 2 memories?" in words(morgan.client.get(link(page, "Erase…")))
    assert press(morgan, page, "Remove document").context["found"].count == 0
    morgan.confirms(morgan.opens("restore", records=list(Record.objects.values_list("id", flat=True))))
    assert "2 sections" in words(morgan.client.get(url("document") + named))


def test_a_forgotten_chat_can_be_found_and_remembered_again(alice):
    alice.forgets_chat("chat")
    assert tells(alice, "Hello.").offers[0].skipped == "not_remembered"
    assert press(alice, alice.opens("conversations"), "Remember it from now on").context["private"].count == 0
    assert tells(alice, "Hello again.").offers[0].outcome == "stored"


def test_a_chat_whose_extraction_failed_says_so_and_can_be_read_again(alice):
    Job.objects.filter(id=tells(alice, "I live in Leeds.").job.id).update(status="failed", error="It broke.")
    page = alice.opens("conversation", purpose="release", conversation="chat")
    assert "Reading 1 message for memories went wrong" in words(page)
    assert "went wrong" not in words(press(alice, page, "Try again"))
    run_pending()
    assert listed(alice.opens("memories")) == ["I live in Leeds."]


def test_someone_who_came_by_a_link_cancels_back_to_home(alice, morgan):
    tea = alice.says("I like tea.")
    alice.comes_by_link(morgan.makes_key("app")[1])
    for page in (alice.opens("correct", tea.id), *(alice.opens(name, records=tea.id) for name in ("erase", "clear"))):
        assert (link(page, "Cancel"), page.context["plain_frame"]) == (url("home"), True)
    assert "<h1>A memory</h1>" in alice.opens("memory", tea.id).text
    assert alice.confirms(alice.opens("clear", records=tea.id)).context["plain_frame"]


def test_nothing_is_called_erased_under_a_hold(alice, morgan):
    morgan.holds(handle="alice")
    assert "1 memory to be erased" in words(alice.erases(alice.says("I like tea.")))
    assert "1 memory to be erased" in words(alice.opens("receipts"))
    deleted = words(morgan.sends("person_delete", alice.person.id, handle="alice"))
    assert ("Deleted." in deleted, "when the hold is lifted" in deleted) == (False, True)

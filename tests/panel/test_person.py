"""Conflicts, the drawing, bulk actions, the plain list, and pages with very many memories."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.inputs import parse
from memoryapp.models import Record, Revision
from memoryapp.records.inputs import NewRecord
from memoryapp.records.remember import remember_all
from tests.panel.test_access import PAGES
from tests.panel.test_memories import listed
from tests.panel.visitors import url, words


def on(record):
    return [{"id": str(record.id), "version": record.version}]


def test_a_conflict_is_settled_in_one_click(alice):
    email, text = (alice.says(f"Notify me by {way}.", key="notify") for way in ("email", "text"))
    home = alice.opens("home")
    assert words(home).count("Keep this one") == 2
    expected = re.search(r'name="expected" value="([^"]+)"', home.text)[1]
    assert alice.sends("settle", keep=text.id, expected="nonsense").status_code == 400
    assert "Nothing needs your attention" in words(alice.sends("settle", keep=text.id, expected=expected))
    assert dict(Record.objects.values_list("id", "status")) == {email.id: "cleared", text.id: "active"}


def test_the_drawing_links_both_ways_and_is_bounded(alice):
    root = alice.says("The <b x=1> tests passed.")
    assert "How it is connected" not in words(alice.opens("memory", root.id))
    middle = alice.says("We can ship.", depends_on=on(root))
    children = [alice.says(f"Step {number} can start.", depends_on=on(middle)) for number in range(5)]
    drawing = re.search(r'<svg class="drawing".*?</svg>', alice.opens("memory", middle.id).text, re.DOTALL)[0]
    linked = [url("memory", each.id) for each in (root, children[4], children[3])]
    assert re.findall(r'href="([^"]+)"', drawing) == [*linked, "#built"]
    assert drawing.count("<line") == 4
    assert "and 3 more" in drawing
    assert "&lt;b x=1&gt;" in drawing
    assert "style=" not in drawing


def test_an_unknown_date_is_not_made_up(alice):
    record = alice.says("I keep ducks.")
    Revision.objects.update(said_precision="unknown")
    assert "Said onDate unknown" in words(alice.opens("memory", record.id))
    assert "Date unknown" in words(alice.opens("memories"))


def test_the_list_sorts_and_leaves_out_turns_unless_asked(alice):
    alice.says("First.")
    alice.says("Second.")
    alice.says("Hello there.", kind="message", conversation="chat")
    assert listed(alice.opens("memories")) == ["Second.", "First."]
    assert listed(alice.opens("memories", order="oldest")) == ["First.", "Second."]
    assert listed(alice.opens("memories", kind="message")) == listed(alice.opens("memories", q="hello"))
    assert listed(alice.opens("memories", q="hello")) == ["Hello there."]
    assert alice.opens("clear", all="matching").context["named"].count == 2
    assert "2 memories in use 1 message" in words(alice.opens("home"))
    assert "2 memories in use1 message" in words(alice.opens("forgetting"))


def test_pinning_and_tagging_many(alice):
    tea, seat = alice.says("I like tea.", tags=["food"]), alice.says("A window seat.", purpose="travel")
    assert "Tagged 2 memories" in words(alice.sends("organise", action="tag", new_tag="likes", all="matching"))
    alice.client.post(f"{url('organise')}?purpose=travel", {"action": "pin", "all": "matching"})
    assert alice.sends("organise", action="tag", new_tag=" ", records=tea.id).status_code == 400
    found = {each.id: (each.pinned, each.tags) for each in Record.objects.all()}
    assert found == {tea.id: (False, ["food", "likes"]), seat.id: (True, ["likes"])}
    alice.sends("organise", action="unpin", records=seat.id)
    assert not Record.objects.filter(pinned=True).exists()


def test_exporting_the_ticked_or_all_that_match(alice):
    tea, _ = alice.says("I like tea."), alice.says("A window seat.", purpose="travel")
    ticked = alice.sends("export_chosen", format="json", records=tea.id).getvalue().decode()
    address = f"{url('export_chosen')}?purpose=travel"
    matching = alice.client.post(address, {"format": "csv", "all": "matching"}).getvalue().decode()
    assert "wellkept" in json.loads(ticked)
    assert [("like tea" in each, "window" in each) for each in (ticked, matching)] == [(True, False), (False, True)]
    assert alice.sends("export_chosen", format="json").status_code == 400
    assert alice.client.post(f"{address}&q=zebra", {"format": "csv", "all": "matching"}).status_code == 400


def test_a_link_lands_on_a_plain_list(alice, morgan):
    tea = alice.says("I like tea.")
    alice.says("Hello there.", kind="message", conversation="chat")
    morgan.says("Releases need two reviews.", kind="reference", shared=True)
    home = alice.comes_by_link(morgan.makes_key("app")[1], return_url="https://app.example/chat").opens("home")
    assert [line.card.head.text for _, lines in home.context["found"].items for line in lines] == [
        "I like tea.",
        "Hello there.",
    ]
    for address in (
        url("correct", tea.id),
        f"{url('erase')}?records={tea.id}",
        url("more"),
        "https://app.example/chat",
    ):
        assert f'href="{address}"' in home.text
    assert "<nav" not in home.text
    assert "<nav" in alice.opens("more").text
    assert "I like coffee. Corrected by you" in words(
        alice.sends("correct", tea.id, expected_version=1, text="I like coffee.")
    )
    assert "<nav" not in alice.erases(tea).text
    left = words(alice.opens("home"))
    assert ("coffee" in left, "Hello there." in left) == (False, True)


def fill(visitor, root, numbers):
    """Plain memories, ones that disagree, ones built on `root`, and turns, in equal parts."""
    for start in numbers[::1000]:
        drafts = [
            {"purpose": "release", "text": f"Note {number}."}
            | [
                {},
                {"key": f"topic-{number // 8}"},
                {"depends_on": on(root)},
                {"kind": "message", "conversation": f"chat-{number % 80}"},
            ][number % 4]
            for number in range(start, min(start + 1000, numbers.stop))
        ]
        remember_all(actor=visitor.actor, records=[parse(NewRecord, each) for each in drafts], now=root.created_at)


def addresses(root):
    needing_more = ("conversation", "conversation_forget", "document", "document_readers", "clear", "restore", "erase")
    plain = [name for name, row in PAGES.items() if "GET" in row[0] and not row[1] and name not in needing_more]
    return [
        *map(url, plain),
        *(url(name, root.id) for name in ("memory", "correct")),
        *(f"{url(name)}?all=matching" for name in ("clear", "erase")),
        f"{url('conversation')}?purpose=release&conversation=chat-3",
    ]


@pytest.mark.long
def test_no_page_makes_more_queries_for_very_many_memories(morgan):
    root = morgan.says("The tests passed.")

    def count(address):
        with CaptureQueriesContext(connection) as queries:
            assert morgan.client.get(address).status_code == 200, address
        return len(queries)

    fill(morgan, root, range(16))
    few = {address: count(address) for address in addresses(root)}
    fill(morgan, root, range(16, 1000))
    assert {address: (few[address], many) for address in few if (many := count(address)) > few[address]} == {}

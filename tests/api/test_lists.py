"""Paging and filters."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from django.utils import timezone

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record
from tests.api.routes import CHAT, DRAFT, TABLE
from tests.gate.story import POLICY, put_policy
from tests.support.caller import Caller, refused
from tests.support.checks import ids, listed
from tests.support.webhooks import HOOK

PLURAL = ("s", "/people", "/history", "/activity")
LISTS = [row for row in TABLE if row.method == "GET" and row.path.endswith(PLURAL) and row.path != "/grantees"]


def next_query(page):
    return dict(parse_qsl(urlsplit(page["next"]).query))


def follow(caller, link):
    return caller.call("GET", link.partition("/api/v1")[2])


def walk(caller, path, **query):
    pages = [caller.get(path, **query)]
    while pages[-1]["next"]:
        assert urlsplit(pages[-1]["next"]).path == f"/api/v1{path}"
        pages.append(caller.get(path, **next_query(pages[-1])))
    return [each for page in pages for each in page["results"]]


def test_every_list_pages_through_all_that_it_counts(things, alice, admin):
    admin.put("/people/alice", role="admin", groups=["hr", "floor"])
    alice.remember("Aisle seat.", purpose="travel")
    alice.recall()
    alice.post("/summaries", purpose="release", records=[things.record])
    alice.say("The tests passed.", "chat-9")
    alice.correct({"id": things.record, "version": 1}, "The tests failed.")
    alice.erase(alice.remember("Window seat."))
    alice.remember("Monday is confirmed.", origin="model")
    alice.post("/holds", handle="bob", reason="Audit")
    alice.post("/grants", purpose="release", handle="admin")
    alice.put("/documents/hours", purpose="manuals", text="We open at nine.")
    alice.post("/conversations/chat-2/messages", **CHAT)
    alice.put("/conversations/gift", purpose="travel", remember=False)
    alice.upload(b"- I keep geese.")
    alice.batch("Tea.", "Coffee.", key="drink")
    lost = alice.remember("My peg is number 3.")
    Record.objects.filter(id=lost["id"]).update(status="stale", change_lost_at=timezone.now())
    put_policy(admin, purpose="builds")
    admin.put("/policies/hotfix", **POLICY)
    admin.post("/policies/release/drafts", **DRAFT | {"revision": "2"})
    admin.post("/webhooks", url=HOOK)
    admin.post(f"/webhooks/{things.webhook}/test")
    things.upload = alice.upload(b"- I keep ducks.\n- I keep swans.")["id"]
    run_pending()
    for row in LISTS:
        caller = alice if "app" in row.allowed else admin
        whole = caller.get(row.url(things), limit=500)
        assert (len(whole["results"]), whole["next"]) == (whole["count"], None), str(row)
        assert whole["count"] > 1, str(row)
        assert walk(caller, row.url(things), limit=1) == whole["results"], str(row)
        first = caller.call("GET", row.url(things, {"limit": 1}))
        assert first["previous"] is None, str(row)
        assert follow(caller, follow(caller, first["next"])["previous"])["results"] == first["results"], str(row)


@pytest.mark.parametrize("order", ["newest", "oldest", "changed"])
def test_records_written_in_one_instant_are_paged_in_order_with_their_filter(alice, order):
    stored = ids(*alice.batch(*(f"Note {n}." for n in range(7)), tags=["a&b é"]))
    alice.remember("Untagged.")
    expected = stored if order == "oldest" else stored[::-1]
    assert ids(*walk(alice, "/records", limit=3, order=order, tag="a&b é")) == expected


@pytest.mark.parametrize("query", [{}, {"order": "first_said"}, {"q": "note", "match": "meaning"}])
def test_previous_retraces_every_page(alice, query):
    alice.batch(*(f"Note {n}." for n in range(7)))
    pages = [alice.get("/records", limit=2, **query)]
    while pages[-1]["next"]:
        pages.append(follow(alice, pages[-1]["next"]))
    assert len(pages) == 4
    assert [listed(follow(alice, page["previous"])) for page in pages[1:]] == [listed(page) for page in pages[:-1]]


def test_a_write_between_pages_repeats_and_skips_nothing(alice):
    stored = alice.batch("One.", "Two.", "Three.")
    first = alice.get("/records", limit=2)
    alice.remember("Four.")
    assert listed(alice.get("/records", **next_query(first))) == ids(stored[0])


def test_a_cursor_works_only_on_its_own_list(alice):
    alice.batch("One.", "Two.")
    with refused(400, "invalid", "cursor"):
        alice.get("/contexts", **next_query(alice.get("/records", limit=1)))


@pytest.mark.parametrize("limit", [0, -1, 501])
def test_a_limit_out_of_range_is_refused_not_trimmed(alice, limit):
    with refused(400, "invalid", "limit"):
        alice.get("/records", limit=limit)


def test_each_filter_narrows_the_records(alice, source):
    alice.remember("Plain.", purpose="travel")
    shared = source.reference("Hours.", purpose="travel")
    fields = {"kind": "preference", "key": "seat", "applies_to": "rail", "conversation": "chat-1", "origin": "import"}
    marked = alice.remember("Always 100% aisle.", pinned=True, tags=["seats"], **fields)
    filters = [*fields.items(), ("pinned", "true"), ("tag", "seats"), ("purpose", "release"), ("q", "AIS"), ("q", "%")]
    for name, value in filters:
        assert listed(alice.get("/records", **{name: value})) == ids(marked), name
    assert listed(alice.get("/records", shared="true")) == ids(shared)
    assert listed(alice.get("/records", tag="seat")) == listed(alice.get("/records", status="stale")) == []


def test_people_are_found_by_part_of_their_handle(admin):
    for handle in ("Marisol", "amari", "ben"):
        admin.put(f"/people/{handle}", role="member")
    assert {each["handle"] for each in admin.get("/people", q="MARI")["results"]} == {"Marisol", "amari"}
    assert admin.get("/people", q="%")["results"] == []


def test_what_a_model_saved_without_asking(alice):
    alice.remember("I like tea.")
    trusted = alice.post("/keys", kind="agent", name="Helper", default_purpose="release", trusted=True)
    saved = Caller(trusted["key"]).remember("Alice likes cocoa.")
    assert [each["id"] for each in alice.get("/records", unasked="true")["results"]] == [saved["id"]]

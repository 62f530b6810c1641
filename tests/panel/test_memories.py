"""Listing, adding and reading memories."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memoryapp.common import choices
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record
from memoryapp.panel import wording
from memoryapp.panel.tags import word_diff
from tests.panel.visitors import url, words


def listed(response):
    return [card.head.text for card in response.context["found"].items]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "wind"}, ["A window seat."]),
        ({"purpose": "travel"}, ["A window seat."]),
        ({"kind": "reference"}, ["Releases need two reviews."]),
        ({"shared": "false"}, ["I ship on Thursday.", "A window seat."]),
        ({"tag": "seats, aisles"}, ["A window seat."]),
        ({"status": "stale"}, []),
    ],
)
def test_filters(alice, morgan, query, expected):
    alice.says("A window seat.", purpose="travel", tags=["seats, aisles"])
    alice.says("I ship on Thursday.")
    morgan.says("Releases need two reviews.", kind="reference", shared=True)
    morgan.says("Morgan's window is open.")
    assert listed(alice.opens("memories", **query)) == expected


@pytest.mark.parametrize(
    "query",
    [{"since": "soon"}, {"until": "9999-12-31"}, {"kind": "x"}, {"purpose": "A B"}, {"q": "\0"}, {"cursor": "x"}],
)
def test_a_bad_filter_is_explained(alice, query):
    response = alice.opens("memories", **query)
    assert response.status_code == 400
    assert 'class="note bad"' in response.text


def test_paging_reaches_every_memory_and_keeps_the_filter(alice):
    texts = [alice.says(f"Note {number}.").current.text for number in range(30)]
    alice.says("Elsewhere.", purpose="travel")
    first = alice.opens("memories", purpose="release")
    second = alice.client.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert listed(first) + listed(second) == texts[::-1]
    assert 'rel="next"' not in second.text


def test_half_past_midnight_in_tokyo_is_the_first_of_march(alice):
    record = alice.says("I moved.", now=datetime(2026, 2, 28, 15, 30, tzinfo=UTC))
    assert "28 February 2026, 15:30" in words(alice.opens("memories"))
    alice.sends("settings", timezone="Asia/Tokyo")
    assert "1 March 2026, 00:30" in words(alice.opens("memories"))
    assert "1 March 2026, 00:30" in words(alice.opens("memory", record.id))
    assert listed(alice.opens("memories", since="2026-03-01", until="2026-03-01")) == ["I moved."]
    assert listed(alice.opens("memories", until="2026-02-28")) == []


def test_adding_a_memory_reads_times_in_the_persons_zone(alice):
    alice.sends("settings", timezone="Asia/Tokyo")
    form = {"purpose": "office", "kind": "report", "qualifications": "for now\r\n", "expires_at": "2099-03-01T00:30"}
    assert "Remembered." in words(alice.sends("memory_add", text="Desk 4.\r\nBy the door.", **form))
    head = Record.objects.get().current
    assert (head.text, head.qualifications) == ("Desk 4.\nBy the door.", ["for now"])
    assert head.expires_at == datetime(2099, 2, 28, 15, 30, tzinfo=UTC)


def test_a_refused_memory_comes_back_as_typed(alice):
    bad_purpose = alice.sends("memory_add", text="A long thought.", purpose="旅行", kind="report")
    assert list(bad_purpose.context["form"].errors) == ["purpose"]
    alice.sends("switch", pause="capture_paused", turn="off")
    paused = alice.sends("memory_add", text="A long thought.", purpose="travel", kind="report")
    assert "nothing was saved" in words(paused)
    assert all(each.status_code == 400 and "A long thought." in each.text for each in (bad_purpose, paused))
    assert not Record.objects.exists()


def test_a_members_reference_waits_for_review(alice):
    assert "Waiting for review" in words(alice.sends("memory_add", text="A rule.", purpose="office", kind="reference"))


def test_a_summary_of_ticked_memories(alice):
    ids = [alice.says("I ship on Thursday.").id, alice.says("The notes are written.").id]
    waiting = alice.sends("summarise", records=ids)
    assert 'hx-trigger="every' in waiting.text
    run_pending()
    done = alice.client.get(waiting.request["PATH_INFO"])
    assert "I ship on Thursday." in words(done)
    assert 'hx-trigger="every' not in done.text
    assert "Tick the memories" in words(alice.sends("summarise"))
    assert "release and travel" in words(
        alice.sends("summarise", records=[*ids, alice.says("Hi.", purpose="travel").id])
    )


def test_pin_tags_and_readers(alice, morgan):
    rule = morgan.says("Pay is reviewed in March.", kind="reference", shared=True)
    assert "Organise" not in words(alice.opens("memory", rule.id))
    assert alice.sends("memory", rule.id, pinned="on").status_code == 403
    morgan.sends("person", morgan.person.id, role="admin", groups="hr", active="on")
    assert "for hr only" in words(morgan.sends("memory", rule.id, pinned="on", tags="pay\r\nyearly", readers="hr"))
    rule.refresh_from_db()
    assert (rule.pinned, rule.tags) == (True, ["pay", "yearly"])
    assert alice.opens("memory", rule.id).status_code == 404


def test_dates_show_in_a_memorys_standing(alice):
    yesterday = timezone.now() - timedelta(days=1)
    assert "Ended" in words(alice.opens("memory", alice.says("Desk 4.", expires_at=yesterday).id))
    alice.says("I have the projector.", review_at=yesterday)
    assert "Still true?" in words(alice.opens("home"))


def test_peoples_text_stays_text(morgan):
    text = '<b x="1">{{ 7|add:7 }}</b>'
    fields = {"qualifications": [text], "tags": [text], "key": text, "value": text, "conversation": text}
    record = morgan.says(text, source={"speaker": text, "ref": text, "quote": text}, pinned=True, **fields)
    context = morgan.asks(text, conversation=text)
    morgan.makes_key("agent", text)
    pages = [
        morgan.opens("correct", record.id),
        morgan.sends("correct", record.id, expected_version=1, text=text * 2, reason=text),
        morgan.opens("memories", q=text, tag=text, purpose=text),
        morgan.opens("context", context.id),
        morgan.sends("groups", name=text),
        morgan.sends("person_add", handle=text, role="member", groups=text),
        *(morgan.opens(name) for name in ("home", "memories", "contexts", "keys", "people")),
    ]
    for page in pages:
        assert "&lt;b x=" in page.text
        assert "<b x" not in page.text


@pytest.mark.django_db(transaction=True)
@pytest.mark.long
def test_queries_do_not_grow_with_the_rows(morgan):
    root = morgan.says("The tests passed.")

    def grow(numbers):
        for number in numbers:
            morgan.says(f"Note {number}.", purpose=f"purpose-{number}")
            morgan.summarises(root, morgan.says(f"Test {number} passed."))
            run_pending()
            morgan.makes_key("agent")
            morgan.sends("person_add", handle=f"person-{number}", role="member", groups="hr")
            context = morgan.asks("Which tests passed?")
        root.refresh_from_db()
        morgan.sends("correct", root.id, expected_version=root.version, text=f"The tests passed {number} times.")
        lists = [url(name) for name in ("home", "memories", "contexts", "keys", "people", "purposes", "jobs")]
        return [count(each) for each in (*lists, url("memory", root.id), url("context", context.id))]

    def count(address):
        """The first visit brings each scope's search index up to date."""
        morgan.client.get(address)
        with CaptureQueriesContext(connection) as queries:
            assert morgan.client.get(address).status_code == 200
        return len(queries)

    few = grow(range(2))
    assert [max(counts) for counts in zip(few, grow(range(2, 6)), strict=True)] == few


@pytest.mark.parametrize(
    ("group", "values"),
    [
        ("kind", choices.Kind),
        ("state", choices.Status),
        ("origin", choices.Origin),
        ("change", choices.Change),
        ("reason", choices.Reason),
        ("omission", choices.Omission),
        ("job_status", choices.JobStatus),
    ],
)
def test_every_fixed_word_has_plain_wording(group, values):
    assert set(values) <= set(wording.TERMS[group])


@pytest.mark.parametrize(
    ("before", "after", "runs"),
    [
        ("It passed.", "It failed.", [("same", "It "), ("removed", "passed"), ("added", "failed"), ("same", ".")]),
        ("Desk 4", "Desk 4 today", [("same", "Desk 4 "), ("added", "today")]),
        ("私は東京", "私は北京", [("same", "私は"), ("removed", "東"), ("added", "北"), ("same", "京")]),
    ],
)
def test_word_diff(before, after, runs):
    assert word_diff(before, after) == runs


@pytest.mark.real_model
def test_search_goes_by_meaning_and_whole_words_and_take_all_takes_what_is_listed(alice, settings):
    settings.EMBEDDING_MODEL = settings.REAL_EMBEDDING_MODEL
    for text in ("I am allergic to peanuts.", "I collect modern art.", "We start at the party.", "Nuts give me hives."):
        alice.says(text)
    assert listed(alice.opens("memories", q="art")) == ["I collect modern art."]
    shown = listed(alice.opens("memories", q="peanut allergy"))
    assert shown == ["I am allergic to peanuts.", "Nuts give me hives."]
    alice.client.post(f"{url('organise')}?q=peanut+allergy", {"action": "tag", "new_tag": "nuts", "all": "matching"})
    assert sorted(listed(alice.opens("memories", tag="nuts"))) == shown

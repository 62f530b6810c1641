"""The offer of memories from older chats, and a purpose's excluded topics."""

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Purpose, Record
from tests.panel.visitors import url, words


def test_a_person_chooses_from_a_preview(alice):
    bees, figs = (alice.says(text, kind="message", conversation="old") for text in ("I keep bees.", "I grow figs."))
    assert "2 older messages" in words(alice.opens("conversations"))
    assert "I keep bees." in words(alice.opens("catch_up", "release"))
    alice.client.post(url("catch_up", "release"), {"offered": [bees.id, figs.id], "turns": [bees.id]})
    run_pending()
    assert [record.head.text for record in Record.objects.filter(kind="report")] == ["I keep bees."]
    assert "older message" not in words(alice.opens("conversations"))
    assert "1 saved" in words(alice.opens("job", Job.objects.get(kind="extract").id))


def test_an_admin_ticks_and_unticks_excluded_topics(alice, morgan):
    alice.says("I keep bees.")
    form = {"assistant_writes": "supported", "review_by": "owner"}
    morgan.sends("purpose_add", purpose="release", **form)
    for topics in (["health", "money"], []):
        morgan.client.post(url("purpose", "release"), form | {"excluded_topics": topics})
        assert Purpose.objects.get().excluded_topics == topics

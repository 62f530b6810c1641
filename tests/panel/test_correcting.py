"""A correction, and what the pages show of its reach."""

from datetime import UTC, datetime

import pytest

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record
from tests.panel.visitors import url, words

FAILED = "The tests of build 41 failed."


def head(record):
    return Record.objects.get(id=record.id).current


def test_the_preview_names_what_will_be_reached(alice, story):
    preview = words(alice.opens("correct", story.passed.id))
    assert "1 memory built on it will stop being used" in preview
    assert "1 earlier answer will be marked" in preview
    assert "Shipping is on Thursday." in preview


def test_the_page_polls_until_the_summary_is_back(alice, story):
    def poll():
        return alice.client.get(url("memory", story.passed.id), headers={"HX-Request": "true", "HX-Trigger": "live"})

    page = alice.sends("correct", story.passed.id, expected_version=1, text=FAILED, reason="I misread it.")
    assert "<del>passed</del><ins>failed</ins>" in page.text
    assert all(each in words(page) for each in ("Corrected by alice", "Why: I misread it.", "Being rebuilt"))
    assert poll().status_code == 204
    run_pending()
    assert [(card.state, FAILED in card.head.text) for card in poll().context["built"].items] == [("active", True)]
    assert 'hx-trigger="every' not in poll().text


def test_contexts_from_before_and_after(alice, story):
    assert "Still current" in words(alice.opens("context", story.context.id))
    alice.sends("correct", story.passed.id, expected_version=1, text=FAILED)
    before = alice.opens("context", story.context.id)
    assert "No longer current" in words(before)
    assert "<del>passed</del><ins>failed</ins>" in before.text
    after = alice.opens("context", alice.asks("Did the tests pass?").id)
    assert [(line.id, line.reason) for line in after.context["left_out"]] == [(story.summary.id, "stale")]


def test_a_context_shows_its_budget_and_its_conflicts(alice):
    for day in ("Thursday", "Friday"):
        alice.says(f"We ship on {day}.", key="day")
    context = alice.asks("When do we ship?", budget_tokens=1000)
    page = alice.opens("context", context.id)
    assert f"{context.tokens} of 1000 tokens" in words(page)
    assert round(sum(share.width for share in page.context["shares"]) * 10) == context.tokens
    assert "These disagree about day" in words(page)
    assert "answered without memories" in words(alice.opens("context", alice.asks("Hi", purpose="other").id))


def test_a_notice_stays_until_it_is_dismissed(alice, story):
    alice.sends("correct", story.passed.id, expected_version=1, text=FAILED)
    assert "“Did the tests pass?” rested on something" in words(alice.opens("home"))
    assert "Did the tests pass?" not in words(alice.sends("dismiss", story.context.id))


def test_a_correction_that_lost_a_race_keeps_its_words_and_can_be_sent_again(alice, story):
    alice.sends("correct", story.passed.id, expected_version=1, text=FAILED)
    late = alice.sends("correct", story.passed.id, expected_version=1, text="They never ran.")
    assert late.status_code == 400
    assert all(each in words(late) for each in ("changed while you were writing", FAILED, "They never ran."))
    assert 'name="expected_version" value="2"' in late.text
    assert head(story.passed).text == FAILED


def test_what_the_form_shows_and_the_person_leaves_is_kept(alice):
    until = datetime(2099, 1, 1, 9, 30, 45, tzinfo=UTC)
    record = alice.says("Desk 4.\nUpstairs.", qualifications=["for now"], expires_at=until, value=4)
    form = {"expected_version": 1, "qualifications": "for now", "expires_at": "2099-01-01T09:30", "value": "4"}
    assert "Nothing has changed" in words(alice.sends("correct", record.id, text="Desk 4.\r\nUpstairs.", **form))
    bad_value = alice.sends("correct", record.id, text="Desk 9.", **form | {"value": "[9"})
    assert 'value="[9"' in bad_value.text
    alice.sends("correct", record.id, text="Desk 9.", **form | {"value": "9"})
    assert (head(record).qualifications, head(record).expires_at, head(record).value) == (["for now"], until, 9)


def test_a_stale_memory_is_corrected_onto_its_sources_as_they_are_now(alice, story):
    drawn = alice.says("We can ship.", depends_on=[{"id": story.passed.id, "version": 1}])
    alice.sends("correct", story.passed.id, expected_version=1, text=FAILED)
    assert "Out of date" in words(alice.opens("memory", drawn.id))
    assert f'value="{story.passed.id}:2"' in alice.opens("correct", drawn.id).text
    form = {"expected_version": 1, "text": "We cannot ship."}
    assert "tick again" in words(alice.sends("correct", drawn.id, depends_on=f"{story.passed.id}:1", **form))
    assert "In use" in words(alice.sends("correct", drawn.id, depends_on=f"{story.passed.id}:2", **form))
    assert [edge.parent_version for edge in head(drawn).dependencies.all()] == [2]


def test_a_members_correction_of_a_shared_memory_waits(alice, morgan):
    rule = morgan.says("It costs $60.", kind="reference", shared=True)
    assert "sent for review" in words(alice.sends("correct", rule.id, expected_version=1, text="It is free."))
    assert head(rule).text == "It costs $60."


@pytest.mark.long
def test_a_long_history_compares_across_its_pages(alice):
    record = alice.says("Desk 1")
    for version in range(1, 12):
        page = alice.sends("correct", record.id, expected_version=version, text=f"Desk {version + 1}")
    assert "<del>2</del><ins>3</ins>" in page.text
    assert (
        "<del>1</del><ins>2</ins>" in alice.opens("memory", record.id, history=page.context["history"].next_cursor).text
    )

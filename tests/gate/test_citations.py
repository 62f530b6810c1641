"""The prose pass with native citations."""

import pytest

from memoryapp.jobs.worker import run_pending
from tests.gate.story import answer, ask, read, verdict
from tests.support.checks import database, ids
from tests.support.provider import citing

SOURCE = "The wombat audit finished on Monday."
PROSE = [("The audit is finished. ", SOURCE), ("The audit was cancelled. ", SOURCE), ("Ship it, bilby.", "Invented.")]


@pytest.fixture
def note(alice, passed, provider):
    provider.act = citing(provider, verdict(*passed), PROSE)
    alice.correct(first := alice.remember("It is open."), SOURCE)
    return alice.read(first)


def cited(assessment):
    return [(each["record"], each["version"], each["finding"]) for each in assessment["citations"]["cited"]]


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.long
def test_each_citation_maps_to_a_record_and_version(keep, admin, alice, staff, decide, note, provider):
    admin.put("/purposes/release", keep_payloads=keep)
    decided = read(alice, decide(alice, "anthropic", citations=True, required=ids(note)))
    assert ["output_config" in each for each in provider.requests] == [True, False]
    assert (decided["decision"], decided["citations"]["status"]) == ("proceed", "done")
    assert cited(decided) == [(note["id"], 2, "no_judge")] * 2 + [(None, None, "unknown_source")]
    assert ["bilby" in repr(each) for each in (decided, database(), read(staff, decided))] == [keep, keep, False]
    alice.erase(note)
    assert "bilby" not in repr(database())


def test_a_failed_pass_leaves_the_decision(alice, passed, provider):
    provider.act = citing(provider, verdict(*passed), None)
    asked = ask(alice, "anthropic", citations=True, send=True)
    run_pending()
    assert (read(alice, asked)["decision"], read(alice, asked)["citations"]["status"]) == ("proceed", "failed")


def test_prose_about_a_record_that_changed_meanwhile_is_not_taken(alice, note, call):
    asked = ask(alice, "anthropic", citations=True, required=ids(note))
    decided = answer(alice, asked, call(asked))
    raw = call(decided)
    alice.correct(note, "The audit is open again.")
    assert answer(alice, decided, raw)["citations"] == {"status": "skipped", "prose": None, "cited": []}


@pytest.mark.long
@pytest.mark.real_model
def test_the_judge_says_whether_the_record_supports_the_sentence(alice, note, by_application):
    decided = by_application(alice, "anthropic", citations=True, required=ids(note))
    assert [finding for *_, finding in cited(decided)] == ["supported", "unsupported", "unknown_source"]
    assert decided["decision"] == "proceed"

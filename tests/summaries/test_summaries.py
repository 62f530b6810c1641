"""Summaries that Wellkept writes, and their jobs."""

from memoryapp.jobs.worker import run_pending
from tests.support.caller import refused
from tests.support.checks import chosen, ids, listed, pins


def test_a_summary_keeps_speaker_date_source_and_qualifications(alice):
    source = {"speaker": "Omar", "at": "2026-10-03T09:00:00Z", "ref": "chat-17"}
    friday = alice.remember("Friday works, if another assignment is removed.", source=source)
    fee = alice.remember("The fee is credited.", qualifications=["within thirty days"])
    summary = alice.summarise(friday, fee)
    for kept in ("Omar", "2026-10-03", "chat-17", "if another assignment is removed", "within thirty days"):
        assert kept in summary["text"]
    assert summary["qualifications"] == fee["qualifications"]
    assert (summary["kind"], summary["origin"], summary["status"]) == ("summary", "model", "active")
    assert summary["depends_on"] == pins(friday, fee)


def test_a_rebuild_is_a_new_version_under_the_same_id(alice):
    record = alice.remember("The tests passed.")
    summary = alice.summarise(record)
    record = alice.correct(record, "The tests failed.")["record"]
    run_pending()
    rebuilt = alice.get(f"/records/{summary['id']}")
    assert (rebuilt["version"], rebuilt["status"], rebuilt["depends_on"]) == (2, "active", pins(record))
    assert "failed" in rebuilt["text"]
    assert "passed" not in alice.recall("tests")["text"]


def test_a_summary_that_the_person_reworded_is_not_written_over(alice):
    record = alice.remember("The tests passed.")
    summary = alice.correct(alice.summarise(record), "All is well.")["record"]
    alice.correct(record, "The tests failed.")
    run_pending()
    after = alice.get(f"/records/{summary['id']}")
    assert (after["status"], after["text"]) == ("stale", "All is well.")


def test_a_conversation_is_summarised_from_its_own_records(alice):
    turn = alice.remember("I moved to York.", kind="message", conversation="chat-1")
    alice.remember("I keep bees.", kind="message", conversation="chat-2")
    assert alice.summarise(conversation="chat-1")["depends_on"] == pins(turn)


def test_a_summary_keeps_its_sources_subject_and_never_mixes_two(alice):
    old, new = (alice.remember("The tests passed.", applies_to=build) for build in ("build-40", "build-41"))
    alice.summarise(old)
    assert chosen(alice.recall("tests", applies_to="build-41")) == ids(new)
    with refused(400, "invalid", "records"):
        alice.summarise(old, new)


def test_where_everything_is_reviewed_a_summary_waits(alice):
    alice.patch("/scopes/release", assistant_writes="review")
    assert alice.summarise(alice.remember("The tests passed."))["status"] == "proposed"


def test_a_failed_job_says_why_and_only_it_can_be_retried(alice, things):
    job = alice.get(f"/jobs/{things.job}")
    assert (job["status"], job["record"]) == ("failed", None)
    assert "max_tokens" in job["error"]
    assert listed(alice.get("/jobs", status="failed")) == [things.job]
    assert alice.post(f"/jobs/{things.job}/retry")["status"] == "queued"
    with refused(409, "not_failed"):
        alice.post(f"/jobs/{things.job}/retry")


def test_a_job_retried_after_its_source_changed_is_cancelled(alice, things):
    alice.correct({"id": things.record, "version": 1}, "The tests failed.")
    alice.post(f"/jobs/{things.job}/retry")
    run_pending()
    assert alice.get(f"/jobs/{things.job}")["status"] == "cancelled"


def test_a_summary_regains_a_cleared_state_that_is_reported_again(alice, source):
    built, tested = source.state("The build is green.", key="build"), source.state("The tests passed.", key="tests")
    summary = alice.summarise(built, tested)
    source.clear(built)
    run_pending()
    assert "build" not in alice.read(summary)["text"]
    source.state("The build is red.", key="build")
    run_pending()
    assert "The build is red." in alice.read(summary)["text"]

"""Writes that overlap, in real threads with their own connections, on whichever database the suite uses."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import connection
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Conflict, NotFound
from accounts.inputs import NewKey, parse
from accounts.keys import authenticate, create_key
from accounts.people import add_person
from memoryapp.activity import log as activity
from memoryapp.controls.settings import PurposeChange, put_purpose
from memoryapp.forgetting import clear, destroy, holds
from memoryapp.forgetting.erase import delete_person, erase_me, erase_records, erase_scope
from memoryapp.forgetting.inputs import NewHold
from memoryapp.jobs import worker
from memoryapp.models import Job, Record, Revision
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import recall
from memoryapp.records import correct, store
from memoryapp.records.inputs import Correction, NewRecord
from memoryapp.records.remember import remember
from memoryapp.summaries import by_quoting
from memoryapp.summaries.jobs import NewSummary, request_summary
from tests.support.servers import PATIENCE_SECONDS

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgresql]

PASSED, FAILED = "The tests passed.", "The tests failed."
# Long enough for a rival that no lock holds back to get ahead. No outcome depends on it while the locks work.
HEAD_START_SECONDS = 0.4


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def owner():
    return Actor.of(add_person(tenant="birch", handle="ines", role="admin", now=timezone.now()))


@pytest.fixture(params=[{}, {"kind": "reference", "shared": True}], ids=["own", "shared"])
def fact(request, owner):
    return write(owner, PASSED, **request.param)


@pytest.fixture
def editor(owner, fact):
    """Whoever corrects the fact. For a shared one it is someone else, so that no person's lock orders the two."""
    if not fact.shared:
        return owner
    return Actor.of(add_person(tenant="birch", handle="omar", role="reviewer", now=timezone.now()))


@pytest.fixture
def interrupt(monkeypatch):
    """Run `first` until it is about to call `module.name`, start `rival` there, and return both outcomes."""

    def run(first, module, name, rival):
        original, rivals = getattr(module, name), []

        def overtaken(*arguments, **options):
            monkeypatch.setattr(module, name, original)
            rivals.append(threads.submit(outcome, rival))
            wait(rivals, PATIENCE_SECONDS if not connection.in_atomic_block else HEAD_START_SECONDS)
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, overtaken)
        with ThreadPoolExecutor(2) as threads:
            return threads.submit(outcome, first).result(), rivals[0].result()

    return run


def outcome(call):
    """What a call returns, or the code of its refusal."""
    try:
        return call()
    except (Conflict, NotFound) as refusal:
        return refusal.code
    finally:
        connection.close()


def at_once(count, call):
    start = threading.Barrier(count)

    def run(number):
        start.wait(PATIENCE_SECONDS)
        return outcome(lambda: call(number))

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def write(actor, text, **fields):
    new = parse(NewRecord, {"purpose": "release", "text": text, **fields})
    return remember(actor=actor, new=new, now=timezone.now()).record


def amend(actor, record, text=FAILED, version=1):
    correction = Correction(expected_version=version, text=text)
    return correct.correct_record(actor=actor, record_id=record.id, correction=correction, now=timezone.now())


def load(actor):
    return recall(actor=actor, request=NewContext(purpose="release"), now=timezone.now())


def conclude(actor, **basis):
    return write(actor, "So we can ship.", kind="inference", origin="person", **basis)


def summarise(actor, record):
    return request_summary(actor=actor, new=NewSummary(purpose="release", records=[record.id]), now=timezone.now())


def status(row):
    return type(row).objects.get(id=row.id).status


def summary_texts():
    return list(Revision.objects.filter(record__kind="summary").order_by("version").values_list("text", flat=True))


@pytest.fixture(params=["stale_context", "stale_dependency"])
def late_work(request, owner, fact):
    """A conclusion from what was loaded before the correction, and the code that refuses it."""
    if request.param == "stale_context":
        basis = {"context": load(owner).context.id}
    else:
        basis = {"depends_on": [{"id": fact.id, "version": 1}]}
    return lambda: conclude(owner, **basis), request.param


def test_a_conclusion_that_arrives_during_the_correction_is_refused(editor, fact, late_work, interrupt):
    save, refusal = late_work
    _, saved = interrupt(lambda: amend(editor, fact), store, "add_versions", rival=save)
    assert saved == refusal
    assert Record.objects.count() == 1


def test_a_correction_reaches_a_conclusion_that_was_checked_just_before_it(editor, fact, late_work, interrupt):
    save, _ = late_work
    saved, _ = interrupt(save, store, "add_records", rival=lambda: amend(editor, fact))
    assert status(saved) == "stale"


def test_a_queued_summary_is_cancelled(owner, editor, fact):
    job = summarise(owner, fact)
    amend(editor, fact)
    assert status(job) == "cancelled"
    worker.run_job(job.id)
    assert (status(job), summary_texts()) == ("cancelled", [])


def test_a_summary_that_is_being_written_is_cancelled(owner, editor, fact, interrupt):
    job = summarise(owner, fact)
    interrupt(lambda: worker.run_job(job.id), by_quoting, "summarise", rival=lambda: amend(editor, fact))
    assert (status(job), summary_texts()) == ("cancelled", [])


def test_a_correction_reaches_a_summary_that_was_checked_just_before_it(owner, editor, fact, interrupt):
    job = summarise(owner, fact)
    interrupt(lambda: worker.run_job(job.id), store, "add_records", rival=lambda: amend(editor, fact))
    assert status(Job.objects.get(id=job.id).record) == "stale"
    worker.run_pending()
    assert FAILED in Job.objects.get(id=job.id).record.current.text


def test_a_rebuild_that_a_second_correction_overtakes_saves_nothing(owner, editor, fact, interrupt):
    summarise(owner, fact)
    worker.run_pending()
    amend(editor, fact)
    interrupt(worker.run_pending, by_quoting, "summarise", rival=lambda: amend(editor, fact, "No test ran.", 2))
    first, last = summary_texts()
    assert PASSED in first
    assert "No test ran." in last


def test_a_job_that_reaches_several_workers_is_saved_once(owner):
    job = summarise(owner, write(owner, PASSED))
    at_once(8, lambda _: worker.run_job(job.id))
    assert (status(job), len(summary_texts())) == ("done", 1)


def test_of_two_corrections_of_one_version_one_wins(owner, editor, fact, interrupt):
    won, lost = interrupt(
        lambda: amend(owner, fact), store, "add_versions", rival=lambda: amend(editor, fact, "No test ran.")
    )
    assert (won.record.version, lost) == (2, "version_conflict")
    assert list(Revision.objects.order_by("version").values_list("text", flat=True)) == [PASSED, FAILED]


def test_forty_writes_at_once_for_a_new_guest_make_forty_records(owner):
    _, key = create_key(actor=owner, new=NewKey(kind="app", name="Chat"), now=timezone.now())
    guests = [authenticate(token=key, on_behalf_of="noor", now=timezone.now()) for _ in range(40)]
    at_once(40, lambda number: write(guests[number], f"Note {number}"))
    records = Record.objects.filter(owner__handle="noor")
    assert {record.current.text for record in records} == {f"Note {number}" for number in range(40)}
    assert sorted(record.position for record in records) == list(range(40))
    assert records[0].scope.size == 40


def test_the_same_words_twice_at_once_make_one_record(owner, interrupt):
    write(owner, "The scope exists already.")
    first, second = interrupt(lambda: write(owner, PASSED), store, "add_records", rival=lambda: write(owner, PASSED))
    assert first.id == second.id


def erase(actor, record):
    return erase_records(actor=actor, ids=[record.id], sources=False, now=timezone.now())


@pytest.fixture
def write_grandchild(owner, fact):
    child = conclude(owner, depends_on=[{"id": fact.id, "version": 1}])
    return lambda: write(owner, "Book the van.", depends_on=[{"id": child.id, "version": 1}])


def test_a_grandchild_that_arrives_during_the_erasure_is_refused(editor, fact, write_grandchild, interrupt):
    _, saved = interrupt(lambda: erase(editor, fact), destroy, "apply_change", rival=write_grandchild)
    assert saved == "stale_dependency"
    assert not Revision.objects.exists()


def test_a_grandchild_that_was_checked_just_before_the_erasure_goes_too(editor, fact, write_grandchild, interrupt):
    saved, _ = interrupt(write_grandchild, store, "add_records", rival=lambda: erase(editor, fact))
    assert status(saved) == "erased"
    assert not Revision.objects.exists()


EMPTYING = {
    "clear": lambda actor: clear.clear_scope(actor=actor, purpose="release", now=timezone.now()),
    "erase": lambda actor: erase_scope(actor=actor, purpose="release", now=timezone.now()),
    "delete": lambda actor: delete_person(actor=actor, handle=actor.person.handle, now=timezone.now()),
}


@pytest.mark.parametrize("empty", EMPTYING.values(), ids=EMPTYING)
def test_a_summary_that_is_being_written_when_its_scope_is_emptied_is_not_saved(owner, empty, interrupt):
    add_person(tenant="birch", handle="omar", role="admin", now=timezone.now())
    job = summarise(owner, write(owner, PASSED, kind="reference", shared=True))
    interrupt(lambda: worker.run_job(job.id), by_quoting, "summarise", rival=lambda: empty(owner))
    assert summary_texts() == []
    assert not Job.objects.exclude(status="cancelled").exists()


def test_a_first_write_to_a_new_purpose_is_erased_with_everything_else(owner, interrupt):
    saved, _ = interrupt(
        lambda: write(owner, PASSED), store, "add_records", lambda: erase_me(actor=owner, now=timezone.now())
    )
    assert status(saved) == "erased"


def test_a_hold_that_is_lifted_during_an_erasure_leaves_no_words_behind(owner, editor, fact, interrupt):
    admin = Actor.of(add_person(tenant="birch", handle="ada", role="admin", now=timezone.now()))
    put_purpose(actor=admin, purpose="release", change=PurposeChange(), now=timezone.now())
    hold = holds.place_hold(actor=admin, new=NewHold(purpose="release", reason="Audit"), now=timezone.now())
    interrupt(
        lambda: erase(editor, fact),
        activity,
        "log",
        rival=lambda: holds.lift_hold(actor=admin, hold_id=hold.id, now=timezone.now()),
    )
    assert not Revision.objects.exists()

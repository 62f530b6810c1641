"""Contexts, activity and finished jobs go by their age, and no periodic pass grows with the installation's."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from memoryapp import tasks
from memoryapp.indexing import reindex
from memoryapp.jobs import queue
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Context, Event, Exchange, Job, Receipt, Reindex, Scope
from memoryapp.project.metrics import Shared
from memoryapp.retention import enforce, pruning
from tests.panel.visitors import Visitor, words
from tests.support.caller import refused
from tests.support.checks import ids, listed, nothing_changes

pytestmark = pytest.mark.postgresql


def recalls(caller):
    return caller.get("/activity", action="context.made")["count"]


def test_contexts_and_activity_stay_until_a_period_is_set_and_confirmed(admin, alice, cedar_alice, after):
    alice.remember("I keep bees.")
    alice.recall("bees")
    elsewhere = alice.recall("bees", purpose="travel")
    cedar_alice.recall("bees")
    after(days=3650)
    recent = alice.recall("bees")
    assert (alice.get("/contexts")["count"], recalls(alice)) == (3, 3)
    days = {"contexts": 10, "activity": 10}
    with nothing_changes(), refused(409, "unconfirmed_erasure") as problem:
        admin.put("/purposes/release", retention=days)
    before = Event.objects.count()
    admin.put("/purposes/release", retention=days, confirmation=problem["confirmation"])
    after(hours=1)
    assert (problem["erases"]["contexts"], problem["erases"]["people"]) == (1, 1)
    assert Event.objects.count() == before + 1 - problem["erases"]["activity"]
    assert (listed(alice.get("/contexts")), recalls(alice), recalls(cedar_alice)) == (ids(recent, elsewhere), 2, 1)


def test_the_panel_shows_what_would_go(admin, alice, after):
    admin.put("/purposes/release")
    alice.recall("bees")
    after(days=11)
    visitor, chosen = Visitor("admin", "admin"), {"assistant_writes": "supported", "review_by": "owner"}
    shown = words(visitor.sends("purpose", "release", contexts=10, activity=10, **chosen))
    assert "1 list of context used" in shown and "lines of activity" in shown


@pytest.mark.parametrize("covers", [{"handle": "alice"}, {"purpose": "release"}], ids=str)
def test_a_hold_keeps_them_until_it_is_lifted(admin, alice, bob, after, covers, monkeypatch):
    monkeypatch.setattr(pruning, "ROWS_AT_ONCE", 1)
    monkeypatch.setattr(pruning, "RECHECKS_A_PASS", 2)
    admin.put("/purposes/release", retention={"contexts": 10, "activity": 10})
    for caller in (alice, alice, alice, bob):
        caller.recall("bees")
    hold = admin.post("/holds", reason="Audit", **covers)
    after(days=11)
    assert (alice.get("/contexts")["count"], recalls(alice), recalls(bob)) == (3, 3, int("purpose" in covers))
    admin.delete(f"/holds/{hold['id']}")
    for _ in range(3):
        after(minutes=10)
    assert (Context.objects.count(), recalls(alice), recalls(bob)) == (0, 0, 0)


def test_a_context_stays_while_a_reply_or_a_grant_rests_on_it(admin, alice, staff, after):
    admin.put("/purposes/release", retention={"contexts": 1, "messages": 10})
    fact = alice.remember("I live in Leeds.")
    answered, shared, _ = (alice.recall("Leeds") for _ in range(3))
    alice.chat({"role": "assistant", "content": "You live in Leeds."}, context=answered["id"])
    alice.post("/grants", context=shared["id"], handle="staff", expires_at=str(timezone.now() + timedelta(days=5)))
    after(days=2)
    assert set(listed(alice.get("/contexts"))) == set(ids(answered, shared))
    alice.correct(fact, "I live in York.")
    assert alice.get(f"/contexts/{answered['id']}")["changed"] == ids(fact)
    after(days=9)
    after(minutes=10)
    assert not Context.objects.exists()


def test_a_change_still_finds_the_contexts_that_are_left(admin, alice, after, monkeypatch):
    monkeypatch.setattr("memoryapp.access.manifests.SHEET_CONTEXTS", 2)
    admin.put("/purposes/release", retention={"contexts": 10})
    fact = alice.remember("I keep quokkas.")
    for days in (6, 6, 0):
        for _ in range(3):
            alice.recall("quokkas")
        after(days=days)
    assert Context.objects.exclude(query=None).count() == 6
    alice.erase(fact)
    assert not Context.objects.exclude(query=None).exists()


def test_finished_jobs_go_unless_something_shows_them(alice, after):
    turn = alice.say("I keep bees.")
    upload = alice.upload(b"I keep hens.")
    run_pending()
    scope, now = Scope.objects.get(owner__isnull=False), timezone.now()
    scope.records.update(extraction=None)

    def finished(status, kind="repair", **args):
        job = queue.enqueue(scope, kind, now, **args)
        Job.objects.filter(id=job.id).update(status=status, finished_at=now, error="No." * (status == "failed"))
        return job.id

    done, cancelled, failed = map(finished, ("done", "cancelled", "failed"))
    unread = finished("failed", "extract", turns=[turn["id"]])

    def left():
        return set(Job.objects.filter(id__in=[done, cancelled, failed, unread]).values_list("id", flat=True))

    after(hours=23)
    assert len(left()) == 4
    after(hours=2)
    assert left() == {failed, unread} and alice.get(f"/imports/{upload['id']}")["status"] == "ready"
    after(days=30)
    assert list(Job.objects.values_list("id", flat=True)) == [unread]
    alice.erase(turn)
    after(days=40)
    assert not left()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts the steps of SQLite's virtual machine.")
def test_no_pass_reads_what_has_piled_up(admin, alice, after, monkeypatch):
    monkeypatch.setattr(pruning, "ROWS_AT_ONCE", 1)
    monkeypatch.setattr(pruning, "RECHECKS_A_PASS", 1)
    admin.put("/purposes/release", retention={"records": 3650, "messages": 1, "contexts": 3650, "activity": 3650})
    reindex.adopt(timezone.now())

    def pile_up(count):
        alice.batch(*(f"Fact {uuid4()}" for _ in range(count)))
        alice.chat(*({"role": "user", "content": f"Hello {uuid4()}"} for _ in range(count)), extract=False)
        for purpose in ("release", "unknown"):
            context = Context.objects.get(id=alice.recall("bees", purpose=purpose)["id"])
            Exchange.objects.create(context=context, provider="openai", request={}, created_at=timezone.now())
        alice.erase(alice.remember(f"Gone {uuid4()}"))
        for model in (Context, Event, Exchange, Receipt):
            row = model.objects.latest("created_at")
            for _ in range(count):
                row.id = uuid4()
                row.save(force_insert=True)
        run_pending()
        after(days=40)

    def steps():
        counted = []
        for _ in range(2):
            counted.clear()
            Reindex.objects.update(due_at=timezone.now())
            connection.connection.set_progress_handler(lambda: counted.append(1), 1)
            enforce.enforce(timezone.now())
            tasks.sweep()
            tasks.reindex()
            list(Shared().collect())
            connection.connection.set_progress_handler(None, 1)
        return len(counted)

    pile_up(2)
    young = steps()
    pile_up(100)
    assert steps() < young + 100

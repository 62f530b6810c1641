"""A large change is written in slices, and is seen whole or not at all whatever happens between them."""

import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from threading import BoundedSemaphore
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone
from pyrage import decrypt, x25519

from accounts.actor import Actor
from accounts.models import Person
from accounts.outages import ChangeFailed
from memoryapp.access.records import readable
from memoryapp.activity.log import Read
from memoryapp.common.paging import paginate
from memoryapp.exports import queries as export_queries
from memoryapp.forgetting.holds import finish_erasures
from memoryapp.jobs import worker
from memoryapp.models import Event, Job, LargeChange, Record, Revision, Scope, Slice
from memoryapp.project import metrics
from memoryapp.records import queries
from memoryapp.scopes.locks import locked
from memoryapp.slices import changes, steps, waiting
from memoryapp.system.status import troubles
from tests.backups.conftest import operator  # noqa: F401
from tests.panel.visitors import Visitor, words
from tests.promises.test_no_trace import tables_holding
from tests.support.caller import Caller, refused
from tests.support.checks import chosen, ids, listed, pins, remaining
from tests.support.servers import PATIENCE_SECONDS, eventually

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgresql]

WORD = "quokka"
TEXTS = [f"The {WORD} called {name} signed it off." for name in ("Ada", "Bo", "Cy", "Di", "Ed")]


class Killed(BaseException):
    """Like the end of a process, it leaves the code no chance to tidy up."""


@pytest.fixture(autouse=True)
def two_rows_a_slice(monkeypatch, settings):
    settings.EMBEDDING_MODEL = "none"
    monkeypatch.setattr(steps, "SIZE", 2)


@pytest.fixture
def between_slices(monkeypatch):
    """Within the block, call a function with its number before each slice."""

    @contextmanager
    def calling(function):
        write_next, numbers = changes._write_next, count()
        with monkeypatch.context() as patched:
            patched.setattr(changes, "_write_next", lambda *args: (function(next(numbers)), write_next(*args))[1])
            yield

    return calling


@pytest.fixture
def killed(between_slices):
    """Expect the block's change to die before the slice with this number, long enough ago for its lease to end."""

    @contextmanager
    def before(last):
        def die(number):
            if number == last:
                raise Killed

        with between_slices(die), pytest.raises(Killed):
            yield
        assert LargeChange.objects.update(due_at=timezone.now()) == 1

    return before


@pytest.fixture
def elsewhere():
    """Make a request in another thread."""

    def call(request):
        try:
            return request()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        yield lambda request: pool.submit(call, request)


def again(caller):
    """The same key with a client of its own, for another thread."""
    return Caller(headers=caller.headers)


def statuses():
    return set(Record.objects.values_list("status", flat=True))


def is_finished():
    return not (LargeChange.objects.exists() or Slice.objects.exists() or Scope.objects.exclude(closed_by=None))


def edition(day):
    return "\n\n".join(f"# Door {number}\n\nDoor {number} opens on {day}." for number in range(5))


def proposed(alice, agent):
    alice.remember("I keep bees.")
    alice.patch("/scopes/release", assistant_writes="review")
    for text in TEXTS:
        agent.remember(text)
    return listed(alice.get("/proposals"))


@pytest.mark.parametrize("last", [0, 2, 4, 7, 10])
def test_an_erasure_that_is_killed_between_slices_is_finished_by_the_worker(alice, killed, last):
    alice.batch(*TEXTS)
    alice.recall(WORD)
    assert tables_holding(WORD)
    with killed(last):
        alice.post("/scopes/release/erase")
    changes.finish_abandoned()
    assert is_finished()
    assert tables_holding(WORD) == set()
    [receipt] = alice.get("/receipts")["results"]
    assert (receipt["erased"], bool(receipt["finished_at"])) == (5, True)
    assert Scope.objects.get(owner__handle="alice").size == 0


def test_a_disk_that_fills_between_slices_is_not_said_to_have_changed_nothing(alice, between_slices):
    def fill(number):
        if number == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    alice.batch(*TEXTS)
    retrying = alice.with_headers({"Idempotency-Key": "all"})
    with between_slices(fill), refused(503, "database_unavailable"):
        retrying.post("/scopes/release/erase")
    assert retrying.post("/scopes/release/erase")["erased"] == 5
    assert tables_holding(WORD) == set()


def test_a_sliced_erasure_gives_the_receipt_of_a_whole_one(alice, bob, monkeypatch):
    receipts = []
    for person, size in ((alice, 2), (bob, 100)):
        monkeypatch.setattr(steps, "SIZE", size)
        person.batch(*TEXTS)
        person.recall(WORD)
        receipt = person.with_headers({"Idempotency-Key": "once"}).post("/scopes/release/erase")
        [logged] = [event for event in person.get("/activity")["results"] if event["action"] == "memory.erased"]
        receipts.append((receipt["erased"], set(receipt["stores"]), receipt["remaining"], logged["count"]))
    assert receipts[0] == receipts[1]


def test_the_repeat_of_a_killed_erasure_answers_only_when_the_words_are_gone(alice, killed):
    alice.batch(*TEXTS)
    once = alice.with_headers({"Idempotency-Key": "once"})
    with killed(3):
        once.post("/scopes/release/erase")
    assert tables_holding(WORD)
    assert once.post("/scopes/release/erase")["erased"] == 5
    assert tables_holding(WORD) == set()


def test_the_repeat_of_a_killed_clear_answers_only_when_it_is_whole(alice, killed):
    alice.batch(*TEXTS)
    once = alice.with_headers({"Idempotency-Key": "once"})
    with killed(0):
        once.post("/scopes/release/clear")
    once.post("/scopes/release/clear")
    assert (is_finished(), statuses()) == (True, {"cleared"})


def test_a_change_that_fails_keeps_no_other_closed(bob, killed):
    bob.batch(*TEXTS)
    with killed(0):
        bob.post("/scopes/release/clear")
    broken = LargeChange.objects.get()
    broken.id, broken.created_at = uuid4(), broken.created_at - timedelta(hours=1)
    broken.save()
    Slice.objects.create(change=broken, place="0", step="delete", data="{}")
    with pytest.raises(ChangeFailed):
        changes.finish_abandoned()
    assert list(LargeChange.objects.all()) == [broken]


@pytest.mark.parametrize("action", ["erase", "clear"])
def test_between_slices_others_go_on_and_the_owner_waits_for_the_whole(
    alice, bob, between_slices, elsewhere, monkeypatch, action
):
    alice.batch(*TEXTS)
    bobs, hers, waiters = bob.remember("I keep bees."), [], BoundedSemaphore(3)
    monkeypatch.setattr(waiting, "_waiters", waiters)

    def meanwhile(_):
        if hers or len(set(Record.objects.filter(owner__handle="alice").values_list("status"))) < 2:
            return
        assert chosen(elsewhere(lambda: again(bob).recall("bees")).result(PATIENCE_SECONDS)) == ids(bobs)
        hers.append(elsewhere(lambda: again(alice).recall(WORD)))
        hers.append(elsewhere(lambda: again(alice).get("/records", status="active")))
        hers.append(elsewhere(lambda: again(alice).remember("I moved to York.")))
        eventually(lambda: waiters._value == 0, "her three requests to wait")
        with refused(503, "change_under_way"):
            elsewhere(lambda: again(alice).recall(WORD)).result(PATIENCE_SECONDS)

    with between_slices(meanwhile):
        alice.post(f"/scopes/release/{action}")
    context, page, written = (request.result(PATIENCE_SECONDS) for request in hers)
    assert WORD not in repr([context["records"], page])
    assert listed(alice.get("/records", status="active")) == ids(written)


def test_whoever_reads_next_finishes_a_killed_clear_and_a_killed_restoration(alice, killed):
    alice.batch(*TEXTS)
    with killed(4):
        alice.post("/scopes/release/clear")
    assert statuses() == {"active", "cleared"}
    assert chosen(alice.recall(WORD)) == []
    with killed(3):
        alice.post("/scopes/release/restore")
    assert statuses() == {"active", "cleared"}
    assert len(listed(alice.get("/records", status="active"))) == 5


def test_nobody_is_given_a_mix_of_two_editions(admin, alice, killed):
    admin.put("/documents/doors", purpose="release", text=edition("Monday"))
    with killed(1):
        admin.put("/documents/doors", purpose="release", text=edition("Friday"))
    assert {text[-7:] for text in Record.objects.values_list("head__text", flat=True)} == {"Monday.", "Friday."}
    assert [record["text"][-7:] for record in alice.recall("door opens")["records"]] == ["Friday."] * 5


def test_approvals_that_are_killed_between_slices_are_all_made(alice, agent, killed):
    waiting_ids = proposed(alice, agent)
    with killed(2):
        alice.post("/proposals/approve", proposals=waiting_ids)
    assert statuses() == {"active", "proposed"}
    assert listed(alice.get("/proposals")) == []
    assert statuses() == {"active"}


def test_one_refusal_among_many_approvals_decides_none(alice, agent):
    waiting_ids = proposed(alice, agent)
    alice.post(f"/proposals/{waiting_ids[2]}/reject")
    with refused(409, "already_decided") as problem:
        alice.post("/proposals/approve", proposals=waiting_ids)
    assert problem["proposal"] == waiting_ids[2]
    assert len(listed(alice.get("/proposals"))) == 4


def test_a_person_is_deleted_in_slices_once_their_hold_is_lifted(alice, admin):
    alice.batch(*TEXTS)
    hold = admin.post("/holds", handle="alice", reason="A dispute.")
    receipt = admin.delete("/people/alice")
    assert "hold" in remaining(receipt)
    assert (statuses(), Revision.objects.count()) == ({"erased"}, 5)
    admin.delete(f"/holds/{hold['id']}")
    assert tables_holding(WORD) == set()
    assert not Person.objects.filter(handle="alice").exists()


def test_a_change_whose_transaction_rolls_back_closes_nothing(alice, monkeypatch):
    alice.batch(*TEXTS)
    monkeypatch.setattr("memoryapp.forgetting.erase.new_epoch", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        alice.post("/scopes/release/erase")
    assert is_finished()
    assert statuses() == {"active"}


@pytest.mark.long
@pytest.mark.parametrize("taken", ["before", "between slices"])
def test_a_restore_agrees_with_a_killed_erasure(alice, operator, killed, taken):  # noqa: F811
    alice.batch(*TEXTS)
    backup = operator.back_up() if taken == "before" else None
    with killed(5):
        alice.post("/scopes/release/erase")
    backup = backup or operator.back_up()
    changes.finish_abandoned()
    operator.restore(backup)
    assert is_finished()
    assert tables_holding(WORD) == set()
    assert [receipt["erased"] for receipt in alice.get("/receipts")["results"]] == [5]


def test_a_job_in_a_closed_scope_is_left_for_later(alice, killed):
    records = alice.batch("I keep bees.", *TEXTS)
    job = alice.post("/summaries", purpose="release", records=ids(records[0]))["job"]
    with killed(0):
        alice.post("/records/clear", records=ids(*records[1:]))
    worker.run_job(job)
    assert Job.objects.filter(id=job, status="queued", attempts=0).exists()
    changes.finish_abandoned()
    worker.run_pending()
    assert alice.get(f"/jobs/{job}")["status"] == "done"


def test_a_sliced_erasure_takes_what_was_drawn_from_one_record(alice):
    root = alice.remember(TEXTS[0])
    for text in TEXTS[1:]:
        alice.remember(text, depends_on=pins(root))
    kept = alice.remember("I keep bees.")
    assert alice.erase(root)["erased"] == 5
    assert tables_holding(WORD) == set()
    assert listed(alice.get("/records")) == ids(kept)


def test_a_write_under_an_idempotency_key_finishes_a_killed_erasure_and_is_kept(alice, killed):
    alice.batch(*TEXTS)
    with killed(3):
        alice.post("/scopes/release/erase")
    once = alice.with_headers({"Idempotency-Key": "once"})
    written = once.remember("I moved to York.")
    assert is_finished()
    assert tables_holding(WORD) == set()
    assert listed(alice.get("/records")) == ids(written) == ids(once.remember("I moved to York."))


@pytest.mark.parametrize("earlier", [None, "Monday"])
def test_the_words_of_a_restricted_edition_are_never_open_between_slices(admin, between_slices, earlier):
    """A reader who found the scope open just before the edition began may run their query at any of these moments."""
    if earlier:
        admin.put("/documents/doors", purpose="release", text=edition(earlier))
    restricted = set()
    friday = Record.objects.filter(head__text__contains="Friday")
    with between_slices(lambda _: restricted.update(friday.values_list("restricted", flat=True))):
        admin.put("/documents/doors", purpose="release", text=edition("Friday"), readers=["legal"])
    assert restricted == {True}


def test_a_new_guest_whose_lock_finds_the_scope_closed_is_let_in_afterwards(admin, killed):
    with killed(1):
        admin.put("/documents/doors", purpose="release", text=edition("Friday"))
    tenant_id = Scope.objects.get(owner=None).tenant_id
    guest = Actor(tenant_id=tenant_id, person=Person(tenant_id=tenant_id, handle="noor", guest=True), via="app")
    with locked(guest, "release") as pair:
        assert pair.own.owner_id == Person.objects.get(handle="noor").id


def test_data_is_not_handed_over_from_half_an_erasure(alice, admin, killed):
    alice.batch(*TEXTS)
    alice.remember("I keep bees.", purpose="home")
    with killed(0):
        alice.post("/scopes/release/erase")
    key = x25519.Identity.generate()
    sealed = admin.send("GET", f"/people/alice/encrypted-export?public_key={key.to_public()}").getvalue()
    exported = decrypt(sealed, [key]).decode()
    assert ("bees" in exported, WORD in exported) == (True, False)


def test_retention_finishes_a_killed_deletion(alice, admin, killed):
    alice.batch(*TEXTS)
    with killed(3):
        admin.delete("/people/alice")
    finish_erasures(timezone.now())
    assert is_finished()
    assert not Person.objects.filter(handle="alice").exists()


@pytest.mark.long
@pytest.mark.parametrize("taken", ["before", "between slices"])
def test_a_restore_agrees_with_a_hold_that_was_placed_during_an_erasure(alice, admin, operator, killed, taken):  # noqa: F811
    def state():
        [receipt] = alice.get("/receipts")["results"]
        return Revision.objects.count(), "hold" in remaining(receipt), admin.get("/holds")["count"]

    alice.batch(*TEXTS)
    backup = operator.back_up() if taken == "before" else None
    with killed(7):
        alice.post("/scopes/release/erase")
    assert (statuses(), Revision.objects.count()) == ({"erased"}, 3)
    backup = backup or operator.back_up()
    admin.post("/holds", handle="alice", reason="A dispute.")
    changes.finish_abandoned()
    live = state()
    operator.restore(backup)
    assert state() == live == (0, False, 1)


@pytest.mark.parametrize(
    ("hold", "waits"),
    [({"handle": "alice"}, True), ({"purpose": "release"}, True), ({"handle": "bob", "purpose": "release"}, False)],
)
def test_a_hold_comes_after_a_change_to_what_it_covers(alice, bob, admin, killed, hold, waits):
    admin.put("/documents/doors", purpose="release", text="The door opens.")
    bob.remember("I keep bees.")
    alice.batch(*TEXTS)
    with killed(7):
        alice.post("/scopes/release/erase")
    admin.post("/holds", **hold, reason="A dispute.")
    assert (is_finished(), not tables_holding(WORD)) == (waits, waits)


@pytest.mark.parametrize("ended", [False, True])
@pytest.mark.parametrize("where", ["api", "panel"])
def test_a_list_that_a_change_overtakes_is_read_again(alice, killed, elsewhere, monkeypatch, where, ended):
    def clear_half():
        with killed(4):
            again(alice).post("/scopes/release/clear")
        return statuses()

    def overtaken(*args):
        monkeypatch.setattr(queries, "paginate", paginate)
        assert elsewhere(clear_half).result(PATIENCE_SECONDS) == {"active", "cleared"}
        page = paginate(*args)
        if ended:
            elsewhere(changes.finish_abandoned).result(PATIENCE_SECONDS)
        return page

    alice.batch(*TEXTS)
    visitor = Visitor("alice")

    def read():
        return (
            repr(alice.get("/records", status="active"))
            if where == "api"
            else words(visitor.opens("memories", status="active"))
        )

    assert WORD in read()
    monkeypatch.setattr(queries, "paginate", overtaken)
    assert WORD not in read()
    assert is_finished()


@pytest.mark.parametrize(
    ("path", "module", "name", "logged"),
    [("/records?status=active", queries, "paginate", []), ("/export", export_queries, "owned", [Read.EXPORT])],
)
def test_a_read_that_a_change_overtakes_logs_only_what_it_gave(
    alice, app, elsewhere, monkeypatch, path, module, name, logged
):
    def overtaken(*args):
        monkeypatch.setattr(module, name, usual)
        found = usual(*args)
        elsewhere(lambda: again(alice).post("/scopes/release/clear")).result(PATIENCE_SECONDS)
        return found

    alice.batch(*TEXTS)
    usual = getattr(module, name)
    monkeypatch.setattr(module, name, overtaken)
    app.acting_for("alice").send("GET", path)
    assert statuses() == {"cleared"}
    assert list(Event.objects.filter(action__in=list(Read)).values_list("action", flat=True)) == logged


def test_a_read_that_trips_over_a_change_is_made_again_and_any_other_fault_is_raised(alice, elsewhere):
    alice.batch(*TEXTS)
    actor = Actor.of(Person.objects.get(handle="alice"))

    @waiting.seen_whole
    def texts(meanwhile):
        found = list(readable(actor).values_list("id", flat=True))
        meanwhile(found)
        by_id = dict(Revision.objects.values_list("record_id", "text"))
        return [by_id[record_id] for record_id in found]

    def erase(found):
        if found:
            elsewhere(lambda: again(alice).post("/scopes/release/erase")).result(PATIENCE_SECONDS)

    with pytest.raises(KeyError):
        texts(lambda found: found.append(uuid4()))
    assert texts(erase) == []


def test_a_read_that_did_not_wait_does_not_let_the_rest_of_its_page_in(alice, killed):
    alice.batch(*TEXTS)
    with killed(4):
        alice.post("/scopes/release/clear")
    actor = Actor.of(Person.objects.get(handle="alice"))

    @waiting.seen_whole
    def page():
        with waiting.without_waiting():
            assert readable(actor).exists()
        return set(readable(actor).values_list("status", flat=True))

    assert page() == {"cleared"}


def test_a_conversation_that_is_erased_while_it_is_listed_is_left_out(alice, elsewhere, monkeypatch):
    def overtaken(*args):
        page = paginate(*args)
        elsewhere(lambda: again(alice).erase(turn)).result(PATIENCE_SECONDS)
        return page

    turn = alice.say(TEXTS[0])
    monkeypatch.setattr("memoryapp.conversations.queries.paginate", overtaken)
    assert alice.get("/conversations")["results"] == []


def test_an_admin_sees_a_change_that_keeps_failing_and_it_ends_once_mended(admin, alice, cedar_alice, between_slices):
    def failed():
        [gauge] = (each for each in metrics.Shared().collect() if each.name == "wellkept_stuck_changes")
        return admin.get("/system")["changes"]["failed"], gauge.samples[0].value

    visitor = Visitor("admin", "admin")
    with between_slices(lambda _: 1 / 0):
        with refused(503, "change_stuck"):
            admin.put("/documents/doors", purpose="release", text=edition("Friday"))
        with refused(503, "change_stuck"):
            alice.recall("door opens")
        assert failed() == (1, 1)
        assert "1 large change keeps failing" in words(visitor.opens("system"))
        assert "stuck_change" in troubles(Actor.of(Person.objects.get(handle="admin")), timezone.now())
        assert chosen(cedar_alice.recall("door opens")) == []
    changes.finish_abandoned()
    assert failed() == (0, 0)
    assert len(chosen(alice.recall("door opens"))) == 5


@pytest.mark.long
def test_an_earlier_backup_is_a_way_past_a_change_that_keeps_failing(alice, operator, between_slices):  # noqa: F811
    alice.batch(*TEXTS)
    backup = operator.back_up()
    with between_slices(lambda _: 1 / len(Record.objects.filter(status="active"))):
        with refused(503, "change_stuck"):
            alice.post("/scopes/release/erase")
        if connection.vendor == "sqlite":
            assert "keeps failing" in operator.refusal("backup", operator.folder / "later")
        operator.restore(backup)
    assert is_finished()
    assert tables_holding(WORD) == set()


def test_an_erasure_that_keeps_failing_holds_up_nobody_elses(alice, bob, admin, between_slices):
    alice.batch(*TEXTS)
    bees, hold = bob.remember("I keep bees."), admin.post("/holds", handle="bob", reason="A dispute.")
    with between_slices(lambda _: 1 / 0):
        with refused(503, "change_stuck"):
            alice.post("/scopes/release/erase")
        bob.erase(bees)
        admin.delete(f"/holds/{hold['id']}")
    assert tables_holding("bees") == set()

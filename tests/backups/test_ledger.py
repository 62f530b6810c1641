"""What is in the ledger, and when."""

import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from accounts.errors import Conflict
from accounts.models import Tenant
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.ledger import mirror
from memoryapp.ledger.entries import Begun
from memoryapp.models import LedgerEntry
from memoryapp.retention import enforce
from tests.support.caller import refused

pytestmark = pytest.mark.postgresql


def erasures(path):
    return [line.data["receipt"] for line in ledger_file.read(path) if line.kind == "erased"]


def test_it_has_what_was_acknowledged_and_nothing_that_rolled_back(operator, alice, settings):
    record = alice.remember("I keep bees.")
    with transaction.atomic():
        alice.erase(record)
        transaction.set_rollback(True)
    mirror.catch_up(settings.LEDGER_FILE)
    assert erasures(settings.LEDGER_FILE) == []

    # The first try commits but cannot reach the file, just as if its process had died in between.
    path, once = settings.LEDGER_FILE, alice.with_headers({"Idempotency-Key": "erase"})
    settings.LEDGER_FILE = path.parent / "unmounted" / "ledger"
    for _ in range(2):
        with refused(503, "ledger_unavailable"):
            once.erase(record)
    assert alice.get("/records")["results"] == []
    settings.LEDGER_FILE = path
    receipt = once.erase(record)
    assert erasures(path) == [receipt["id"]]


def test_another_machine_copies_all_of_it_and_exports_add_up(operator, alice, settings):
    elsewhere, export = operator.folder / "elsewhere", operator.folder / "export"
    receipts = []
    for text in ("I keep bees.", "I keep wasps."):
        receipts.append(alice.erase(alice.remember(text))["id"])
        mirror.catch_up(elsewhere)
        operator.run("ledger", "export", export)
        assert erasures(elsewhere) == erasures(export) == receipts
    elsewhere.unlink()
    mirror.catch_up(elsewhere)
    assert erasures(elsewhere) == receipts

    export.write_text("Somebody's notes, which are no ledger.")
    assert "not a database" in operator.refusal("ledger", "export", export)
    assert export.read_text() == "Somebody's notes, which are no ledger."


@pytest.mark.parametrize("older", [False, True])
def test_a_file_that_was_replaced_under_a_running_process_is_filled_again(operator, alice, settings, older):
    path = settings.LEDGER_FILE
    copy = path.read_bytes() if older else b""
    first = alice.erase(alice.remember("I keep bees."))
    mirror.catch_up(path)
    path.write_bytes(copy)
    # This one reaches the file before the mirror looks at it again.
    second = alice.erase(alice.remember("I keep wasps."))
    mirror.catch_up(path)
    assert erasures(path) == [first["id"], second["id"]]


def test_a_file_that_was_left_empty_counts_as_missing(operator, alice, settings):
    receipt = alice.erase(alice.remember("I keep bees."))
    settings.LEDGER_FILE.write_bytes(b"")
    ledger.refuse_older_database()
    operator.run("ledger", "export", operator.folder / "export")
    assert erasures(operator.folder / "export") == [receipt["id"]]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer, and one machine.")
def test_with_another_process_in_the_middle_of_a_change(operator):
    noted, finish = threading.Event(), threading.Event()

    def slowly():
        with transaction.atomic():
            ledger.note(timezone.now(), Begun())
            noted.set()
            finish.wait()
        connection.close()

    elsewhere, thread = operator.folder / "elsewhere", threading.Thread(target=slowly)
    thread.start()
    try:
        noted.wait()
        ledger.note(timezone.now(), Begun())
        mirror.catch_up(elsewhere)
        before = ledger_file.extent(elsewhere)[0]
        assert "Stop every web process and worker" in operator.refusal("ledger", "apply")
    finally:
        finish.set()
        thread.join()
    mirror.catch_up(elsewhere)
    assert ledger_file.extent(elsewhere)[0] == before + 1
    assert "use pg_dump" in operator.refusal("backup", operator.folder)


def test_a_start_reads_only_the_newest_entries_and_still_refuses_a_loss(operator, settings, monkeypatch):
    monkeypatch.setattr(ledger_file, "RECHECKED_ROWS", 2)
    path, tenant = settings.LEDGER_FILE, Tenant.objects.create(slug="old")

    def note(count):
        with transaction.atomic():
            ledger.note(timezone.now(), *(Begun(tenant=tenant.id) for _ in range(count)))

    note(20)
    note(1)
    mirror.catch_up(path)
    assert len(ledger_file.unverified(path)) == 2
    before = path.read_bytes()
    ledger.refuse_older_database()
    mirror.catch_up(path)
    assert path.read_bytes() == before

    # The database loses its last entry under a running process, which then writes many more.
    LedgerEntry.objects.latest("number").delete()
    for _ in range(2):
        with pytest.raises(Conflict, match="entries missing: 1"):
            ledger.refuse_older_database()
        note(20)
        mirror.catch_up(path)


def test_a_restore_brings_back_no_context_or_activity_that_had_gone(operator, admin, alice, time_machine):
    alice.recall("bees")
    backup = operator.back_up()
    admin.put("/purposes/release", retention={"contexts": 1, "activity": 1})
    time_machine.move_to(timezone.now() + timedelta(days=2))
    enforce.enforce(timezone.now())
    admin.post("/holds", purpose="release", reason="Audit")
    admin.put("/purposes/release", retention={"contexts": None, "activity": None})
    operator.restore(backup)
    assert (alice.get("/contexts")["count"], alice.get("/activity", action="context.made")["count"]) == (0, 0)

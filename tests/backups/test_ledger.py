"""What is in the ledger, and when."""

import threading

import pytest
from django.db import connection, transaction
from django.utils import timezone

from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Begun
from tests.support.caller import refused

pytestmark = pytest.mark.postgresql


def erasures(path):
    return [line.data["receipt"] for line in ledger_file.read(path) if line.kind == "erased"]


def test_it_has_what_was_acknowledged_and_nothing_that_rolled_back(operator, alice, settings):
    record = alice.remember("I keep bees.")
    with transaction.atomic():
        alice.erase(record)
        transaction.set_rollback(True)
    ledger.Mirror(settings.LEDGER_FILE).catch_up()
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
    elsewhere, export = ledger.Mirror(operator.folder / "elsewhere"), operator.folder / "export"
    receipts = []
    for text in ("I keep bees.", "I keep wasps."):
        receipts.append(alice.erase(alice.remember(text))["id"])
        elsewhere.catch_up()
        operator.run("ledger", "export", export)
        assert erasures(elsewhere.path) == erasures(export) == receipts
    elsewhere.path.unlink()
    elsewhere.catch_up()
    assert erasures(elsewhere.path) == receipts

    export.write_text("Somebody's notes, which are no ledger.")
    assert "not a database" in operator.refusal("ledger", "export", export)
    assert export.read_text() == "Somebody's notes, which are no ledger."


@pytest.mark.parametrize("older", [False, True])
def test_a_file_that_was_replaced_under_a_running_process_is_filled_again(operator, alice, settings, older):
    path, mirror = settings.LEDGER_FILE, ledger.Mirror(settings.LEDGER_FILE)
    copy = path.read_bytes() if older else b""
    first = alice.erase(alice.remember("I keep bees."))
    mirror.catch_up()
    path.write_bytes(copy)
    # This one reaches the file before the mirror looks at it again.
    second = alice.erase(alice.remember("I keep wasps."))
    mirror.catch_up()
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

    elsewhere, thread = ledger.Mirror(operator.folder / "elsewhere"), threading.Thread(target=slowly)
    thread.start()
    try:
        noted.wait()
        ledger.note(timezone.now(), Begun())
        elsewhere.catch_up()
        before = ledger_file.extent(elsewhere.path)[0]
        assert "Stop every web process and worker" in operator.refusal("ledger", "apply")
    finally:
        finish.set()
        thread.join()
    elsewhere.catch_up()
    assert ledger_file.extent(elsewhere.path)[0] == before + 1
    assert "use pg_dump" in operator.refusal("backup", operator.folder)

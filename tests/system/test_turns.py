"""SQLite's writers are let in by order of arrival."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from accounts.models import Tenant
from accounts.outages import DatabaseUnavailable, outage
from memoryapp.server.sqlite import turns
from tests.support.servers import eventually

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues for its own locks."),
]

OTHER_PROCESS = """
import pathlib, sqlite3, sys
from memoryapp.server.sqlite.turns import turns_at
database = sqlite3.connect(sys.argv[1], timeout=60)
with turns_at(sys.argv[1]).at_the_door(lambda: 60):
    database.execute("BEGIN IMMEDIATE")
database.execute("UPDATE accounts_tenant SET slug = 'theirs'")
database.commit()
"""


def waiting():
    return len(turns.turns_at(str(connection.settings_dict["NAME"]))._queue)


def add(slug, written, busy_timeout=60_000):
    try:
        connection.cursor().execute(f"PRAGMA busy_timeout = {busy_timeout}")
        with transaction.atomic():
            Tenant.objects.create(slug=slug)
            written.append(slug)
    finally:
        connection.close()


def test_threads_write_in_the_order_in_which_they_came():
    slugs, written = [f"tenant-{number}" for number in range(6)], []
    with ThreadPoolExecutor(len(slugs)) as pool:
        with transaction.atomic():
            for place, slug in enumerate(slugs, 2):
                pool.submit(add, slug, written)
                eventually(lambda place=place: waiting() == place, "its place in the queue")
        with transaction.atomic():
            assert written == slugs


def test_a_writer_that_runs_out_of_patience_leaves_the_queue():
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        error = pool.submit(add, "late", [], busy_timeout=10).exception()
    assert isinstance(error, OperationalError)
    assert isinstance(outage(error), DatabaseUnavailable)
    assert waiting() == 0


def test_a_write_that_fails_gives_up_its_turn():
    Tenant.objects.create(slug="birch")
    with pytest.raises(IntegrityError):
        Tenant.objects.create(slug="birch")
    with pytest.raises(IntegrityError), transaction.atomic():
        Tenant.objects.create(slug="birch")
    assert waiting() == 0


@pytest.mark.long
def test_a_process_that_waits_goes_before_the_one_that_has_just_written():
    database = str(connection.settings_dict["NAME"])

    def is_at_the_door():
        door = os.open(Path(database).with_name(turns.DOOR_FILE), os.O_RDONLY)
        try:
            return not turns._locks(door)
        finally:
            os.close(door)

    Tenant.objects.create(slug="ours")
    with transaction.atomic():
        other = subprocess.Popen([sys.executable, "-c", OTHER_PROCESS, database])
        eventually(is_at_the_door, "the other process")
    with other, transaction.atomic():
        assert Tenant.objects.get().slug == "theirs"

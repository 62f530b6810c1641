"""A full disk and an absent database, at each way in: a clear error, nothing lost, and work goes on afterwards."""

import socket
import sys
from contextlib import contextmanager

import pytest
from django.db import Error, connection, transaction
from django.test import Client
from django.utils import timezone

from accounts.actor import Actor
from accounts.keys import LAST_USED_PRECISION
from accounts.models import Key, Person
from accounts.outages import outage
from benchmarks.fault_cluster import no_room
from memoryapp import tasks
from memoryapp.imports import upload
from memoryapp.jobs import worker
from memoryapp.mcp import server
from memoryapp.models import ImportChunk, Job, Record
from memoryapp.project import cli
from memoryapp.server.listening import adopt_address, note_address
from tests.panel.visitors import Visitor, url, words
from tests.support.caller import refused

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgresql]
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are another process's.")

LEEDS, YORK = "I live in Leeds.", "I live in York."


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@contextmanager
def room_for(pages):
    """SQLite meets a full disk once it has used so many more pages. It can still write within those it has."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute(f"PRAGMA max_page_count = {cursor.execute('PRAGMA page_count').fetchone()[0] + pages}")
    try:
        yield
    finally:
        connection.close()


@contextmanager
def no_database():
    with socket.socket() as unanswered, pytest.MonkeyPatch.context() as patch:
        unanswered.bind(("127.0.0.1", 0))
        connection.close()
        patch.setitem(connection.settings_dict, "PORT", unanswered.getsockname()[1])
        patch.setitem(connection.settings_dict, "NAME", f"{connection.settings_dict['NAME']}.absent/file"[-60:])
        yield


OUTAGES = pytest.mark.parametrize(
    ("during", "status", "code"),
    [pytest.param(no_room, 507, "disk_full", marks=on_sqlite), (no_database, 503, "database_unavailable")],
)


@OUTAGES
def test_the_api_explains_an_outage_and_the_same_request_works_afterwards(alice, during, status, code):
    fact = alice.remember(LEEDS)
    summary = alice.summarise(fact)
    retrying = alice.with_headers({"Idempotency-Key": "move"})
    with during():
        for attempt in (lambda: retrying.correct(fact, YORK), lambda: alice.erase(fact), lambda: alice.batch("A", "B")):
            with refused(status, code):
                attempt()
    assert alice.get("/records")["results"] == [summary, fact]
    assert retrying.correct(fact, YORK)["invalidated"] == 1


@OUTAGES
def test_mem0_and_mcp_callers_are_told_too(admin, alice, during, status, code):
    key = admin.post("/keys", kind="app", name="mem0", default_purpose="home")["key"]
    body = {"messages": [{"role": "user", "content": LEEDS}], "user_id": "alice", "infer": False}
    actor = Actor.of(Person.objects.get(handle="alice"))
    actor.default_purpose = "home"
    with during():
        answer = Client().post("/v3/memories/add/", body, "application/json", headers={"Authorization": f"Token {key}"})
        called = server.run_tool(actor, "remember", {"text": LEEDS})
    assert (answer.status_code, answer.json()["code"]) == (status, code)
    assert (called.is_error, called.structured_content["code"]) == (True, code)


@OUTAGES
def test_the_panel_explains_an_outage(during, status, code):
    alice = Visitor("alice")
    fact = alice.says(LEEDS)
    alice.client.raise_request_exception = False
    with during():
        page = alice.client.post(url("correct", fact.id), {"text": YORK, "expected_version": 1})
    assert page.status_code == status
    assert ("out of space" if code == "disk_full" else "not available just now") in words(page)
    assert LEEDS in words(alice.opens("memory", fact.id))


@OUTAGES
def test_a_command_ends_with_one_line(alice, settings, tmp_path, monkeypatch, during, status, code):
    (tmp_path / "list.txt").write_text(f"- {LEEDS}\n")
    arguments = ["import", "mesa", str(tmp_path / "list.txt"), "--purpose", "home", "--handle", "alice"]
    monkeypatch.setattr(sys, "argv", ["wellkept", *arguments])
    monkeypatch.setattr("django.setup", lambda: None)
    settings.INSTALLED_FILE.touch()
    absent = "the database .* is missing" if connection.vendor == "sqlite" else "cannot use the database"
    said = "the disk is full" if code == "disk_full" else absent
    with during(), pytest.raises(SystemExit, match=f"^wellkept: {said}[^\n]*$"):
        cli.main()
    assert not Record.objects.exists()
    cli.main()
    assert [each["text"] for each in alice.get("/records")["results"]] == [LEEDS]


@OUTAGES
def test_the_worker_logs_one_line_and_does_the_job_later(alice, caplog, during, status, code):
    job = alice.post("/summaries", purpose="release", records=[alice.remember(LEEDS)["id"]])["job"]
    with during():
        tasks.run_job(job)
    assert [each.getMessage().partition(" (")[0] for each in caplog.records] == [
        "The disk is full" if code == "disk_full" else "The database is unavailable"
    ]
    tasks.run_job(job)
    assert alice.get(f"/jobs/{job}")["status"] == "done"


def test_a_503_says_when_to_try_again(alice):
    with no_database():
        assert alice.send("GET", "/records")["Retry-After"] == "1"


@on_sqlite
def test_reading_goes_on_while_the_disk_is_full(alice):
    fact = alice.remember(LEEDS)
    Key.objects.update(last_used_at=timezone.now() - 2 * LAST_USED_PRECISION)
    with no_room():
        assert alice.read(fact) == fact


@on_sqlite
def test_an_outage_costs_a_job_none_of_its_attempts(alice):
    upload = alice.upload("".join(f"- I own kite number {number}.\n" for number in range(200)).encode())
    job = Job.objects.get(kind="import")
    with room_for(0):
        for _ in range(worker.ATTEMPTS + 1):
            tasks.run_job(job.id)
        waiting = alice.get(f"/jobs/{job.id}")
    assert (waiting["status"], waiting["attempts"], "disk is full" in waiting["error"]) == ("queued", 0, True)
    worker.run_pending()
    assert alice.post(f"/imports/{upload['id']}/accept")["created"] == 200


@on_sqlite
def test_an_upload_that_fills_the_database_gives_the_room_back(alice, monkeypatch):
    monkeypatch.setattr(upload, "CHUNK_BYTES", 2**20)
    with room_for(400):
        with refused(507, "disk_full"):
            alice.upload(b"- A line.\n" * 300_000)
        assert not ImportChunk.objects.exists()
        assert alice.remember(LEEDS)


def test_an_upload_that_fills_the_temporary_folder_is_refused(alice):
    assert alice.get("/imports")["count"] == 0
    with no_room(beyond=2**20), refused(507, "disk_full"):
        alice.upload(b"- A line.\n" * 300_000)
    assert alice.get("/imports")["count"] == 0


def test_a_start_on_a_full_disk_keeps_the_address(settings, tmp_path):
    settings.ADDRESS_FILE, settings.PUBLIC_URL, settings.ALLOWED_HOSTS = tmp_path / "address", "", []
    adopt_address("127.0.0.1", 8000)
    note_address()
    with no_room():
        note_address()
        adopt_address("127.0.0.1", 8001)
        with pytest.raises(OSError, match="too large"):
            note_address()
    assert settings.ADDRESS_FILE.read_text() == "http://127.0.0.1:8000"


def failure_of(statement):
    with pytest.raises(Error) as raised, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)
    found = outage(raised.value)
    return found and found.code


def test_a_bug_is_not_taken_for_an_outage():
    assert failure_of("SELECT * FROM no_such_table") is None
    assert outage(FileNotFoundError(2, "No such file")) is None


@pytest.mark.skipif(connection.vendor != "postgresql", reason="These are PostgreSQL's codes.")
def test_what_postgresql_reports():
    expected = {"disk_full": "disk_full", "deadlock_detected": "database_unavailable", "program_limit_exceeded": None}
    expected |= {"read_only_sql_transaction": "database_read_only", "in_failed_sql_transaction": None}
    assert {name: failure_of(f"DO $$ BEGIN RAISE {name}; END $$") for name in expected} == expected
    assert failure_of("SELECT pg_terminate_backend(pg_backend_pid())") == "database_unavailable"

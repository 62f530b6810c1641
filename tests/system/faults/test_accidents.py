"""An operator's accidents: a database that moves or goes, a lost key, a silent model hub, Ctrl-C, a second server."""

import os
import shutil
import signal
import socket
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from accounts.outages import FileMoved
from benchmarks.fault_cluster import no_room
from memoryapp.jobs.worker import run_pending
from memoryapp.llm import onnx
from memoryapp.models import Job
from memoryapp.server.sqlite import watch
from tests.panel.visitors import Visitor, url, words
from tests.support.caller import refused
from tests.support.servers import PATIENCE_SECONDS, eventually

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="They are about SQLite's files, or use none.")

LEEDS = {"purpose": "home", "text": "I live in Leeds."}


def health(client):
    answers = {(answer.status_code, answer.json()["status"]) for answer in map(client.get, ("/healthz", "/readyz"))}
    return "well" if answers == {(200, "ok"), (200, "ready")} else answers


@contextmanager
def renamed(path):
    path.rename(f"{path}.away")
    try:
        yield
    finally:
        Path(f"{path}.away").replace(path)


@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
def test_nothing_is_saved_while_a_file_of_the_database_is_away(transactional_db, alice, client, ending):
    database = Path(connection.settings_dict["NAME"])
    with watch.watching(database):
        kept = alice.remember("I keep bees.")
        with renamed(Path(f"{database}{ending}")):
            for attempt in (lambda: alice.remember("I keep hens."), lambda: alice.erase(kept)):
                with refused(503, "database_moved"):
                    attempt()
            assert health(client) == {(503, "database_moved")}
            with pytest.raises(FileMoved):
                Job.objects.update(attempts=0)
        assert health(client) == "well"
        assert alice.get("/records")["results"] == [kept]


@pytest.mark.parametrize("accident", [os.replace, shutil.copyfile, lambda _, target: os.truncate(target, 0)])
def test_a_replaced_file_is_told_from_a_checkpoint(tmp_path, accident):
    database, older = tmp_path / "database", tmp_path / "older"
    with closing(sqlite3.connect(database, isolation_level=None)) as live:
        live.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE notes (text); VACUUM INTO '{older}'")
        with watch.watching(database):
            for mode in ("PASSIVE", "TRUNCATE", "PASSIVE", "RESTART", "TRUNCATE", "TRUNCATE"):
                live.execute("INSERT INTO notes VALUES (zeroblob(50000))")
                live.execute(f"PRAGMA wal_checkpoint({mode})")
                database.touch()
                watch.check()
            accident(older, database)
            with pytest.raises(FileMoved):
                watch.check()


def test_a_read_only_database_is_named_and_is_unwell(transactional_db, alice, client):
    visitor = Visitor("bob")
    visitor.client.raise_request_exception = False
    connection.cursor().execute("PRAGMA query_only = ON")
    try:
        assert health(client) == {(503, "database_read_only")}
        answer = alice.send("POST", "/records", LEEDS)
        assert (answer.json()["code"], "Retry-After" in answer) == ("database_read_only", False)
        assert "read-only" in words(visitor.client.post(url("switch"), {"pause": "recall_paused", "turn": "off"}))
    finally:
        connection.close()
    assert health(client) == "well"


def test_health_needs_room_and_a_ledger_but_waits_for_no_writer(transactional_db, client, settings, tmp_path):
    assert health(client) == "well"
    with no_room():
        assert health(client) == {(503, "disk_full")}
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert health(client) == "well"
    assert connection.cursor().execute("PRAGMA busy_timeout").fetchone() == (60_000,)
    settings.LEDGER_FILE = tmp_path / "unmounted" / "ledger.sqlite3"
    assert health(client) == {(503, "ledger_unavailable")}


@pytest.mark.long
def test_a_data_folder_that_is_moved_across_disks_takes_no_more_writes(installation):
    key = installation.run("add-user", "mesa", "alice", "--print-key").output
    api = installation.start().api(key)
    saved = api.post("/records", json=LEEDS).json()
    moved = shutil.copytree(installation.folder, installation.folder.with_name("moved"))
    shutil.rmtree(installation.folder)
    answers = [api.post("/records", json=LEEDS | {"text": f"I own kite {number}."}) for number in range(20)]
    assert {(answer.status_code, answer.json()["code"]) for answer in answers} == {(503, "database_moved")}
    assert api.get(f"{installation.url}/healthz").json() == {"status": "database_moved"}
    assert not (installation.folder / "wellkept.sqlite3").exists()
    installation.stop()
    installation.start(worker=False, DATA_DIR=moved)
    assert api.get("/records").json()["results"] == [saved]


@pytest.mark.long
def test_a_lost_key_or_database_stops_every_command_but_restore(installation, tmp_path):
    def refusals(*commands):
        processes = [installation.launch(*command.split()) for command in commands]
        assert {process.wait().status for process in processes} == {1}
        [refusal] = {process.errors for process in processes}
        return refusal

    installation.run("add-user", "mesa", "alice")
    assert installation.run("backup", tmp_path / "backup").status == 0
    key, database = installation.folder / "secret-key", installation.folder / "wellkept.sqlite3"
    key.unlink()
    assert "secret-key is missing. Put it back" in refusals("serve --port 0", f"backup {tmp_path}")
    assert not key.exists()
    database.write_bytes(b"")
    assert "wellkept restore FILE" in refusals("add-user mesa bob")
    database.unlink()
    assert "missing or empty" in refusals("serve --port 0", f"backup {tmp_path}")
    assert not database.exists()
    assert installation.run("restore", tmp_path / "backup").status == 0
    assert installation.run("export", "mesa", "alice").status == 0


@pytest.mark.long
def test_a_silent_model_hub_delays_nothing(service, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", str(10 * PATIENCE_SECONDS))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        hub.settimeout(PATIENCE_SECONDS)
        worker = service.launch("worker", JUDGE_MODEL="made-up/judge")
        with hub.accept()[0]:
            worker.until_it_prints("is running")
            models = {f"{kind}_MODEL": f"made-up/{kind}" for kind in ("EMBEDDING", "JUDGE", "RERANK")}
            api = service.start(worker=False, **models).api(service.key(role="admin"))
            assert api.post("/records", json=LEEDS).status_code == 201
            assert "Leeds" in api.post("/contexts", json={"purpose": "home", "query": "Leeds?"}).json()["text"]
            assert api.get(f"{service.url}/readyz").json() == {"status": "ready", "search": "keywords"}
            system = api.get("/system").json()
            assert (system["embedder"], system["judge"]) == ("missing", "missing")
            assert service.stop(signal.SIGINT).status == 0


def test_an_admin_is_told_of_a_missing_model_and_no_job_fails_for_it(db, settings, monkeypatch):
    admin, member = Visitor("morgan", role="admin"), Visitor("alice")
    assert "is missing" not in words(admin.opens("home"))
    settings.EMBEDDING_MODEL = "made-up/model"
    monkeypatch.setattr(onnx, "awaited", {"made-up/model"})
    member.says("I keep bees.")
    run_pending()
    assert list(Job.objects.filter(kind="embed").values_list("status", flat=True)) == ["done"]
    assert ["is missing" in words(visitor.opens("home")) for visitor in (admin, member)] == [True, False]
    assert "Its model is still on its way. The server keeps trying" in words(admin.opens("system"))


def test_ctrl_c_stops_a_migration_even_if_it_lands_in_a_finaliser(transactional_db, monkeypatch):
    class Dropped:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    reached = []

    def migrate(executor, *_, **__):
        Dropped()
        reached.append("the end of one")
        executor.progress_callback("apply_start")
        reached.append("the next")

    monkeypatch.setattr(MigrationExecutor, "migrate", migrate)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            call_command("migrate", verbosity=0)
    finally:
        signal.signal(signal.SIGINT, before)
    assert reached == ["the end of one"]


@pytest.mark.long
def test_a_first_start_that_was_stopped_can_be_started_again(installation):
    first = installation.launch("serve", "--port", "0")
    eventually((installation.folder / "wellkept.sqlite3-wal").exists, "the first migration")
    assert (first.stop(signal.SIGINT).status, first.output) == (0, "")
    assert httpx.get(f"{installation.start(worker=False).url}/readyz", trust_env=False).is_success


@pytest.mark.long
def test_links_lead_to_a_server_that_is_still_running(service):
    def another():
        server = service.launch("serve", "--port", "0", "--no-worker")
        return server, server.until_it_prints(r"is at (http://\S+) ")[1]

    first = service.start(worker=False).url
    (second, _), (_, third) = another(), another()
    second.stop()
    assert service.run("add-user", "mesa", "alice").output.startswith(f"{first}/")
    service.stop()
    assert service.run("add-user", "mesa", "alice").output.startswith(f"{third}/")

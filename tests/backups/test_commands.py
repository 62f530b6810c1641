"""`wellkept backup` and `wellkept restore`, on SQLite."""

import json
import os
import shutil
import signal
import sqlite3
import stat
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.db import connection

from accounts.errors import Conflict
from memoryapp.backups import file as backup_file
from memoryapp.common import files
from memoryapp.ledger import file as ledger_file
from memoryapp.management.commands.restore import when
from memoryapp.server import occupancy
from memoryapp.server.mirroring import follow_ledger
from tests.backups.conftest import on_sqlite
from tests.promises.test_no_trace import BYSTANDER, MARKER, OverHttp, files_holding
from tests.support.caller import Caller
from tests.support.checks import nothing_changes

pytestmark = on_sqlite
SAMPLES = Path(__file__).with_name("format-1")


def repacked(backup, name, content):
    path = backup.with_name("repacked")
    with ZipFile(backup) as old, ZipFile(path, "w") as new:
        for each in old.namelist():
            new.writestr(each, content if each == name else old.read(each))
    return path


def changed(content, folder, statement):
    """A SQLite file with these bytes, after the statement."""
    path = folder / "changed"
    path.write_bytes(content)
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.execute(statement)
    return path


@pytest.mark.long
def test_the_first_format_opens_on_a_new_machine_and_an_erasure_there_outlives_sigkill(installation, tmp_path):
    """The samples are never made again: every release must open them. Alice erased one of her two memories."""
    first = installation.run("restore", SAMPLES / "backup.zip", "--ledger", SAMPLES / "ledger.sqlite3")
    assert "Erasures among them: 1." in first.output, first.errors
    assert files_holding(MARKER, installation) == set()
    key = (SAMPLES / "alice.txt").read_text().strip()
    alice = Caller(key, client=OverHttp(installation.start(worker=False)))
    [record] = alice.get("/records")["results"]
    assert BYSTANDER in record["text"]
    # The fingerprint works only under the backup's secret key.
    again = {"purpose": "release", "text": f"I keep a {MARKER}.", "origin": "model"}
    assert alice.send("POST", "/records", again).json()["code"] == "previously_removed"

    assert installation.run("backup", tmp_path).status == 0
    [backup] = tmp_path.iterdir()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    alice.erase(record)
    installation.stop(signal.SIGKILL)
    (installation.folder / "wellkept.sqlite3").write_bytes(b"A disk fault. " * 1000)
    (installation.folder / "wellkept.sqlite3-wal").unlink()

    assert "Erasures among them: 1." in installation.run("restore", backup).output
    assert files_holding(BYSTANDER, installation) == set()


def test_a_bad_backup_or_ledger_is_named_and_nothing_is_lost(operator, alice, settings):
    record = alice.remember("I keep bees.")
    backup, folder = operator.back_up(), operator.folder
    alice.erase(record)
    alice.remember("I keep wasps.")
    whole, ledger = backup.read_bytes(), settings.LEDGER_FILE.read_bytes()
    with ZipFile(backup) as archive:
        database = archive.read(backup_file.DATABASE)

    def file(content):
        (folder / "file").write_bytes(content)
        return folder / "file"

    def database_after(statement):
        return repacked(backup, backup_file.DATABASE, changed(database, folder, statement).read_bytes())

    def check(cause, *arguments):
        assert cause in operator.refusal("restore", *arguments)

    # Bytes changed at random in a compressed stream can still unpack to the same database.
    stream = whole.index(backup_file.DATABASE.encode()) + len(backup_file.DATABASE)
    undecodable = whole[:stream] + b"\xff" + whole[stream + 1 :]
    altered = repacked(backup, backup_file.DATABASE, database).read_bytes().replace(b"I keep bees.", b"I keep hens.")
    with nothing_changes():
        check("No such file", folder / "missing")
        check("is a folder", folder)
        os.mkfifo(folder / "pipe")
        check("is a pipe", folder / "pipe")
        check("is a pipe", backup, "--ledger", folder / "pipe")
        for content in (b"", b"Notes.", database, ledger):
            check("not a Wellkept backup", file(content))
        for content in (whole[: len(whole) // 2], whole[:-1], undecodable, altered):
            check("cut short or damaged", file(content))
        check("newer Wellkept (backup format 2)", repacked(backup, backup_file.MANIFEST, json.dumps({"format": 2})))
        check("is damaged", repacked(backup, backup_file.DATABASE, database[: len(database) // 2]))
        check("none of Wellkept's tables", repacked(backup, backup_file.DATABASE, b""))
        later = "INSERT INTO django_migrations (app, name, applied) VALUES ('gate', '9999_later', '2030-01-01')"
        check("newer Wellkept (migration gate.9999_later)", database_after(later))

        check("No such file", backup, "--ledger", folder / "missing")
        check("not a Wellkept ledger", backup, "--ledger", file(database))
        check("malformed", backup, "--ledger", file(ledger[: len(ledger) // 2]))
        check("newer Wellkept", backup, "--ledger", changed(ledger, folder, "PRAGMA user_version = 3"))
        unknown = "UPDATE entries SET kind = 'shredded' WHERE kind = 'barred'"
        check("from a newer Wellkept", backup, "--ledger", changed(ledger, folder, unknown))

        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
            other.execute("SELECT count(*) FROM memoryapp_record")
            check("Another program", backup)
        with occupancy.sharing():
            check("Wellkept is running", backup)
    assert settings.LEDGER_FILE.read_bytes() == ledger
    assert not (settings.DATA_DIR / "restoring").exists()


@pytest.mark.real_model
def test_without_its_ledger_a_restore_must_be_told_to_go_on(operator, alice, settings):
    folder, older = operator.folder, operator.folder / "older"
    operator.run("ledger", "export", older)
    alice.erase(alice.remember("I keep wasps."))
    alice.remember("I keep bees.")
    backup = operator.back_up()
    alice.post("/me/erase")
    operator.lose_database()
    settings.LEDGER_FILE.rename(folder / "mislaid")

    foreign = shutil.copy(SAMPLES / "ledger.sqlite3", folder / "foreign")
    assert "--without-ledger" in operator.refusal("restore", backup, "--ledger", older, "--ledger", foreign)
    assert "may be back" in operator.restore(backup, "--without-ledger")
    assert len(alice.get("/records")["results"]) == 1

    # When it turns up, the service will not start until it is applied. That spares what was written meanwhile.
    kept = alice.remember("I keep ants.")
    (folder / "mislaid").replace(settings.LEDGER_FILE)
    with pytest.raises(Conflict, match="wellkept ledger apply"):
        follow_ledger()
    (listed := folder / "list.txt").write_text("- I keep bees.")
    for command in ("export mesa alice", f"import mesa {listed} --purpose home --handle alice", "reindex"):
        assert "wellkept ledger apply" in operator.refusal(*command.split())
    operator.run("ledger", "apply")
    assert alice.get("/records")["results"] == [kept]


def test_a_backup_that_fails_leaves_no_file_and_replaces_none(operator, monkeypatch):
    earlier = operator.back_up()
    before = {path: path.read_bytes() for path in operator.folder.iterdir()}
    assert "exists already" in operator.refusal("backup", earlier)
    assert "No such file" in operator.refusal("backup", operator.folder / "nowhere" / "backup")
    for command in ("backup", "ledger export", "export mesa alice --out"):
        assert "there is no folder" in operator.refusal(*command.split(), f"{operator.folder}/unmounted/")
        assert "File name too long" in operator.refusal(*command.split(), operator.folder / ("x" * 300))

    def fill_the_disk(path, *_):
        path.write_bytes(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backup_file, "write", fill_the_disk)
    assert "No space left" in operator.refusal("backup", operator.folder)
    assert {path: path.read_bytes() for path in operator.folder.iterdir()} == before


@pytest.mark.long
def test_no_backup_is_made_that_could_not_be_restored(installation, tmp_path):
    installation.folder.mkdir()
    database = installation.folder / "wellkept.sqlite3"
    (installation.folder / "secret-key").write_text("a key that was left over " * 2)
    for content, cause in ((b"", "no database of Wellkept's"), (b"A disk fault. " * 1000, "cannot use the database")):
        database.write_bytes(content)
        [line] = installation.run("backup", tmp_path).errors.splitlines()
        assert cause in line
    database.unlink()

    # As from cron, which lacks the service's variables.
    key = "the server's own key " * 2
    installation.start(worker=False, SECRET_KEY=key)
    assert "same WELLKEPT_SECRET_KEY" in installation.run("backup", tmp_path).errors
    assert list(tmp_path.iterdir()) == []
    assert installation.run("backup", tmp_path / "backup", SECRET_KEY=key).status == 0
    with ZipFile(tmp_path / "backup") as archive:
        assert archive.read(backup_file.SECRET_KEY).decode() == key.strip()


def test_another_databases_entries_do_not_make_the_ledger_seem_recent(operator, settings):
    backup = operator.back_up()
    own = max(ledger_file.read(settings.LEDGER_FILE), key=lambda entry: entry.noted_at)
    ledger_file.add(settings.LEDGER_FILE, [own._replace(id=uuid4(), noted_at=own.noted_at + timedelta(days=7))])
    assert f"last entry is from {when(own.noted_at)}." in operator.restore(backup)


def test_a_restore_with_no_room_for_the_key_keeps_the_database(operator, alice, settings, monkeypatch):
    backup = operator.back_up()
    alice.erase(alice.remember("I keep bees."))
    settings.SECRET_KEY, settings.SECRET_KEY_IS_LOST = "another key " * 4, True

    def fill_the_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files, "replacing", fill_the_disk)
    with nothing_changes():
        assert "No space left" in operator.refusal("restore", backup)

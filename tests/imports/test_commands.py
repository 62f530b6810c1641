import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.errors import Invalid
from accounts.models import Person
from memoryapp.imports.readers import json_stream
from memoryapp.models import Record
from tests.imports.test_pipeline import items, previewed

ROWS = [
    {"id": "1", "memory": "Keeps bees", "user_id": "ana"},
    {"id": "2", "memory": "Keeps bees", "user_id": "alice"},
    {"id": "3", "memory": "Answers briefly", "agent_id": "ana"},
    {"id": "4", "memory": "Should stand more", "user_id": "ana", "attributed_to": "assistant"},
    {"id": "5", "memory": "keeps bees.", "user_id": "ana"},
    {"id": "6", "memory": "Rides a bicycle", "user_id": "ana_2"},
]


def run(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def stored():
    return sorted(Record.objects.values_list("owner__handle", "head__text"))


@pytest.fixture
def file(tmp_path, alice):
    path = tmp_path / "mem0.json"
    path.write_text(json.dumps({"results": ROWS}))
    return path


def move(file, *more):
    return run("import", "mesa", file, "--purpose", "support", *more)


def test_a_user_base_moves_to_one_person_each(file):
    report = move(file, "--all-owners")
    assert stored() == [("alice", "Keeps bees"), ("ana", "Keeps bees"), ("ana_2", "Rides a bicycle")]
    assert sorted(Person.objects.filter(guest=True).values_list("handle", flat=True)) == ["ana", "ana_2"]
    assert Record.objects.get(owner__handle="ana").head.source_ref == "mem0 import; row 1; row 5"
    assert "[1/3] ana (new guest): 1 added" in report
    assert "held, row 4: It is attributed to the assistant" in report
    assert "In all: 3 added, 0 there already, 1 held, 2 skipped." in report
    assert "bees" not in report


def test_the_command_and_the_preview_skip_the_same_entries(alice, tmp_path):
    alice.erase(alice.remember("Keeps hens."))
    file = tmp_path / "notes.csv"
    file.write_text("text,status\nHikes,\nhikes.,\nKeeps hens.,\nKeeps hens.,stale\nRows,stale\nRows,stale\n")
    upload = previewed(alice, file.read_bytes())
    report = run("import", "mesa", file, "--purpose", "release", "--handle", "alice")
    assert upload["counts"] == {"offered": 1, "held": 1, "skipped": 4}
    assert "In all: 1 added, 0 there already, 1 held, 4 skipped." in report
    for line, item in enumerate(items(alice, upload)[1:], 3):
        assert f"{item['disposition']}, line {line}: {item['reason']}" in report


def test_a_dry_run_writes_nothing(file):
    with CaptureQueriesContext(connection) as queries:
        report = move(file, "--all-owners", "--dry-run")
    assert "In all: 3 to add" in report
    assert {query["sql"].split()[0] for query in queries} - {"DECLARE"} == {"SELECT"}


def test_running_again_adds_only_what_is_missing_and_nothing_erased(file, alice, app):
    alice.patch("/me", capture_paused=True)
    with pytest.raises(CommandError, match="left out: 1"):
        move(file, "--all-owners")
    alice.patch("/me", capture_paused=False)
    guest = app.acting_for("ana_2")
    guest.erase(guest.get("/records")["results"][0])
    assert "In all: 1 added" in move(file, "--all-owners")
    assert Record.objects.exclude(status="erased").count() == 2


def test_the_file_is_not_read_once_for_each_owner(file, monkeypatch):
    passes, items = [], json_stream.items
    monkeypatch.setattr(json_stream, "items", lambda read, *more: passes.append(read.name) or items(read, *more))
    file.write_text(json.dumps([{"memory": "Keeps bees", "user_id": number} for number in range(12)]))
    assert "In all: 12 added" in move(file, "--all-owners")
    assert passes.count(str(file)) == 1


def test_one_owner_goes_to_one_person(file):
    with pytest.raises(CommandError, match=r"--owner .*'ana_2'"):
        move(file, "--handle", "alice")
    move(file, "--handle", "alice", "--owner", "ana_2")
    assert stored() == [("alice", "Rides a bicycle")]


def test_mistakes_are_named_and_change_nothing(file, tmp_path):
    with pytest.raises(Invalid, match="nobody called 'alise'"):
        move(file, "--handle", "alise")
    with pytest.raises(Invalid, match="no tenant"):
        run("export", "cedar", "alice")
    with pytest.raises(CommandError, match="cannot read"):
        move(tmp_path / "absent", "--all-owners")
    with pytest.raises(CommandError, match="cannot write"):
        run("export", "mesa", "alice", "--out", tmp_path / "absent" / "out.json")
    file.write_text("- Keeps bees\n")
    with pytest.raises(CommandError, match="Only rows"):
        move(file, "--all-owners")
    assert stored() == []


def test_an_export_to_a_file_imports_again(alice, bob, tmp_path, capsys):
    alice.correct(alice.remember("Keeps bees."), "Keeps hens.")
    out = tmp_path / "alice.json"
    run("export", "mesa", "alice", "--out", out)
    assert out.stat().st_mode & 0o077 == 0
    assert "In all: 1 added" in move(out, "--handle", "bob")
    assert Record.objects.get(owner__handle="bob").revisions.count() == 2
    run("export", "mesa", "bob", "--format", "md")
    assert "- Keeps hens." in capsys.readouterr().out

"""Changing the secret key: by accident it stops the start, and by `rotate-key` it loses no protection."""

import pytest
from standardwebhooks import Webhook as Verifier

from accounts.tokens import new_secret_key
from memoryapp.common import files
from memoryapp.jobs.worker import run_pending
from memoryapp.system.secret_key import note_key
from memoryapp.webhooks import delivery
from tests.backups.conftest import on_sqlite
from tests.promises.test_no_trace import tables_holding
from tests.support.chats import user

pytestmark = pytest.mark.postgresql

SECRET, PRIVATE = "I take sertraline every day.", "I am leaving my job."


@pytest.fixture(autouse=True)
def own_key_file(operator, settings, tmp_path):
    settings.KEY_FILE, settings.DIGEST_KEY = tmp_path / "secret-key", None
    settings.KEY_FILE.write_text(settings.SECRET_KEY)
    note_key()


def say(person, conversation, text):
    return person.send("POST", f"/conversations/{conversation}/messages", {"purpose": "home", "messages": [user(text)]})


def forget(person):
    say(person, "monday", SECRET)
    say(person, "private", PRIVATE)
    assert stored(person) == {SECRET, PRIVATE}
    person.put("/conversations/private", purpose="home", remember=False)
    for record in person.get("/records", kind="message")["results"]:
        person.erase(record)


def stored(person):
    return {record["text"] for record in person.get("/records", kind="message")["results"] if record["text"]}


def check_forgotten(person):
    say(person, "monday", SECRET)
    say(person, "private", "And I have told nobody.")
    offered = person.upload(f"- {SECRET}\n".encode(), purpose="home")
    run_pending()
    assert stored(person) == set()
    assert person.post(f"/imports/{offered['id']}/accept")["created"] == 0


def is_signed(admin, hook, receiver):
    admin.post(f"/webhooks/{hook['id']}/test")
    delivery.deliver(hook["id"])
    request = receiver.got.pop()
    return Verifier(hook["secret"]).verify(request.body, request.headers)["type"] == "webhook.test"


def test_two_rotations_keep_every_protection(operator, settings, alice, admin, receiver):
    forget(alice)
    hook, keys = admin.post("/webhooks", url=receiver.url), {settings.SECRET_KEY}
    for _ in range(2):
        operator.run("rotate-key")
        keys.add(settings.KEY_FILE.read_text())
    settings.DIGEST_KEY = None
    operator.run("export", "mesa", "alice", "--out", operator.folder / "export")
    assert len(keys) == 3 and settings.KEY_FILE.read_text() == settings.SECRET_KEY
    check_forgotten(alice)
    assert is_signed(admin, hook, receiver)
    assert not any(tables_holding(key) for key in keys)


def test_a_key_that_was_simply_changed_stops_commands_until_it_is_rotated(operator, settings, alice):
    forget(alice)
    old = settings.SECRET_KEY
    settings.KEY_FILE.unlink()
    settings.SECRET_KEY_IS_GIVEN = True
    assert "already used with" in operator.refusal("rotate-key")
    settings.SECRET_KEY = new_secret_key()
    for command in ("serve --port 0", "worker", "add-user mesa bob", "export mesa alice", "migrate"):
        assert "run `wellkept rotate-key`" in operator.refusal(*command.split())
    assert "Set WELLKEPT_OLD_SECRET_KEY" in operator.refusal("rotate-key")
    settings.OLD_SECRET_KEY = old
    operator.run("rotate-key")
    operator.run("add-user", "mesa", "bob")
    check_forgotten(alice)
    assert not settings.KEY_FILE.exists()


def test_a_rotation_that_was_cut_off_is_finished_by_the_next(operator, settings, alice, monkeypatch):
    forget(alice)
    old, move = settings.SECRET_KEY, files.move

    def fail_last(source, target):
        if target == settings.KEY_FILE:
            raise OSError(5, "Input/output error")
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "move", fail_last)
        assert "Input/output" in operator.refusal("rotate-key")
    settings.SECRET_KEY = old
    assert "rotate-key" in operator.refusal("add-user", "mesa", "bob")
    operator.run("rotate-key")
    operator.run("add-user", "mesa", "bob")
    check_forgotten(alice)


@on_sqlite
def test_a_backup_from_before_a_rotation_keeps_the_protections_and_the_new_key(
    operator, settings, alice, admin, receiver
):
    hook = admin.post("/webhooks", url=receiver.url, events=["proposal.created"])
    say(alice, "monday", SECRET)
    backup = operator.back_up()
    operator.run("rotate-key")
    new = settings.SECRET_KEY
    forget(alice)
    operator.restore(backup)
    assert settings.KEY_FILE.read_text() == settings.SECRET_KEY == new
    operator.run("add-user", "mesa", "bob")
    check_forgotten(alice)
    assert is_signed(admin, hook, receiver)


def test_without_the_old_key_memories_stay_and_a_webhook_asks_for_a_new_secret(
    operator, settings, alice, admin, receiver
):
    bees, hook = alice.remember("I keep bees."), admin.post("/webhooks", url=receiver.url)
    settings.KEY_FILE.unlink()
    settings.SECRET_KEY = new_secret_key()
    assert "rotate-key --help" in operator.refusal("rotate-key")
    assert "not recognised" in operator.run("rotate-key", "--old-key-is-lost")
    assert alice.read(bees) == bees
    test = admin.post(f"/webhooks/{hook['id']}/test")
    delivery.deliver(hook["id"])
    assert "Replace the secret" in admin.get(f"/deliveries/{test['id']}")["error"]
    assert is_signed(admin, admin.post(f"/webhooks/{hook['id']}/secret"), receiver)


def test_a_restore_sends_nothing_to_a_deleted_webhook_or_under_a_replaced_secret(operator, admin, receiver):
    rotated, deleted, untouched = (admin.post("/webhooks", url=receiver.url)["id"] for _ in range(3))
    backup = operator.back_up()
    admin.post(f"/webhooks/{rotated}/secret")
    admin.delete(f"/webhooks/{deleted}")
    assert f"Webhook {rotated} is paused" in operator.restore(backup)
    assert {hook["id"]: hook["paused"] for hook in admin.get("/webhooks")["results"]} == {
        rotated: True,
        untouched: False,
    }

"""Passwords, addresses and keys after a restore, and what people are told."""

import re
import shlex
import shutil
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from accounts.locks import writing
from accounts.models import Key, Person
from accounts.watching import watched
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger.rows import TABLES, wordless_fields
from tests.backups.conftest import on_sqlite
from tests.backups.test_commands import SAMPLES
from tests.panel.visitors import Visitor, words

OLD, NEW = "the-first-long-phrase", "the-second-long-phrase"


def signs_in(email, password):
    return Client().post("/account/login/", {"login": email, "password": password}).status_code == 302


@on_sqlite
@pytest.mark.long
def test_an_old_password_or_address_is_no_way_in_and_a_link_is(operator, settings, mailoutbox):
    visitors = ines, omar, _ = [Visitor(handle) for handle in ("Ines O'Neil", "omar", "sam")]
    for visitor, name in zip(visitors, ("ines", "omar", "sam"), strict=True):
        Person.objects.filter(id=visitor.person.id).update(email=f"{name}@example.com")
        visitor.client.post("/account/password/set/", {"password1": OLD, "password2": OLD})
    record = ines.says("I live in Leeds.")
    backup = operator.back_up()
    ines.client.post("/account/password/change/", {"oldpassword": OLD, "password1": NEW, "password2": NEW})
    ines.sends("correct", record.id, expected_version=1, text="I live in York.")
    omar.sends("settings", email="newer@example.com", timezone="UTC")
    hashes = [password.split("$")[-1] for password in Person.objects.values_list("password", flat=True)]
    operator.lose_database()

    output = operator.restore(backup)

    assert [signs_in(f"{name}@example.com", OLD) for name in ("ines", "omar", "sam")] == [False, False, True]
    Client().post("/account/password/reset/", {"email": "omar@example.com"})
    assert mailoutbox == []
    assert not any(secret.encode() in settings.LEDGER_FILE.read_bytes() for secret in (*hashes, "example.com"))
    assert "newer words are lost: 1." in output
    for_ines, for_omar = map(shlex.split, re.findall(r"wellkept (add-user .*)", output))
    assert for_omar[-1] == "omar"
    ines.client.post(urlsplit(re.search(r"http\S+", operator.run(*for_ines))[0]).path)
    ines.client.post("/account/password/set/", {"password1": NEW, "password2": NEW})
    assert signs_in("ines@example.com", NEW)

    assert re.search(r"wording of this memory was lost.*I live in Leeds.*Enter it again", words(ines.opens("home")))
    assert "Enter it again" not in words(ines.sends("correct", record.id, expected_version=1, text="I live in York."))
    assert ("York" in words(home := ines.opens("home")), "Leeds" in words(home)) == (True, False)


@pytest.mark.postgresql
def test_a_key_that_was_narrowed_stays_so(operator, alice):
    made = alice.post("/keys", kind="agent", name="Agent", trusted=True)
    backup, key = operator.back_up(), Key.objects.filter(id=made["id"])
    narrower = {"trusted": False, "purposes": ["travel"], "rate_limit": 5, "expires_at": timezone.now()}
    with writing(), watched(key, timezone.now()):
        key.update(**narrower)
    operator.restore(backup)
    assert key.values(*narrower).get() == narrower


def test_every_right_of_a_key_is_one_that_the_ledger_keeps():
    accounted = {*wordless_fields(Key), *TABLES[Key].ignored}
    assert {field.attname for field in Key._meta.fields} - accounted == {"id", "kind", "name", "digest", "hint"}


@on_sqlite
def test_a_ledger_that_turns_up_late_spares_newer_choices(operator, alice, admin, settings):
    city, desk = alice.batch("I live in Leeds.", "My desk is number 4.")
    admin.put("/people/alice", role="reviewer")
    alice.patch("/me", recall_paused=True)
    backup, mislaid = operator.back_up(), operator.folder / "mislaid"
    alice.correct(city, "I live in York.")
    alice.correct(desk, "My desk is number 5.")
    alice.patch("/me", recall_paused=False)
    admin.put("/people/alice", role="member")
    operator.lose_database()
    settings.LEDGER_FILE.rename(mislaid)
    operator.restore(backup, "--without-ledger")
    alice.correct(city, "I live in Bath.")
    for paused in (False, True):
        alice.patch("/me", recall_paused=paused)

    operator.run("ledger", "apply", "--ledger", mislaid)

    assert [alice.read(record)["status"] for record in (city, desk)] == ["active", "stale"]
    assert Person.objects.values_list("role", "recall_paused").get(handle="alice") == ("member", True)


def test_a_ledger_of_the_first_format_takes_new_entries_and_keeps_its_own(operator, app, admin, settings):
    shutil.copy(SAMPLES / "ledger.sqlite3", settings.LEDGER_FILE)
    before = list(ledger_file.read(settings.LEDGER_FILE))
    app.acting_for("guest").patch("/me", recall_paused=True)
    admin.delete("/people/guest")
    after = list(ledger_file.read(settings.LEDGER_FILE))
    assert [line for line in after if line in before] == before
    assert {str(line.data) for line in after if line.kind == "named"} == {"{}"}


def test_ordinary_writes_leave_the_ledger_alone(operator, alice, admin, settings):
    admin.put("/people/alice", role="staff")
    before = settings.LEDGER_FILE.read_bytes()
    alice.summarise(alice.remember("I keep bees."), alice.say("Good morning."))
    alice.recall("bees")
    admin.put("/people/alice", role="staff")
    assert settings.LEDGER_FILE.read_bytes() == before

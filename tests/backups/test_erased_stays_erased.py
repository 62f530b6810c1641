"""A restore undoes no erasure and no choice: by `restore` on SQLite, and by pg_restore and `ledger apply`."""

import re
import traceback
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection

from memoryapp.ledger import file as ledger_file
from memoryapp.ledger.entries import KINDS, PERSONAL
from tests.backups.choices import CHOICES
from tests.backups.stories import STORIES
from tests.promises.test_no_trace import MARKER, open_the_gate, tables_holding
from tests.support.caller import Refused
from tests.support.checks import bytes_of

pytestmark = [pytest.mark.postgresql, pytest.mark.real_model]

WORD = "xqvzjwombat"
# An id, a digest, a time, a table, or a code of ours, such as the name of a store or a purpose.
WITHOUT_WORDS = r"[0-9a-f-]{36}|(awaited-)?[0-9a-f]{32}|[-0-9T:.]+Z|(accounts|memoryapp|gate)\.[a-z]+|[a-z_ ]{1,24}"


def texts_in(data):
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list):
        return [text for each in data for text in texts_in(each)]
    return [data] if isinstance(data, str) else []


def test_every_erasure_and_choice_outlasts_a_restore(operator, admin, app):
    open_the_gate(admin)
    words = {tell: f"{WORD}{number:02}" for number, tell in enumerate([*STORIES, *CHOICES])}
    stories = [tell(app.acting_for(f"guest-{word[-2:]}"), admin, word) for tell, word in words.items()]
    for story in stories:
        next(story)
    backup = operator.back_up()
    for story in stories:
        next(story)
    if connection.vendor == "sqlite":
        operator.lose_database()

    assert "Erasures among them" in operator.restore(backup)

    failures = {}
    for story in stories:
        try:
            next(story, None)
        except (AssertionError, Refused, pytest.fail.Exception):
            failures[story.__name__] = traceback.format_exc(limit=3)
    assert not failures, "\n".join(failures.values())
    if tables_holding(WORD):
        assert {tell.__name__: found for tell, word in words.items() if (found := tables_holding(word))} == {}
    for path in (settings.LEDGER_FILE, *filter(Path.is_file, settings.DATA_DIR.rglob("*"))):
        assert not re.search(f"{WORD}|{MARKER}".encode(), bytes_of([path]), re.IGNORECASE), path
    lines = list(ledger_file.read(settings.LEDGER_FILE))
    # Second factors need a browser's sign-in, and tests/accounts takes them through a restore.
    assert {line.kind for line in lines} == set(KINDS) - {"proofs_set"}
    assert [text for line in lines for text in texts_in(line.data) if not re.fullmatch(WITHOUT_WORDS, text)] == []
    removed = {line.person for line in lines if line.kind == "person_removed"}
    assert {str(line.data) for line in lines if line.kind in PERSONAL and line.person in removed} == {"{}"}


def test_backups_from_before_and_after_an_earlier_restore(operator, alice):
    record = alice.remember("I keep bees.")
    first = operator.back_up("first")
    # Neither of these is in the database that takes the erasure.
    alice.summarise(alice.correct(record, f"I keep a {WORD}.")["record"])
    alice.remember(f"I fly with a {WORD}.", purpose="travel")
    second = operator.back_up("second")
    operator.restore(first)
    alice.erase(record)
    alice.post("/me/erase")

    assert "Erasures among them: 2." in operator.restore(second)

    assert tables_holding(WORD) == set()
    kept = alice.remember("I keep wasps.")
    assert "applied: 0." in operator.run("ledger", "apply")
    assert alice.get("/records")["results"] == [kept]

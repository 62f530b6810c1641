"""The slow part of a large write is done before others are kept waiting, and is done again if it is overtaken."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pydantic import ValidationError

from accounts.errors import Invalid
from accounts.inputs import parse
from memoryapp.common import limits
from memoryapp.conversations.inputs import NewMessages
from memoryapp.documents import editions
from memoryapp.imports import accept as import_accept
from memoryapp.imports import upload as import_upload
from memoryapp.models import ImportChunk, ImportItem
from memoryapp.records import review_policy
from memoryapp.records.inputs import NewRecord
from tests.documents.test_documents import RETURNS, SHIPPING, WARRANTY, counts, put, read
from tests.imports.test_pipeline import accept, previewed
from tests.support.caller import refused
from tests.support.checks import nothing_changes, pins

HIVES = "".join(f"- I keep hive {number}.\n" for number in range(5)).encode()


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


@pytest.fixture
def locked_during(db, monkeypatch):
    """For each call of a function, whether a write's transaction was open."""

    def watch(module, name):
        original, outside, calls = getattr(module, name), len(connection.atomic_blocks), []

        def noted(*arguments, **options):
            calls.append(len(connection.atomic_blocks) > outside)
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, noted)
        return calls

    return watch


@pytest.fixture
def overtake(monkeypatch):
    """Run `rival` just before the module takes its locks for the nth time."""

    def arrange(module, rival, nth=1):
        original, calls = module.locked, []

        def locked(*arguments, **options):
            calls.append(None)
            if len(calls) == nth:
                rival()
            return original(*arguments, **options)

        monkeypatch.setattr(module, "locked", locked)

    return arrange


@pytest.fixture
def in_parts(alice, monkeypatch):
    """An import of five entries, which is accepted two at a time."""
    monkeypatch.setattr(import_accept, "ENTRIES_A_PART", 2)
    return previewed(alice, HIVES)


def test_a_models_words_are_checked_before_the_locks(alice, locked_during):
    parent = alice.remember("We leave on Friday, if the van is back.")
    checks = locked_during(review_policy, "examine")
    drawn = {"kind": "summary", "origin": "model", "depends_on": pins(parent)}
    assert alice.remember("We leave on Friday.", **drawn)["status"] == "proposed"
    faithful = alice.remember(parent["text"], **drawn)
    alice.correct(faithful, "If the van is back, we leave on Friday.", origin="model", depends_on=pins(parent))
    assert checks == [False] * 3


def test_an_edition_is_compared_before_the_locks(source, locked_during):
    put(source, RETURNS)
    comparisons = locked_during(editions, "match_sections")
    assert counts(put(source, RETURNS.replace("14", "30"), SHIPPING)) == [1, 1, 0, 0]
    assert comparisons == [False]


def test_an_overtaken_edition_is_compared_again(source, overtake):
    put(source, RETURNS)
    overtake(editions, lambda: put(source, RETURNS.replace("14", "20"), SHIPPING, WARRANTY))
    assert counts(put(source, RETURNS.replace("14", "30"), SHIPPING)) == [0, 1, 1, 1]
    assert [(each["version"], "30" in each["text"]) for each in read(source)] == [(3, True), (1, False)]


def test_an_edition_of_many_changed_sections_takes_no_more_queries_than_of_one(source):
    def queries_for(count):
        put(source, *(f"## Part {number}\nOne of {count}.\n" for number in range(count)))
        with CaptureQueriesContext(connection) as queries:
            edition = put(source, *(f"## Part {number}\nOne of {count}, again.\n" for number in range(count)))
        assert edition["changed"] == count
        return len(queries)

    assert queries_for(1) == queries_for(5)


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "once"}])
def test_others_can_write_between_the_parts_of_an_import(alice, in_parts, locked_during, headers):
    readings = locked_during(import_accept, "_entries")
    assert accept(alice.with_headers(headers), in_parts) == 5
    assert readings == [False] * 3


def test_what_is_written_or_erased_between_parts_is_heeded(alice, in_parts, overtake):
    overtake(
        import_accept, lambda: (alice.remember("I keep hive 2."), alice.erase(alice.remember("I keep hive 3."))), 2
    )
    assert accept(alice, in_parts) == 3
    assert sorted(each["text"][-2] for each in alice.get("/records")["results"]) == ["0", "1", "2", "4"]


def test_an_import_that_was_cut_short_can_be_finished(alice, in_parts, overtake):
    overtake(import_accept, lambda: alice.patch("/me", capture_paused=True), 2)
    with refused(409, "capture_paused"):
        accept(alice, in_parts)
    assert alice.get(f"/imports/{in_parts['id']}")["status"] == "ready"
    alice.patch("/me", capture_paused=False)
    assert accept(alice, in_parts) == 3


def test_an_import_that_would_overfill_the_scope_stores_no_part(alice, in_parts, monkeypatch):
    monkeypatch.setattr(limits, "SCOPE_RECORDS", 4)
    with nothing_changes(), refused(413, "too_large"):
        accept(alice, in_parts)


def test_reading_a_file_has_a_time_limit(alice, monkeypatch):
    monkeypatch.setattr(import_upload, "READING_TIME", timedelta())
    upload = previewed(alice, HIVES)
    assert (upload["status"], "minutes" in upload["error"]) == ("failed", True)
    assert not ImportChunk.objects.exists() and not ImportItem.objects.exists()


def test_a_flood_of_faults_gives_a_short_answer():
    with pytest.raises(Invalid, match="f0: This field is not known") as refusal:
        parse(NewRecord, {f"f{number}": 0 for number in range(1000)})
    assert len(refusal.value.extra["errors"]) == 20
    with pytest.raises(ValidationError) as failure:
        NewMessages.model_validate({"messages": [{"role": "user", "tool_calls": [0] * 1000}]})
    assert failure.value.error_count() == 1


def test_a_file_of_too_many_entries_is_refused_before_any_is_saved(alice, monkeypatch, locked_during):
    monkeypatch.setattr(limits, "SCOPE_RECORDS", 4)
    monkeypatch.setattr(import_upload, "ITEMS_A_WRITE", 2)
    saves = locked_during(import_upload, "insert")
    assert "more than 4 entries" in previewed(alice, HIVES)["error"]
    assert not saves

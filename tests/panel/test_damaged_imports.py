"""Damaged files go all the way: upload, the job, every page of the import, accepting, and an export of the result."""

import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Record
from tests.imports.damage import EXAMPLES, JSON_FILES, VALID, WRONG_VALUES, damaged, documents, places, with_value
from tests.panel.test_transfer import press, read
from tests.panel.visitors import url, words
from tests.support.checks import rolled_back

FILES = EXAMPLES // 20 or 10


@pytest.fixture(autouse=True)
def keywords_only(settings):
    settings.EMBEDDING_MODEL = "none"


def go_through(alice, data):
    """Returns the import's status. The test client raises whatever would have been a 500."""
    with rolled_back():
        page = read(alice, file=SimpleUploadedFile("upload", data), conversations="on")
        found = page.context["found"]
        assert page.status_code == 200 and found.job.attempts == 1
        if found.status == "failed":
            assert " ".join(found.error.split()) in words(page)
            return found.status
        held = [entry["id"] for entry in page.context["entries"].items if entry["disposition"] == "held"]
        assert "Imported " in words(alice.sends("import", found.id, accept="", held=held, ticked=held))
        run_pending()
        assert not Job.objects.filter(error__regex=r"Error\b").exists()
        assert alice.opens("import", found.id).status_code == 200
        assert Record.objects.count() == alice.sends("export", format="json").getvalue().count(b'"versions"')
        return found.status


@pytest.mark.long
def test_mutated_files(alice):
    seeded = random.Random(0)
    files = [damaged(name, seeded) for name in seeded.choices(list(VALID), k=FILES)]
    assert {go_through(alice, data) for data in files if data} == {"ready", "failed"}


@pytest.mark.long
def test_wrong_values(alice):
    seeded, statuses = random.Random(0), set()
    for name in seeded.choices(JSON_FILES, k=FILES):
        values = documents(name)
        path = seeded.choice(list(places(values))[1:])
        statuses.add(go_through(alice, with_value(values, path, seeded.choice(WRONG_VALUES))))
    assert "ready" in statuses


@pytest.mark.parametrize("value", ["", "held \x00", "offered é:é", "9" * 5000], ids=len)
def test_a_tampered_preview_is_refused_or_ignored(alice, value):
    page = read(alice, pasted="I keep bees.")
    address = url("import", page.context["found"].id)
    for name in ("go", "ticked", "offered", "held", "also", "without"):
        for button in ({}, {"accept": ""}):
            with rolled_back():
                assert alice.client.post(address, {name: value} | button).status_code in (200, 302, 400, 413)
    assert "Imported 1 memory." in words(press(alice, page, accept=""))

"""Damaged files go all the way: upload, the job, every page of the import, accepting, and an export of the result."""

import os
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from memoryapp.models import Job, Record
from memoryapp.operations.worker import run_pending
from tests.api.checks import rolled_back
from tests.imports.damage import VALID, WRONG_VALUES, damaged, documents, places, with_value
from tests.panel.test_transfer import press, read
from tests.panel.visitors import url, words

EXAMPLES = int(os.environ.get("WELLKEPT_FUZZ_EXAMPLES") or 0) or 12
JSON_FILES = [name for name in VALID if name.endswith((".json", ".jsonl"))]


def go_through(alice, data):
    """Returns the import's status. The test client raises whatever would have been a 500."""
    with rolled_back():
        page = read(alice, file=SimpleUploadedFile("upload", data), conversations="on")
        found = page.context["found"]
        assert page.status_code == 200 and found.job.attempts == 1
        if found.status == "failed":
            assert " ".join(found.error.split()) in words(page)
            return found.status
        held = [each.id for each in page.context["entries"].items if each.disposition == "held"]
        assert "Imported " in words(alice.sends("import", found.id, accept="", held=held, ticked=held))
        run_pending()
        assert not Job.objects.filter(error__regex=r"Error\b").exists()
        assert alice.opens("import", found.id).status_code == 200
        assert Record.objects.count() == alice.sends("export", format="json").getvalue().count(b'"versions"')
        return found.status


def test_mutated_files(alice):
    @seed(0)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(list(VALID)).flatmap(damaged).filter(bool))
    def run(data):
        statuses.add(go_through(alice, data))

    statuses = set()
    run()
    assert statuses == {"ready", "failed"}


def test_wrong_values(alice):
    seeded, statuses = random.Random(0), set()
    for name in seeded.choices(JSON_FILES, k=EXAMPLES):
        values = documents(name)
        path = seeded.choice(list(places(values))[1:])
        statuses.add(go_through(alice, with_value(values, path, seeded.choice(WRONG_VALUES))))
    assert "ready" in statuses


@pytest.mark.parametrize("value", ["", "x", "\x00", "held \x00", "offered a:b", "é é:é", "9" * 5000])
def test_a_tampered_preview_is_refused_or_ignored(alice, value):
    page = read(alice, pasted="I keep bees.")
    address = url("import", page.context["found"].id)
    for name in ("go", "ticked", "offered", "held", "also", "without"):
        for button in ({}, {"accept": ""}):
            with rolled_back():
                assert alice.client.post(address, {name: value} | button).status_code in (200, 302, 400, 413)
    assert "Imported 1 memory." in words(press(alice, page, accept=""))

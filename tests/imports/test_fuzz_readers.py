"""A damaged file gives entries or a clear refusal, and nothing else. WELLKEPT_FUZZ_EXAMPLES makes the run longer."""

import io
import os
import random
import signal
from contextlib import contextmanager, suppress

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from accounts.errors import Problem
from accounts.inputs import parse
from memoryapp.formats import lists_lines, mcp
from memoryapp.formats.candidates import HELD, OFFERED, SKIPPED, Reading, Unreadable
from memoryapp.formats.read import read
from memoryapp.formats.user_base import user_base
from memoryapp.operations.screening import entry_of
from memoryapp.rules.imports import Entry
from memoryapp.rules.portable import Whole
from tests.imports.damage import VALID, WRONG_VALUES, damaged, documents, places, with_value, zipped

LONG = int(os.environ.get("WELLKEPT_FUZZ_EXAMPLES") or 0)
JSON_FILES = [name for name in VALID if name.endswith((".json", ".jsonl"))]
HANG_SECONDS = 20


@contextmanager
def no_hang():
    """Counted in CPU time, and thousands of times what any of these files needs."""
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("The reader hangs."))
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def check(name, data):
    with no_hang():
        try:
            for candidate in read(io.BytesIO(data), Reading("ana" if "oss" in name else None, conversations=True)):
                check_entry(candidate)
            if "mem0" in name:
                with user_base(io.BytesIO(data)) as base:
                    for candidate in (each for owner in base.owners for each in base.read(owner, Reading())):
                        check_entry(candidate)
        except Unreadable as refusal:
            assert str(refusal).endswith(".") and len(str(refusal)) < 500


def check_entry(candidate):
    """What a preview offers must also be taken when it is accepted."""
    assert candidate.disposition == OFFERED or (candidate.disposition in (HELD, SKIPPED) and candidate.reason)
    entry = None
    with suppress(Problem):
        entry = entry_of(candidate)
    if entry:
        assert parse(Entry, entry.model_dump(mode="json")).identity == entry.identity
        assert entry.whole is None or parse(Whole, entry.whole).head.text == entry.text


@pytest.mark.parametrize("name", VALID)
def test_a_mutated_file(name):
    @seed(name)
    @settings(
        max_examples=LONG or 20,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(damaged(name))
    def run(data):
        check(name, data)

    run()


@pytest.mark.parametrize("name", JSON_FILES)
def test_a_wrong_value_at_every_place(name):
    """A short run deals the values across the places. In a long one, each place gets more of them."""
    values, seeded = documents(name), random.Random(name)
    for path in list(places(values))[1:]:
        for wrong in seeded.sample(WRONG_VALUES, min(1 + LONG // 50, len(WRONG_VALUES))):
            check(name, with_value(values, path, wrong))


@pytest.mark.parametrize("start", [b"- I keep bees.\n", b"text,date\n", VALID["samples/mcp/memory.jsonl"]])
def test_blank_lines_count_towards_a_limit(start, monkeypatch):
    for module in (lists_lines, mcp):
        monkeypatch.setattr(module, "LINES", 100)
    with pytest.raises(Unreadable, match="lines"):
        list(read(io.BytesIO(start + b"\n" * 101), Reading()))


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"inner.zip": zipped({"file": data})})])
@pytest.mark.parametrize("data", [b"\n" * 500_000 + b"- Bees", b'{"results": [' + b" " * 2_000_000 + b"1]}"], ids=len)
def test_a_pass_that_yields_nothing_is_heard_from(data, pack):
    heard = []

    def working():
        heard.append(None)
        if len(heard) == 8:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        next(read(io.BytesIO(pack(data)), Reading(working=working)))

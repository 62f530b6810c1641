"""A damaged file gives entries or a clear refusal, and nothing else. WELLKEPT_FUZZ_EXAMPLES makes the run longer."""

import io
import json
import random
import signal
from contextlib import contextmanager
from itertools import product

import pytest

from accounts.inputs import parse
from memoryapp.exports.format_v1 import ExportedRecord
from memoryapp.imports.inputs import ImportEntry
from memoryapp.imports.readers import files, json_stream, zip
from memoryapp.imports.readers.base import HELD, OFFERED, SKIPPED, Reading, Unreadable
from memoryapp.imports.readers.read import read, user_base
from memoryapp.imports.screening import validate
from tests.imports.damage import (
    EXAMPLES,
    JSON_FILES,
    VALID,
    WRONG_VALUES,
    damaged,
    documents,
    places,
    with_value,
    zipped,
)
from tests.support.options import SEED

HANG_SECONDS = 20
# Parts of an export that hold no memory, so that they are refused even when whole.
EMPTY = {"samples/claude/split/light_metadata-000.zip", "samples/claude/split/manifest.json"}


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
    """Return how many entries the file gives, which is 0 if it is refused."""
    entries = 0
    with no_hang():
        try:
            for candidate in read(io.BytesIO(data), Reading("ana" if "oss" in name else None, conversations=True)):
                check_entry(candidate)
                entries += 1
            if "mem0" in name:
                with user_base(io.BytesIO(data), Reading()) as base:
                    for candidate in (entry for owner in base.people for entry in base.of_person(owner, Reading())):
                        check_entry(candidate)
        except Unreadable as refusal:
            assert str(refusal).endswith(".") and len(str(refusal)) < 500
            return 0
    return entries


def check_entry(candidate):
    """What a preview offers must also be taken when it is accepted."""
    assert candidate.disposition == OFFERED or (candidate.disposition in (HELD, SKIPPED) and candidate.reason)
    if entry := validate(candidate, 1).entry:
        assert parse(ImportEntry, entry.model_dump(mode="json")).identity == entry.identity
        assert entry.whole is None or parse(ExportedRecord, entry.whole).head.text == entry.text


@pytest.mark.fuzz_readers
@pytest.mark.parametrize("name", VALID)
def test_a_mutated_file(name):
    assert bool(check(name, VALID[name])) == (name not in EMPTY)
    seeded = random.Random(f"{name} {SEED}")
    for _ in range(EXAMPLES or 40):
        check(name, damaged(name, seeded))
    if name not in EMPTY:
        # The most brittle sample survives about one mutation in twenty.
        assert any(check(name, damaged(name, seeded)) for _ in range(500)), "Every damaged file was refused."


@pytest.mark.fuzz_readers
@pytest.mark.parametrize("name", JSON_FILES)
def test_a_wrong_value_at_any_place(name):
    """A short run takes a sample of the pairs of a place and a value."""
    values = documents(name)
    pairs = list(product(list(places(values))[1:], WRONG_VALUES))
    sample = random.Random(f"{name} {SEED}").sample(pairs, min(max(EXAMPLES, 60), len(pairs)))
    still_read = sum(check(name, with_value(values, path, wrong)) > 0 for path, wrong in sample)
    if name not in EMPTY:
        # One wrong value seldom costs the whole file: each sample survives half of them or more.
        assert still_read > len(sample) / 4


@pytest.mark.parametrize("start", [b"- I keep bees.\n", b"text,date\n", VALID["samples/mcp/memory.jsonl"]])
def test_blank_lines_count_towards_a_limit(start, monkeypatch):
    monkeypatch.setattr(files, "LINES", 100)
    with pytest.raises(Unreadable, match="lines"):
        list(read(io.BytesIO(start + b"\n" * 101), Reading()))


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"inner.zip": zipped({"file": data})})])
@pytest.mark.parametrize("data", [b"\n" * 500_000 + b"- Bees", b'{"results": [' + b" " * 2_000_000 + b"1]}"], ids=len)
def test_a_pass_that_yields_nothing_is_heard_from(data, pack):
    heard = []

    def heartbeat():
        heard.append(None)
        if len(heard) == 8:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        next(read(io.BytesIO(pack(data)), Reading(heartbeat=heartbeat)))


@pytest.mark.parametrize("chunk", [5, 7, 64, 700, json_stream.CHUNK])
@pytest.mark.parametrize("before", ["", '"', "\\", '\\"', '\\\\"\\', "é"])
def test_a_number_that_would_crash_the_parser_is_refused_and_digits_in_a_text_are_kept(chunk, before, monkeypatch):
    monkeypatch.setattr(json_stream, "CHUNK", chunk)
    longest = 10**json_stream.NUMBER_DIGITS - 1
    fine = [before, before + "7" * 700 + before, longest, -longest, before]
    assert list(json_stream.items(io.BytesIO(json.dumps(fine).encode()), "item")) == fine
    with pytest.raises(Unreadable, match="640 digits"):
        list(json_stream.events(io.BytesIO(json.dumps([*fine, longest + 1]).encode())))


def test_the_limit_on_a_zips_index_is_no_limit_on_its_files(monkeypatch):
    monkeypatch.setattr(zip, "INDEX_BYTES", 1000)
    seeded = random.Random(0)
    notes = "".join(f"- Hive {seeded.random()} is mine.\n" for _ in range(500)).encode()
    assert len(list(read(io.BytesIO(zipped({"notes": notes})), Reading()))) == 500
    with pytest.raises(Unreadable, match="too many files"):
        list(read(io.BytesIO(zipped({f"{number}.html": b"" for number in range(50)})), Reading()))

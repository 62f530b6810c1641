import io
import json

import pytest

from memoryapp.imports.readers.base import Reading, Unreadable
from tests.imports.test_lists import SAMPLES, day, read_file, run, texts

LIBRARY = SAMPLES / "mem0/oss-get-all.json"
ODD_VALUES = [None, True, 0, -1.5, 10**18, "", " ", "9999-12-31", [], [None, {}], {"a": []}]


def read(rows, **options):
    return run(read_file, json.dumps(rows), **options)


@pytest.mark.parametrize("owner", [None, "nobody"])
def test_several_owners_need_a_choice(owner):
    reading = Reading(owner=owner)
    with pytest.raises(Unreadable, match="Choose"):
        list(read_file(io.BytesIO(LIBRARY.read_bytes()), reading))
    assert reading.owners == ["ana", "ana_2", "helpdesk"]


def test_one_owners_rows():
    found, reading = run(read_file, LIBRARY, owner="ana")
    assert texts(found) == ["Works at Larch Mill", "Works at Rowan Press", "Works at Rowan Press"]
    assert texts(found, "held") == ["Was advised to try a standing desk", "Is away until the end of May"]
    assert found[0].said_at == day(2025, 3, 2, 3, 30)
    assert found[1].reason == "Possible conflict with row 1."
    assert (found[4].expires_at, found[4].reason) == (day(2026, 6, 1), "It expired on 2026-05-31.")
    assert reading.format == "mem0"
    assert "other owners were left out: 2" in reading.warnings[0]


def test_an_agent_is_not_the_person_of_the_same_name():
    rows = [{"memory": "Formal", "agent_id": "ana"}, {"memory": "Hikes", "user_id": "ana"}]
    assert texts(read(rows, owner="ana")[0]) == ["Hikes"]
    assert texts(read(rows, owner="ana (agent_id)")[0]) == ["Formal"]


def test_one_page_of_the_hosted_service():
    found, reading = run(read_file, SAMPLES / "mem0/platform-page1.json")
    assert [entry.disposition for entry in found] == ["skipped", "offered", "held"]
    assert (found[1].text, found[1].earlier) == ("Prefers text messages", ["Prefers email"])
    assert found[1].metadata["run_id"] == "run-9"
    assert "3 of 57" in reading.warnings[0]


def test_chains_of_replacement():
    links = {"b": "c", "c": None, "a": "b", "lost": "elsewhere", "x": "y", "y": "x"}
    found, _ = read([{"id": name, "memory": name, "replaced_by": by} for name, by in links.items()])
    assert (texts(found), found[1].earlier, texts(found, "held")) == (["c"], ["a", "b"], ["lost", "x", "y"])


@pytest.mark.parametrize(("count", "warnings"), [(0, 1), (19, 0), (20, 1), (100, 1)])
def test_a_default_page_size_may_hide_more(count, warnings):
    found, reading = read({"results": [{"memory": f"Fact {n}"} for n in range(count)]})
    assert (len(found), len(reading.warnings)) == (count, warnings)


@pytest.mark.parametrize("value", ODD_VALUES, ids=repr)
def test_an_odd_value_in_any_field_spares_the_other_rows(value):
    page = json.loads((SAMPLES / "mem0/platform-page1.json").read_text())
    row = page["results"][1] | dict.fromkeys(("role", "actor_id", "attributed_to"))
    rows = [value, *(row | {field: value} for field in row), {"memory": "Hikes", "user_id": "ana"}]
    found, _ = read({"count": value, "next": value, "results": rows}, owner="ana")
    assert texts(found)[-1] == "Hikes"
    assert all(isinstance(entry.text, str) for entry in found)

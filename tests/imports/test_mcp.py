import json

import pytest

from memoryapp.imports.readers import json_stream, mcp
from memoryapp.imports.readers.base import Unreadable
from tests.imports.test_lists import SAMPLES, read_file, run, texts
from tests.imports.test_mem0 import ODD_VALUES

LINES = SAMPLES / "mcp/memory.jsonl"
BARN = {"type": "entity", "name": "Barn", "entityType": "place", "observations": ["Is red"]}


def test_each_entry_names_its_subject():
    found, reading = run(mcp.read, LINES)
    assert texts(found) == [
        "default_user: Keeps bees",
        "default_user: Prefers morning meetings",
        "Odile: Prefers morning meetings",
        "Odile: 파스타를 좋아함",
        "default_user: Keeps bees",
        "default_user: Sells honey\u2028at the market",
        "default_user works with Odile",
        "Odile manages Orchard_Co",
    ]
    [warning] = reading.warnings
    assert "no entity" in warning
    assert "line 6" in warning


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert run(mcp.read, b"\xef\xbb\xbf" + LINES.read_bytes().replace(b"\n", b"\r\n"))[0] == run(mcp.read, LINES)[0]


def test_the_graph():
    found, reading = run(read_file, SAMPLES / "mcp/read-graph.json")
    assert (texts(found), reading.format, reading.warnings) == (["Barn: Roof was mended in 2024"], "mcp", [])


def test_the_keys_that_forks_use():
    rows = '{"entityName":"A","observations":["Hums"]}\n{"from_id":"A","to_id":"A","relation_type":"talks_to"}'
    assert texts(run(mcp.read, rows)[0]) == ["A: Hums", "A talks to A"]


@pytest.mark.parametrize("damaged", [b'{"type":"entity","name":"Ba', b'{"name":"\xed\x8c', b"[" * 5000, b"7"], ids=len)
def test_a_damaged_line_is_a_warning(damaged):
    found, reading = run(mcp.read, b"\n".join([damaged, json.dumps(BARN).encode(), damaged]))
    assert texts(found) == ["Barn: Is red"]
    assert "(line 1, line 3)" in reading.warnings[0]


@pytest.mark.parametrize("value", ODD_VALUES, ids=repr)
def test_an_odd_value_in_any_field_spares_the_other_lines(value):
    relation = {"from": "Barn", "to": "Barn", "relationType": "faces"}
    rows = [*(row | {field: value} for row in (BARN, relation) for field in row), value, BARN]
    for content in ("\n".join(map(json.dumps, rows)), json.dumps({"relations": value, "entities": rows})):
        assert "Barn: Is red" in texts(run(mcp.read, content)[0])


def test_an_empty_graph_says_so():
    found, reading = run(mcp.read, '{"entities": [], "relations": []}')
    assert found == []
    assert "no observations" in reading.warnings[0]


def test_a_line_past_the_limit_is_refused():
    with pytest.raises(Unreadable, match="Line 2 is over the limit"):
        run(mcp.read, json.dumps(BARN) + "\n" + "a" * (json_stream.LINE_CHARS + 1))


def test_the_lines_saved_as_one_array():
    rows = [json.loads(line) for line in LINES.read_bytes().split(b"\n")]
    assert texts(run(mcp.read, json.dumps(rows, indent=1))[0]) == texts(run(mcp.read, LINES)[0])

import io
from datetime import UTC

import pytest

from memoryapp.exports import writers
from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.files import open_text
from tests.imports.test_lists import day, read, texts

TABLE = 'Date,Memory,Tags\n2025-01-02,"Tea, green",drink\n,"Two\nlines",\n'


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "Memories,,\n,,\n\n" + TABLE + ",,\n\n",
        f"Here it is:\n```csv\n{TABLE}```\n",
        "# Exported\n# by me\n" + TABLE,
        "Exported on 3 May, by me\n" + TABLE,
        'date;TEXT;tags\n2025-01-02;Tea, green;drink\n;;\n;"Two\nlines"\n',
        'date\tfact\ttags\n2025-01-02\tTea, green\tdrink\n\t"Two\nlines"\t\n',
        'sep=|\ndate|note|tags\n2025-01-02|Tea, green|drink\n|"Two\nlines"|\n',
        'date, content, tags\n2025-01-02, "Tea, green", drink\n, "Two\nlines",\n',
    ],
)
def test_the_ways_a_table_is_saved(content):
    found, reading = read(content)
    assert (reading.format, reading.warnings) == ("csv", [])
    assert [(entry.text, entry.said_at, entry.tags) for entry in found] == [
        ("Tea, green", day(2025, 1, 2), ["drink"]),
        ("Two\nlines", None, []),
    ]


@pytest.mark.parametrize("top", ["text\n", '"Memory"\n', "My list\n\nText\n", "Memories\ntext\n"])
def test_a_single_column(top):
    found, reading = read(top + 'Tea, green\n"Two\nlines"\n')
    assert (reading.format, texts(found)) == ("csv", ["Tea, green", "Two\nlines"])


def test_the_optional_columns():
    [entry], _ = read("text,kind,key,subject,speaker,tags\nMetric,Preference,units,Shed,Ana,a; b\n")
    assert (entry.kind, entry.key, entry.applies_to, entry.speaker) == ("preference", "units", "Shed", "Ana")
    assert entry.tags == ["a", "b"]


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("25/03/2025", day(2025, 3, 25)),
        ("3/25/2025 2:30 PM", day(2025, 3, 25, 14, 30)),
        ("25.03.2025", day(2025, 3, 25)),
        ("2025/3/4", day(2025, 3, 4)),
        ("4 March 2025", day(2025, 3, 4)),
        ("Mar 4th, 2025", day(2025, 3, 4)),
        ("2025-03-04T10:00:00+02:00", day(2025, 3, 4, 8)),
        ("Tue Mar 04 2025 10:00:00 GMT+0200", day(2025, 3, 4, 8)),
        ("4/4/2025", day(2025, 4, 4)),
        ("20250304", day(2025, 3, 4)),
        ("March 2025", day(2025, 3, 1)),
        ("4 March 2025 10:00 CST", None),
        ("25/03/25", day(2025, 3, 25)),
        ("3/25/24", day(2024, 3, 25)),
        ("15-Mar-24", day(2024, 3, 15)),
        ("Mar-24", day(2024, 3, 1)),
        ("24-03-25", None),
        ("4 March", None),
        ("45720", day(2025, 3, 4)),
        ("45720,5", day(2025, 3, 4, 12)),
        ("03/04/2025", None),
        ("2025-02-30", None),
        ("0001-01-01", None),
        ("last week", None),
    ],
)
def test_a_date_is_read_or_kept_as_written(written, moment):
    [entry], reading = read(f'text,date\nHikes,"{written}"\n')
    assert (entry.disposition, entry.said_at) == ("offered", moment)
    assert entry.metadata.get("raw_date") == (None if moment else written)
    assert len(reading.warnings) == (moment is None)


@pytest.mark.parametrize(
    "content",
    [
        "Likes tea, coffee and cake\nHas a cat, a dog and a hen\n",
        "Likes music, text, films\nHikes\n",
        "Earns 1,000 a month\nPays 2,000 a year\n",
        "- Our files look like this\n\n```csv\ntext,date\nTea,2025\n```\n",
        "- tea,coffee\n- cats,dogs\n",
    ],
)
def test_prose_with_commas_is_a_list(content):
    found, reading = read(content)
    assert (reading.format, len(found)) == ("list", 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,amount\nTea,3\nCake,4\n", "no column is headed “text”"),
        ("Prices\ndate;thing\n2025-01-01;Tea\n", "no column is headed “text”"),
        ('text,date\nHikes,\n"Tea,2025-01-01\nCake,\n', "line 3 has a quotation mark"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_odd_rows_are_held_or_skipped():
    found, _ = read("date,text\n2025-01-01,\n2025-01-01,Tea, but not at night\n")
    assert [(entry.disposition, entry.text) for entry in found] == [("skipped", ""), ("held", "Tea, but not at night")]


def record(text, qualifications=(), **fields):
    source = {"speaker": "Ana", "at": day(2025, 1, 2), "ref": None, "quote": None}
    head = dict.fromkeys(("value", "origin", "valid_from", "expires_at")) | {"source": source, "depends_on": []}
    head |= {"text": text, "applies_to": "Shed", "said_precision": "time", "qualifications": list(qualifications)}
    usual = {"id": "1", "purpose": "home", "kind": "preference", "status": "active", "tags": ["a", "b"]}
    return (
        usual
        | {"withheld": False, "withheld_spans": "", "pinned": False, "conversation": None, "versions": [head]}
        | fields
    )


@pytest.mark.parametrize("write", [writers.as_csv, writers.as_markdown])
def test_our_own_export_reads_back(write):
    active = ["=1+1", "+44 20", "-5 degrees", "@ana", "'Tis *so*", 'Says "no", twice']
    held = [record("Old", status="cleared"), record("Hidden", withheld=True), record("Runs", ["if dry"])]
    asked = {"query": "Where?", "purpose": "home", "created_at": day(2025, 1, 3)}
    contents = writers.Contents("ana", UTC, day(2025, 2, 1), ["home"], [*map(record, active), *held], [asked])
    found, reading = read("".join(write(contents)))
    assert (texts(found), texts(found, "held")) == (active, ["Old", "Hidden", "Runs"])
    assert (found[-1].disposition, reading.warnings) == ("skipped", [])
    first = found[0]
    assert (first.kind, first.speaker, first.applies_to, first.tags) == ("preference", "Ana", "Shed", ["a", "b"])
    assert first.said_at == day(2025, 1, 2)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Я живу в Москве", "cp1251"), ("Mieszkam w Łodzi i lubię żurek", "cp1250"), ("Habite à Lyon", "cp1252")],
)
def test_a_code_page_is_told_from_its_look_alikes(text, encoding):
    assert open_text(io.BytesIO(f"text\r\n{text}".encode(encoding))).read() == f"text\n{text}"

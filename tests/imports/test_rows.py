"""Rows in every wrapping, and what people's files hold besides memories."""

import json

import pytest

from memoryapp.imports.readers import files
from memoryapp.imports.readers.base import Unreadable
from memoryapp.jobs.worker import run_pending
from memoryapp.models import ImportChunk
from tests.imports.test_lists import SAMPLES, day, read, texts
from tests.imports.test_pipeline import accept, items, previewed
from tests.imports.test_vendors import CHATGPT, zipped
from tests.support.caller import refused

ROWS = [
    {"memory": "Hikes", "userId": "ana", "createdAt": "2025-01-02"},
    {"memory": "Rows", "userId": "ben", "createdAt": None},
]
BACKUP = [
    {"content": "Hikes", "user_id": "ana", "created_at": "2025-01-02", "state": "active"},
    {"content": "Smokes", "user_id": "ana", "state": "deleted"},
    {"content": "Rows", "user_id": "ben", "state": "active"},
]
TWO_PEOPLE = {
    "javascript": json.dumps({"results": ROWS}),
    "lines": "\n".join(map(json.dumps, ROWS)),
    "python": repr({"results": ROWS}),
    "string": json.dumps(json.dumps(ROWS)),
    "openmemory": zipped({"memories.json": json.dumps({"user": {"name": "Ana"}, "memories": BACKUP})}),
    "csv": "Memory,Date saved,Person\nHikes,2-Jan-25,ana\nRows,,ben\n",
    "markdown": "| Memory | Date | Person |\n|---|:-:|---|\n| Hikes | 2025-01-02 | ana |\n| Rows | | ben |\n",
}


@pytest.mark.parametrize("name", TWO_PEOPLE)
def test_two_people_stay_apart(name):
    with pytest.raises(Unreadable, match="2 owners"):
        read(TWO_PEOPLE[name])
    found, _ = read(TWO_PEOPLE[name], owner="ana")
    assert (texts(found), found[0].said_at) == (["Hikes"], day(2025, 1, 2))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('["Hikes", "Rows"]', ["Hikes", "Rows"]),
        ('{"data": [{"content": "Hikes"}, {"text": "Rows"}]}', ["Hikes", "Rows"]),
        ('{"entities": [{"name": "Barn", "observations": [{"text": "Red"}]}]}', ["Barn: Red"]),
        ("<html><style>p{}</style><h2>Pets</h2><ul><li>Tom &amp; <b>Rex</b></li></ul></html>", ["Pets: Tom & Rex"]),
        ("Hikes\n§\nRows\n{'memory': 'Rows'}", ["Hikes", "Rows"]),
        ("- Hikes\n\nHope this helps!", ["Hikes"]),
        ("- Hikes \ue200cite\ue202turn0\ue201\n- \x1b[31mRows\x1b[0m", ["Hikes", "Rows"]),
        ("**My son**\n- Age 7\n**My daughter**\n- Age 7", ["My son: Age 7", "My daughter: Age 7"]),
        ("x" * 60 + "\nhikes\nrows", ["x" * 60, "hikes", "rows"]),
        ("Likes tea,coffee\nLives in Leeds,UK", ["Likes tea,coffee", "Lives in Leeds,UK"]),
        ('| Memory |\n|---|\n| "Tea" \\| coffee |\n\n', ['"Tea" | coffee']),
        ("text,state\nHikes,Ohio\n", ["Hikes"]),
    ],
)
def test_only_memories_are_offered(content, expected):
    assert texts(read(content)[0]) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_short_files_as_windows_saves_them(encoding):
    for text in ("Café", "Pays £5", "Costs €20", "It’s 20°C", "naïve", "Größe 42", "São Paulo", "Århus", "Señor"):
        assert texts(read(f"text\r\n{text}\r\n".encode(encoding))[0]) == [text]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Mia figlia è vegetariana"),
        ("cp1252", "Habite à Lyon"),
        ("cp932", "私は東京に住んでいます"),
        ("gbk", "我住在北京。我喜欢喝茶"),
        ("cp949", "저는 서울에 살아요"),
    ],
)
def test_code_pages_of_windows(encoding, text):
    assert texts(read(f"Memory,Date saved\r\n{text},2024-03-04\r\n".encode(encoding))[0]) == [text]


def test_one_order_serves_a_column_and_printed_tags_are_a_list():
    found, reading = read("text,date,tags,mood\nA,3/4/2024,\"['pets', 'home']\",glad\nB,3/25/2024,,\n")
    assert (found[0].said_at, found[0].tags) == (day(2024, 3, 4), ["pets", "home"])
    assert (reading.mapping["date_order"], reading.mapping["ignored"]) == ("month_first", ["mood"])


@pytest.mark.parametrize("damaged", [b"", bytes(200), b"PK\x03\x04cut", b"Access denied"])
def test_a_damaged_part_is_named(damaged):
    parts = {path.name: path.read_bytes() for path in (SAMPLES / "claude/split").iterdir()}
    assert "memories-000.zip" in read(zipped(parts | {"memories-000.zip": damaged}))[1].warnings[0]
    shards = {"conversations-000.json": CHATGPT, "conversations-001.json": damaged.removeprefix(b"PK")}
    assert "conversations-001.json" in read(zipped(shards))[1].warnings[0]


def test_a_damaged_picture_refuses_nothing():
    export = zipped({"conversations.json": CHATGPT, "a.png": b"picture"}, 0).replace(b"picture", b"pictura")
    assert read(export)[0] == read(CHATGPT)[0]


def test_the_mapping_is_changed_without_uploading_again(alice):
    upload = previewed(alice, b"Thing,Date\nHikes,3/4/2024\n")
    assert (upload["status"], upload["mapping"]["columns"]) == ("failed", ["Thing", "Date"])
    for change in ({"text_column": "Thing"}, {"date_order": "day_first"}):
        alice.patch(f"/imports/{upload['id']}", **change)
        run_pending()
    assert items(alice, upload)[0]["details"]["said_at"].startswith("2024-04-03")
    assert accept(alice, upload) == 1
    assert not ImportChunk.objects.exists()
    with refused(409, "not_ready"):
        alice.patch(f"/imports/{upload['id']}", date_order="month_first")


def test_erased_words_stay_out_under_a_heading(alice):
    content = b"## Health\n- I take sertraline.\n"
    waiting = previewed(alice, content)
    alice.erase(alice.remember("I take sertraline."))
    assert [items(alice, upload)[0]["text"] for upload in (waiting, previewed(alice, content))] == [None, None]


def test_a_month_stays_a_month(alice):
    accept(alice, previewed(alice, b"[2025-06] - Adopted a greyhound."))
    block = alice.recall("greyhound")["text"]
    assert "2025-06" in block and "2025-06-01" not in block


def test_messages_are_counted_apart(alice):
    upload = previewed(alice, CHATGPT, conversations="true")
    assert upload["message_counts"]["offered"] == 10
    assert alice.post(f"/imports/{upload['id']}/accept") == {"created": 16, "memories": 6, "messages": 10}
    assert "Weekend walks" in [chat["title"] for chat in alice.get("/conversations")["results"]]


def test_utf_8_past_an_ascii_sample(monkeypatch):
    monkeypatch.setattr(files.encodings, "SAMPLE_BYTES", 20)
    found, reading = read("- Likes green tea a lot\n- Lives in Łódź")
    assert (found[1].text, reading.warnings) == ("Lives in Łódź", [])

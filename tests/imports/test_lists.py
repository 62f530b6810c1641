import io
import random
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from memoryapp.common import limits
from memoryapp.imports.readers import mcp
from memoryapp.imports.readers.base import Reading, Unreadable
from memoryapp.imports.readers.files import LINE_CHARS
from memoryapp.imports.readers.read import read as read_file
from memoryapp.text import markdown

SAMPLES = Path(__file__).parent / "samples"
TEXT_SAMPLES = [*sorted((SAMPLES / "pasted").iterdir()), SAMPLES / "markdown/project/CLAUDE.md.sample"]


def run(reader, content, **options):
    reading = Reading(**options)
    data = content.read_bytes() if isinstance(content, Path) else content
    return list(reader(io.BytesIO(data.encode() if isinstance(data, str) else data), reading)), reading


def read(content, **options):
    return run(read_file, content, **options)


def texts(found, disposition="offered"):
    return [entry.text for entry in found if entry.disposition == disposition]


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_a_dated_list_in_a_code_fence():
    found, reading = read(SAMPLES / "pasted/dated-list.txt")
    assert reading.format == "list"
    assert [(entry.text, entry.said_at) for entry in found if entry.disposition == "offered"] == [
        ("Never use exclamation marks.", day(2025, 3, 4)),
        ("Reply in Spanish when I write in Spanish.", None),
        ("Lives in Northwick - near the old mill.", day(2025, 1, 15)),
        ("Lives in Southwick.", day(2025, 8, 20)),
        ("Adopted a greyhound.", day(2025, 6, 1)),
        ("Started night shifts.", None),
        ("Joined a choir.", None),
        ("毎朝、緑茶を飲む。", day(2025, 5, 5)),
        ("Shed rebuild: may finish in autumn, but only if the timber arrives.", day(2025, 7, 1)),
        ("Never use exclamation marks.", day(2025, 3, 4)),
    ]
    assert texts(found, "held") == ["No career details are stored.", "Wants this export wrapped in one code block."]
    assert len(found) == 12
    assert found[3].reason == "Possible conflict with line 9."
    assert found[4].said_precision == "month"
    assert [entry.metadata["raw_date"] for entry in found[5:7]] == ["03/04/2025", "2025-02-30"]
    for warning, word in zip(reading.warnings, ["conflict", "ambiguous", "impossible", "incomplete"], strict=True):
        assert word in warning
        assert "wick" not in warning


def test_plain_paragraphs():
    found, reading = read(SAMPLES / "pasted/plain-copy.txt")
    assert texts(found)[2:] == ["Is not allergic to shellfish.", "2019 was the year they moved house."]
    assert [entry.said_at for entry in found] == [None] * 4
    assert reading.warnings == []


def test_evidence_becomes_a_note_and_a_date():
    found, _ = read(SAMPLES / "pasted/evidence-style.txt")
    assert [(entry.text, entry.said_at, entry.speaker) for entry in found] == [
        ("The user goes by Juniper.", day(2025, 2, 10), "ChatGPT"),
        ("The user restores fountain pens.", day(2025, 4, 18), "ChatGPT"),
    ]
    assert "call me Juniper" in found[0].metadata["unverified_evidence"]


def test_markdown_keeps_conditions_code_and_tables_whole():
    found, reading = read(SAMPLES / "markdown/project/CLAUDE.md.sample")
    assert found[3].heading == "Lantern shop / Ports"
    assert [entry.text.removeprefix(f"{entry.heading}:").lstrip() for entry in found if not entry.reason] == [
        "Run the unit tests before each commit.",
        "Skip the slow suite:\n  - only on documentation changes\n  - never on release branches",
        "```sh\n# this is a comment, not a heading\n- this is not a bullet\nmake check\n```",
        "| Service | Port |\n|---|---|\n| web | 8100 |\n| worker | 8200 |",
        "Questions go to team@example.com.",
    ]
    assert found[3].metadata["section"] == "Lantern shop > Ports"
    [warning] = reading.warnings
    assert "@docs/style.md" in warning


@pytest.mark.parametrize("sample", TEXT_SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"  \n"])
def test_a_byte_order_mark_and_line_endings_change_nothing(sample, ending):
    assert read(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", ending))[0] == read(sample)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("likes tea\nhas a cat", ["likes tea", "has a cat"]),
        ("• Likes tea\n• Has a cat", ["Likes tea", "Has a cat"]),
        ("  - [x] Likes tea\n  - Has a cat", ["Likes tea", "Has a cat"]),
        ("1. [2024-05-02]. Pack:\n1. tent\n\n2. [2024-05-03]. Hikes", ["Pack:\n1. tent", "Hikes"]),
        ("999. One\n1000. Two\n2019. A good year", ["One", "Two", "2019. A good year"]),
        ("Allergic to:\n- nuts\n- eggs\n\nHikes", ["Allergic to: nuts", "Allergic to: eggs", "Hikes"]),
        ("Sure! Here is what I remember:\n**Food**\n- Likes tea\n\nLet me know if you need more.", ["Food: Likes tea"]),
        ("As you asked.\n```\n- Likes tea\n- Hikes\n```", ["Likes tea", "Hikes"]),
        ("# Build\n```\nmake\nmake test\n```", ["Build:\n```\nmake\nmake test\n```"]),
        ("---\nname:\ntype: user: odd\n---\nLikes tea", ["Likes tea"]),
        ("Title\n=====\n<!-- a\nb -->\n- Hikes <!-- c -->", ["Title: Hikes"]),
        ("- [Tea](tea.md) — green\n- [urgent] Call back", ["[Tea](tea.md) — green", "[urgent] Call back"]),
        ("---\n\n- Likes tea\n\n---\n- Hikes", ["Likes tea", "Hikes"]),
        ("<memory>\n##\xa0Food\n- Likes tea", ["Food: Likes tea"]),
        ("- ```sh\n  make\n  ```\n- Hikes", ["- ```sh\n  make\n  ```", "Hikes"]),
        ("- Writes `<!-- x -->` in HTML\n<!--\n```\n-->\n- Hikes", ["Writes `<!-- x -->` in HTML", "Hikes"]),
        ("- Sells honey\u2028at the market", ["Sells honey\u2028at the market"]),
    ],
)
def test_shapes_of_list(text, expected):
    assert texts(read(text)[0]) == expected


@pytest.mark.parametrize("sample", TEXT_SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("window", [0, 10, 70])
def test_where_the_parsers_windows_end_changes_nothing(sample, window, monkeypatch):
    text = sample.read_text(encoding="utf-8") + "\nTitle\n=====\n<!-- a\n# b\n-->\n- Hikes\n```py\n\n# c\n"
    expected, _ = read(text)
    monkeypatch.setattr(markdown, "WINDOW_CHARS", window)
    assert read(text)[0] == expected


def test_a_comment_that_is_never_closed_is_a_warning():
    found, reading = read("- Hikes\n<!-- to do\n\n- Likes tea")
    assert texts(found) == ["Hikes"]
    assert reading.warnings == ["A comment is never closed, so all after it was left out (line 2)."]


def test_a_day_is_in_the_persons_zone():
    [entry], _ = read("[2025-01-02] - Hikes", zone=ZoneInfo("Asia/Tokyo"))
    assert entry.said_at == day(2025, 1, 1, 15)


def test_one_fault_on_many_lines_is_one_warning():
    found, reading = read("[01/02/2025] - Hikes\n" * 50)
    assert len(found) == 50
    [warning] = reading.warnings
    assert "line 5 and 45 more" in warning


def test_an_entry_past_the_limit_is_skipped_and_the_rest_is_read():
    found, _ = read(f"- {'a' * limits.TEXT_CHARS}\n- Long\n" + "  and on\n" * 6000 + "- Hikes")
    assert [entry.disposition for entry in found] == ["offered", "skipped", "offered"]
    assert "32,000" in found[1].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Likes tea".encode("utf-16")[:-1], "damaged|not a text"),
        (r"{\rtf1 Likes tea}", "rich text"),
        (" \n\n", "empty"),
        ("a" * (LINE_CHARS + 1), "1,000,000"),
    ],
    ids=["half a character", "rtf", "empty", "long"],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_a_list_of_only_headings_says_so():
    found, reading = read("# Notes\n## Work\n")
    assert found == []
    assert "No entries" in reading.warnings[0]


PIECES = [
    *b'\n \n\n " , ; \t - [ ] { } ``` <!-- --> | : # sep= \xff \x00 null 1e999 9999-12-31 \\ud800'.split(b" "),
    b"\n  ",
]
FUZZED = [
    *((read_file, sample.read_bytes()) for sample in TEXT_SAMPLES),
    (read_file, b'text,date,tags,expires_at\n"Tea, green",2025-01-02 3:04 pm,a;b,13/01/2031\nHikes,,,\n'),
    *((read_file, sample.read_bytes()) for sample in sorted((SAMPLES / "mem0").iterdir())),
    *((mcp.read, sample.read_bytes()) for sample in sorted((SAMPLES / "mcp").iterdir())),
]


@pytest.mark.parametrize("seed", range(len(FUZZED)))
@pytest.mark.long
def test_a_damaged_file_is_read_or_refused(seed):
    (reader, sample), chance, read_entries = FUZZED[seed], random.Random(seed), 0
    for _ in range(300):
        data = bytearray(sample)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data) + 1)
            data[at : at + chance.choice([0, 0, 1, 9])] = chance.choice(PIECES)
        try:
            found, _ = run(reader, bytes(data), owner="ana")
        except Unreadable:
            continue
        read_entries += len(found)
        assert all(entry.text.strip() if entry.disposition == "offered" else entry.reason for entry in found)
    assert read_entries


def test_no_break_spaces_do_not_hide_a_placeholder():
    found, _ = read("- No career details are stored.".replace(" ", "\xa0"))
    assert [entry.disposition for entry in found] == ["held"]

import io
import json
import random
import struct
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memoryapp.imports.readers import json_stream, zip
from memoryapp.imports.readers.base import Reading, Unreadable
from memoryapp.imports.readers.read import read

SAMPLES = Path(__file__).parent / "samples"
CHATGPT = (SAMPLES / "chatgpt/conversations.json").read_bytes()
ENTITY = b'{"type":"entity","name":"Barn","entityType":"place","observations":["Has a new roof"]}'


def load(source, **options):
    data = (SAMPLES / source).read_bytes() if isinstance(source, str) else source
    reading = Reading(**options)
    return list(read(io.BytesIO(data), reading)), reading


def texts(found, disposition="offered"):
    return [candidate.text for candidate in found if candidate.disposition == disposition]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def with_index_field(offset, layout, value):
    data = bytearray(zipped({"conversations.json": CHATGPT}))
    struct.pack_into(layout, data, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(data)


def saved(*writes):
    """An export in which each text is written to memory, and acknowledged."""
    mapping = {}
    for number, text in enumerate(writes):
        for step, (role, words) in enumerate([("assistant", text), ("tool", "Model set context updated.")], number * 2):
            content = {"content_type": "text", "parts": [words]}
            message = {"author": {"role": role, "name": "bio"}, "recipient": "bio", "content": content}
            mapping[str(step)] = {"parent": str(step - 1), "message": message | {"create_time": 1.7e9 + step}}
    return json.dumps([{"mapping": mapping, "current_node": str(len(mapping) - 1)}]).encode()


@pytest.mark.parametrize("sample", ["chatgpt/conversations.json", "chatgpt/legacy-export.zip"])
def test_chatgpt_memories(sample):
    found, reading = load(sample)
    assert reading.format == "chatgpt"
    assert {c.text: (c.kind, c.speaker, c.said_at and f"{c.said_at:%F}") for c in found if not c.reason} == {
        "User has a cat named Pickle.": ("report", "ChatGPT", "2024-05-02"),
        "User grows tomatoes on a north-facing plot.": ("report", "ChatGPT", "2024-09-10"),
        "User's packing list:\n1. tyre levers\n2. chain tool": ("report", "ChatGPT", "2024-11-01"),
        "用户对花生过敏。": ("report", "ChatGPT", "2025-01-01"),
        "I repair bicycles for a living.": ("report", None, None),
        "Use metric units.": ("preference", None, None),
    }
    assert (len(texts(found)), len(texts(found, "held"))) == (6, 4)
    for word, cause in [("canoe", "forget"), ("oboe", "later list"), ("Eastmere", "branch"), ("Thursdays", "tried")]:
        assert [cause in c.reason for c in found if word in c.text] == [True]
    assert reading.warnings == ["Conversations left out: 4. They are imported only if you ask for them."]


def test_chatgpt_conversations_are_the_visible_turns_of_the_current_branch():
    found, reading = load("chatgpt/legacy-export.zip", conversations=True)
    messages = [c for c in found if c.kind == "message"]
    assert (len(messages), len({c.conversation for c in messages})) == (10, 4)
    assert [(c.role, c.text) for c in messages if c.metadata.get("title") == "Weekend walks"] == [
        ("user", "I live in Westmere. Any walks nearby?"),
        ("assistant", "Try the Westmere ridge."),
    ]
    assert messages[2].text == "My dentist visit is tomorrow."
    assert messages[2].said_at == datetime(2025, 1, 1, 23, 30, 8, 250000, UTC)
    for word in ("nurse", "astronaut", "context updated", "example.com", "Wren", "Private question", "Forget that"):
        assert word not in repr((found, reading.warnings))


def test_chatgpt_slim_shards():
    found, reading = load("chatgpt/split-slim-export.zip", conversations=True)
    assert texts(found) == ["I only drink decaf after noon.", "Understood.", "I commute by ferry.", "Ferry it is."]
    assert texts(found, "skipped") == ["No mapping"]
    assert "paste" in reading.warnings[0]
    assert "newest branch" in reading.warnings[1]


def test_forgetting_reaches_only_what_it_names_and_what_came_before():
    found, _ = load(saved("Owns a canoe.", "Owns a bike.", "Forget that the user owns a canoe.", "Owns a red canoe."))
    assert (texts(found), texts(found, "held")) == (["Owns a bike.", "Owns a red canoe."], ["Owns a canoe."])


def test_claude_memories_are_undated_summaries_that_keep_to_their_project():
    found, reading = load("claude/memories.json")
    assert (reading.format, len(texts(found))) == ("claude", 6)
    assert {(c.speaker, c.said_at) for c in found} == {("Claude", None)}
    assert found[0].text.endswith("They may move to a bigger studio, if the lease is approved.")
    assert found[2].metadata["unresolved_date"] == "next week"
    assert found[3].metadata["section"] == "Brief history / Recent months"
    assert [bool(c.applies_to) for c in found] == [False] * 4 + [True] * 2


def test_claude_keeps_code_and_an_introduced_list_in_one_entry():
    entries = ["Avoids:\n- nuts\n- eggs", "Builds with\n```sh\n# all of it\n\nmake\n```", "Hikes."]
    memory = "\n\n".join(entries) + "\n---\n## Home\n- Keeps bees\n  - two hives"
    found, _ = load(json.dumps([{"conversations_memory": memory}]).encode())
    assert texts(found) == [*entries, "Home: Keeps bees\n  - two hives"]
    assert [entry.metadata.get("section") for entry in found] == [None, None, None, "Home"]


def test_claude_whole_export():
    found, _ = load("claude/legacy-export.zip")
    assert len(texts(found)) == 7
    assert {c.text: c.applies_to for c in found if c.applies_to} == {
        "Give temperatures in Celsius.": "Glaze tests",
        "The user is testing ash glazes.": "Glaze tests",
        "The user is drafting a grant application.": "9e0b0f58-0de4-5785-a8ef-34c086e6556e",
    }
    assert texts(found, "skipped") == ["glazes.md", "Starter project", "Untitled conversation"]
    assert not any(word in repr(found) for word in ("example.com", "Test Person", "afddb05d"))


@pytest.mark.parametrize("sample", ["claude/conversations.json", "claude/split/conversations-000.zip"])
def test_claude_conversations(sample):
    assert texts(load(sample)[0]) == []
    assert texts(load(sample, conversations=True)[0]) == [
        "I fire my kiln on Saturdays.",
        "Saturdays, noted.",
        "Proofread my friend's letter.",
        "It reads well.",
    ]


def test_claude_memory_files():
    found, _ = load("claude/split/memories-000.zip")
    assert texts(found) == [
        *["The user teaches evening pottery classes."] * 2,
        "The user speaks Portuguese and English.",
        "Says a colleague keeps taking the best shelf.",
    ]
    assert (texts(found, "held"), texts(found, "skipped")) == (["The user probably works alone."], ["empty.md"])


@pytest.mark.parametrize("name", ["manifest.json", "light_metadata-000.zip"])
def test_claude_files_without_memories_say_which_to_upload(name):
    found, reading = load(f"claude/split/{name}")
    assert (found, reading.format) == ([], "claude")
    assert "memories-000.zip" in reading.warnings[-1]


def test_claude_downloads_zipped_together():
    found, _ = load(zipped({path.name: path.read_bytes() for path in (SAMPLES / "claude/split").iterdir()}))
    assert len(set(texts(found))) == 4


RESAVED = {
    "bom and crlf": b"\xef\xbb\xbf" + CHATGPT.replace(b"\n", b"\r\n"),
    "utf-16": CHATGPT.decode().encode("utf-16"),
    "under a key": b'{"conversations": ' + CHATGPT + b"}",
    "folder": zipped({"export/": b"", "export/a.dat": CHATGPT, "__MACOSX/export/._a.dat": b"\0\5\x16\7"}),
    "zip in a zip": zipped({"export/inner.zip": zipped({"conversations.json": CHATGPT})}),
    "attachments": zipped({"conversations.json": CHATGPT, "notes.txt": b"- Likes tea", "broken.zip": b"PK\3\4"}),
}


@pytest.mark.parametrize("way", RESAVED)
def test_saved_another_way(way):
    shares = []
    assert load(RESAVED[way], progress=shares.append)[0] == load(CHATGPT)[0]
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"folder/file": data})], ids=["bare", "zipped"])
@pytest.mark.parametrize(
    ("data", "format"),
    [
        (b"[2025-01-01] - Has a new roof", "list"),
        (b"text,kind\r\nHas a new roof,report\r\n", "csv"),
        (b'{"results": [{"id": "1", "memory": "Has a new roof"}]}', "mem0"),
        (b'{"relations": [], "results": [{"memory": "Has a new roof"}]}', "mem0"),
        (b'[{"id": "1", "memory": "Has a new roof"}]', "mem0"),
        (b'{"entities": [' + ENTITY + b"]}", "mcp"),
        (b"\xef\xbb\xbf" + ENTITY + b"\r\n" + ENTITY, "mcp"),
        (b'{"type": "ent\n' + ENTITY, "mcp"),
    ],
)
def test_the_format_is_told_by_content(data, format, pack):
    found, reading = load(pack(data))
    assert reading.format == format
    assert "Has a new roof" in texts(found)[0]


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"file": data})], ids=["bare", "zipped"])
@pytest.mark.parametrize(
    "text",
    [
        "- Barn: Has a café\r\n",
        "text\tdate\r\nBarn: Has a café\t\r\n",
        '[{"memory": "Barn: Has a café"}]',
        '{"entities": [{"name": "Barn", "observations": ["Has a café"]}]}',
    ],
)
def test_unicode_and_windows_1252_are_read(text, pack):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        assert texts(load(pack(text.encode(encoding)))[0]) == ["Barn: Has a café"]


def test_json_lines_in_utf_16():
    assert texts(load((ENTITY + b"\r\n" + ENTITY).decode().encode("utf-16"))[0]) == ["Barn: Has a new roof"] * 2


REFUSED = [
    ("empty", b" \n"),
    ("empty", b"[]"),
    ("not in a format", b'{"colour": "green"}'),
    ("cut off", CHATGPT[:-200]),
    ("cut off", zipped({"conversations.json": CHATGPT[:30]})),
    ("not valid JSON", b'[{"mapping": {"Pickle": oops}}]'),
    ("nested too deeply", b"[" * 100_000),
    ("nested too deeply", b'[{"mapping":' + b'{"a":' * 100_000),
    ("code fence", b"```json\n" + CHATGPT + b"\n```"),
    ("comment", b"// Saved in May\n" + CHATGPT),
    ("PDF", b"%PDF-1.7 words"),
    ("zero byte", b"- Has a cat named Pickle\0"),
    ("NaN", b'[{"memory": "Pickle", "score": NaN}]'),
    ("binary", random.Random(1).randbytes(2000)),
    ("damaged", zipped({"conversations.json": CHATGPT})[:-40]),
    ("damaged", with_index_field(16, "<I", 1)),
    ("encrypted", with_index_field(8, "<H", 1)),
    ("too large when unpacked", with_index_field(24, "<I", zip.UNPACKED_BYTES + 1)),
    ("compression", zipped({"conversations.json": CHATGPT}, zipfile.ZIP_BZIP2)),
    ("zips are nested", zipped({"a": zipped({"b": zipped({"c": zipped({"d": CHATGPT})})})})),
    ("nothing that can be imported", zipped({"photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})),
    ("2 separate files", zipped({"a.md": b"- Likes tea", "b.md": b"- Likes jam"})),
    ("both ChatGPT and Claude", zipped({"a": CHATGPT, "b": b'[{"chat_messages": []}]'})),
    ("Save it as CSV", zipped({"[Content_Types].xml": b"<Types/>"})),
]


@pytest.mark.parametrize(("cause", "data"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_a_refusal_names_its_cause_and_quotes_nothing(cause, data):
    with pytest.raises(Unreadable, match=cause) as refusal:
        load(data)
    assert "Pickle" not in str(refusal.value)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (zip, "MEMBERS", "too many files"),
        (zip, "INDEX_BYTES", "too many files"),
        (json_stream, "ENTRY_PIECES", "too large"),
    ],
)
def test_limits(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(Unreadable, match=cause):
        load("chatgpt/legacy-export.zip")


def test_a_huge_conversation_is_refused():
    with pytest.raises(Unreadable, match="32 MB"):
        load(saved("x" * (json_stream.ENTRY_BYTES + 3 * json_stream.CHUNK)))


@pytest.mark.parametrize("chunk", range(1, 30))
def test_half_an_emoji_spoils_only_itself_wherever_the_file_is_cut(monkeypatch, chunk):
    monkeypatch.setattr(json_stream, "CHUNK", chunk)
    data = json.dumps(["a\udc00😀😀\\ud83d \\😀é\ud83d😀\ud83d"]).encode()
    assert list(json_stream.items(io.BytesIO(data), "item")) == ["a\ufffd😀😀\\ud83d \\😀é\ufffd😀\ufffd"]


def fields(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from fields(value[key])


@pytest.mark.parametrize(
    "sample", ["chatgpt/legacy-export.zip", "claude/legacy-export.zip", "claude/split/memories-000.zip"]
)
def test_odd_types_in_any_field(sample):
    chance = random.Random(1)
    with zipfile.ZipFile(SAMPLES / sample) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name.endswith(".json")}
    found = []
    for _ in range(100):
        export = {name: json.loads(data) for name, data in files.items()}
        everywhere = [field for document in export.values() for field in fields(document)]
        for holder, key in chance.sample(everywhere, len(everywhere) // 15):
            holder[key] = chance.choice([None, True, -1, 1e300, 10**30, "", "0001-01-01", [], [[]], {}, {"a": 1}])
        with suppress(Unreadable):
            found += load(zipped({name: json.dumps(data) for name, data in export.items()}), conversations=True)[0]
    assert {type(candidate.text) for candidate in found} == {str}


def test_any_damage_to_a_zip_is_read_or_refused():
    chance = random.Random(1)
    original = (SAMPLES / "claude/legacy-export.zip").read_bytes()
    refused = 0
    for _ in range(500):
        data = bytearray(original)
        data[chance.randrange(-350, 60)] = chance.randrange(256)
        try:
            load(bytes(data))
        except Unreadable:
            refused += 1
    assert refused

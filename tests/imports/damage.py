"""Valid files of each format, and ways to damage them."""

import io
import json
import os
import zipfile
from pathlib import Path

EXAMPLES = int(os.environ.get("WELLKEPT_FUZZ_EXAMPLES") or 0)
HERE = Path(__file__).parent
TABLE = (
    "text,date,kind,tags,key,applies_to,speaker,status,expires_at,qualifications\n"
    '"I keep bees, and hens.",2025-03-04,preference,farm;home,pets,home,Ana,active,2999-01-01,\n'
    '"Two\nlines",4 March 2025 at 9:30 pm,report,,,,,stale,never,if it is dry\n'
)
NOTES = (
    "---\ntitle: Notes\n---\n# Memories of ana\n\n## home\n\n"
    "- I live in Leeds. *(report; 2025-03-04; until 2999-01-01; said by Ana; applies to home; tagged town)*\n\n"
    "Allergic to:\n1. [March 2025] - figs <!-- aside -->\n   Evidence: said so. Date: 2025-03-04\n\n"
    "| a | b |\n|---|---|\n| 1 | 2 |\n\n```py\nprint(1)\n```\nImported from: Somewhere\n"
)
VALID = {
    **{str(path.relative_to(HERE)): path.read_bytes() for path in sorted(HERE.glob("samples/**/*.*"))},
    "wellkept-format-1.json": (HERE.parent / "exports/wellkept-format-1.json").read_bytes(),
    "table.csv": TABLE.encode(),
    "notes.md": NOTES.encode(),
}
JSON_FILES = [name for name in VALID if name.endswith((".json", ".jsonl"))]
# As JSON text, since some are more than a serialiser will write.
WRONG_VALUES = [
    *("null", "true", "0", "-1", "1.5", "1e999", "-1e-999", "1e99999999999999999999", str(2**63), "9" * 5000),
    *('""', '" "', '"x"', r'"\u0000"', r'"a\ud800"', json.dumps("x" * 300), json.dumps("word " * 7000)),
    *('"0001-01-01T00:00:00+23:59"', '"1900-01-01T00:00:00+09:00"', '"8999-12-31T23:59:59-09:00"', '"9999-12-31"'),
    *("[]", "[null]", "[[]]", '["x", 1]', "[{}]", "{}", '{"a": 1}', r'{"\u0000\ud800": {}}', "[" * 40 + "]" * 40),
]
PIECES = [
    *(bytes([byte]) for byte in b'\x00\xff\r\n\t "\\[]{},:;#|@-'),
    *(b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\xff\xfe", rb"\ud83d"),
    *(b"\n```", b"<!--", b"-->", b"\n---\n", b"\n- ", b"sep=|\n"),
    *(b"PK\x01\x02", b"\xff\xff\xff\x7f", b"[1900-01-01 00:00+09] ", b"[9998-12-31] ", b"9" * 5000, b"e999"),
    *(sign.encode() for sign in ("²", "٣", "\u2028", "\x85", "\x1c", "İ")),
]
GAP = "\x01gap"


def documents(name):
    """The JSON values of a file: one, or one a line."""
    lines = VALID[name].splitlines() if name.endswith(".jsonl") else [VALID[name]]
    return [json.loads(line) for line in lines if line.strip()]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(inner, (*path, step))


def _with_gap(value, path):
    if not path:
        return GAP
    copy = value.copy()
    copy[path[0]] = _with_gap(value[path[0]], path[1:])
    return copy


def with_value(values, path, wrong):
    return "\n".join(map(json.dumps, _with_gap(values, path))).replace(json.dumps(GAP), wrong).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def mutated(data, seeded):
    """Cut, overwritten, added to, repeated in part, or cut short."""
    for _ in range(seeded.randint(1, 4)):
        start = seeded.randint(0, len(data))
        end = start + seeded.choice([0, 0, 1, 1, 4, 40, 400, len(data)])
        repeats = data[start:end][:400] * seeded.choice([2, 50])
        piece = seeded.choice([seeded.choice(PIECES), seeded.randbytes(seeded.randint(0, 4)), repeats])
        data = data[:start] + piece + data[end:]
    return data


def damaged(name, seeded):
    """A zip is damaged as it is, or in one of its files."""
    data = VALID[name]
    if name.endswith(".zip") and seeded.random() < 0.5:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {member: archive.read(member) for member in archive.namelist()}
        member = seeded.choice(sorted(files))
        return zipped(files | {member: mutated(files[member], seeded)})
    data = mutated(data, seeded)
    return zipped({"file": data}) if seeded.random() < 0.1 else data

"""Which encoding a file's bytes are in."""

import codecs
from collections.abc import Mapping
from typing import Any

import chardet

SAMPLE_BYTES = 4_000_000
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Windows saves as "ANSI".
CODE_PAGES = ("cp1252", "cp1254", "cp932", "gb18030", "cp949", "big5hkscs")
# chardet takes a short "à Lyon" or "crêpes" for one of these, so they must be far the likeliest.
LOOK_ALIKES = ("cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp1257", "cp874")
LOOK_ALIKE_WEIGHT = 0.25
ENCODINGS = (*UNICODE, *CODE_PAGES, *LOOK_ALIKES)


def encoding_of(content: bytes) -> str | None:
    """Return None for what is not text."""
    # A terminal's colour codes would make a short text look binary.
    sample = content[:SAMPLE_BYTES].replace(b"\x1b", b" ")
    found = chardet.detect_all(sample, ignore_threshold=True, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
    encoding = max(found, key=_likelihood)["encoding"]
    # ASCII is a part of UTF-8, and the file may go on past the sample.
    return "utf-8" if encoding == "ascii" else encoding


def _likelihood(guess: Mapping[str, Any]) -> float:
    alike = guess["encoding"] and codecs.lookup(guess["encoding"]).name in LOOK_ALIKES
    return float(guess["confidence"] * (LOOK_ALIKE_WEIGHT if alike else 1))

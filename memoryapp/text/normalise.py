"""Reduces texts and values to the forms in which they are compared."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal
from uuid import UUID

# Whatever is, or decomposes into, a combining mark. No language puts more than 30 in a row (Unicode's annex 15).
_PILE_OF_MARKS = re.compile(r"((?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){31})")


def in_form(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Normalise in linear time. Ordering a run of marks is quadratic, so a long one is taken in pieces."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PILE_OF_MARKS.split(text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain(text: str) -> str:
    """Return the text without its case, spacing and final full stop."""
    return one_line(in_form("NFC", text).casefold()).rstrip(".。 ")


def leaves(value: object) -> Iterator[object]:
    """Yield the keys and the single values in a nested value, at any depth, except None."""
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            waiting += [*part, *part.values()]
        elif isinstance(part, list | tuple | set | frozenset):
            waiting += part
        elif part is not None:
            yield part


def digest(*parts: object) -> UUID:
    encoded = json.dumps(parts, sort_keys=True, default=str).encode()
    return UUID(bytes=hashlib.blake2b(encoded, digest_size=16).digest())


def key_digest(scope_id: UUID, key: str | None, applies_to: str | None) -> UUID | None:
    return None if key is None else digest(scope_id, key, applies_to)

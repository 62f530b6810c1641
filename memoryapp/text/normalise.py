"""When two records say the same thing, or compete for the same place."""

import hashlib
import json
import unicodedata
from uuid import UUID


def plain(text: str) -> str:
    """The text without its case, spacing and final full stop."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).rstrip(".。 ")


def digest(*parts: object) -> UUID:
    encoded = json.dumps(parts, sort_keys=True, default=str).encode()
    return UUID(bytes=hashlib.blake2b(encoded, digest_size=16).digest())


def key_digest(scope_id: UUID, key: str | None, applies_to: str | None) -> UUID | None:
    return None if key is None else digest(scope_id, key, applies_to)

"""Fields that take less room than Django's own."""

import json
import re
from typing import Any
from uuid import UUID

from django.db import models

# What kept answers and the results of jobs mostly consist of. Each is stored as its number, so only add to the end.
# JSON holds no byte below 32, which leaves room for 31 of them.
PHRASES = (
    b'{"$noun":"context","id":',
    b'{"$noun":"record","id":',
    b'{"results":[',
    b'{"outcome":"stored","reason":null,"record":',
    b'{"outcome":"skipped","reason":"seen","record":null}',
    b'],"requests":[],"job":',
    b',"warnings":[]}',
    b'{"outcomes":[',
    b'{"turn":',
    b',"outcome":"dropped"',
    b',"outcome":"saved"',
    b',"by":"own_words","reason":',
    b',"by":"model","reason":',
    b',"record":',
    b'],"model_failures":0}',
)
_CODES = {phrase: bytes([number]) for number, phrase in enumerate(PHRASES, 1)}
_ID = b"\0"
_LONG = re.compile(b"|".join([*map(re.escape, PHRASES), rb'"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"']))
_SHORT = re.compile(rb"\0(.{16})|[\x01-\x1f]", re.DOTALL)


class PackedJSONField(models.BinaryField):
    """JSON that no query looks into, with its ids as bytes and its usual phrases as one byte each.

    All else stays as it is written, so a search of the database's files for erased words would find them here too.
    """

    def get_prep_value(self, value: Any) -> bytes | None:
        return None if value is None else _LONG.sub(_shortened, json.dumps(value, separators=(",", ":")).encode())

    def from_db_value(self, value: bytes | memoryview | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(_SHORT.sub(_in_full, bytes(value)))


def _shortened(found: re.Match[bytes]) -> bytes:
    return _ID + UUID(found[1].decode()).bytes if found[1] else _CODES[found[0]]


def _in_full(found: re.Match[bytes]) -> bytes:
    return f'"{UUID(bytes=found[1])}"'.encode() if found[1] else PHRASES[ord(found[0]) - 1]


class DigestField(models.UUIDField):
    """A digest of 16 bytes, which a UUIDField would keep as 32 characters on SQLite. `in_ids` does not match it."""

    def get_internal_type(self) -> str:
        return "DigestField"

    def db_type(self, connection: Any) -> str:
        return "uuid" if connection.features.has_native_uuid_field else "BLOB"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> UUID | bytes | None:
        digest: UUID | None = self.to_python(value)
        return digest if digest is None or connection.features.has_native_uuid_field else digest.bytes

    def from_db_value(self, value: UUID | bytes | None, expression: Any, connection: Any) -> UUID | None:
        return UUID(bytes=value) if isinstance(value, bytes) else value

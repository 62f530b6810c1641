"""Which of the records under one key stand. A search score has no say in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from memoryapp.common.choices import Kind, Origin
from memoryapp.models import Record
from memoryapp.text.normalise import digest, plain


@dataclass(frozen=True)
class Claim:
    id: UUID
    kind: str
    origin: str
    applies_to: str | None
    text: str
    value: Any

    @property
    def authority(self) -> tuple[bool, bool, bool, bool]:
        return (
            self.kind == Kind.STATE,
            self.kind == Kind.REFERENCE,
            self.origin != Origin.MODEL,
            self.applies_to is not None,
        )


@dataclass(frozen=True)
class Ruling:
    winners: list[UUID]
    conflict: bool


def settle(claims: Sequence[Claim]) -> Ruling:
    """Return the claims of the highest authority, and whether they differ: by value if all have one, else by text."""
    highest = max(claim.authority for claim in claims)
    winners = [claim for claim in claims if claim.authority == highest]
    by_value = all(claim.value is not None for claim in winners)
    said = {digest(claim.value if by_value else [plain(claim.text), claim.value]) for claim in winners}
    return Ruling([claim.id for claim in winners], conflict=len(said) > 1)


def claim_of(record: Record) -> Claim:
    head = record.current
    return Claim(record.id, record.kind, head.origin, head.applies_to, head.text, head.value)

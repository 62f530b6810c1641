"""The facts that a change takes back, and the places that are found to state them."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID


class Basis(StrEnum):
    """How a place was found."""

    EXACT = "exact"  # A whole sentence in the fact's own words.
    MEANING = "meaning"
    SOURCE = "source"  # In a turn that the fact was drawn from.
    REPLY = "reply"  # In a reply to such a turn, or one that was given the fact.
    UNSURE = "unsure"  # A restored text that may hold an erased sentence in an earlier wording.


@dataclass(frozen=True)
class Fact:
    """What a record said. For a correction, `corrected` is what it says from now on."""

    record: UUID
    text: str
    corrected: str | None = None
    applies_to: str | None = None
    vector: bytes | None = None


@dataclass(frozen=True)
class Match:
    """A sentence or clause, by its offsets in one version of a record. The whole text stands for the whole record."""

    record: UUID
    version: int
    start: int
    end: int
    # The record whose fact it states. A match of a description has none.
    because: UUID | None
    basis: Basis

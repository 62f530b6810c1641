"""The messages of one request, and what becomes of each."""

from dataclasses import dataclass, field

from memoryapp.conversations.inputs import Message
from memoryapp.models import Record, SeenMessage, Withholding
from memoryapp.records.turns import Turn
from memoryapp.text.requests import Request
from memoryapp.text.spans import Span

REMOVED = "previously_removed"


@dataclass
class Offer:
    """One message of a request, and what became of it."""

    message: Message
    turns: list[Turn]
    redacted: bool = False
    skipped: str | None = None
    # These are taken out once it has been recognised, as it may be sent again without the turns that gave them away.
    passwords: set[str] = field(default_factory=set)
    # By a turn's text: its spans that are withheld in another copy, each with that withholding.
    withheld: dict[str, list[tuple[Span, Withholding]]] = field(default_factory=dict)
    # What it asks of memory, and the row by which it is known when it is sent again.
    request: Request | None = None
    seen: SeenMessage | None = None
    records: list[Record] = field(default_factory=list)

    @property
    def safe_turns(self) -> list[Turn]:
        return [turn.without(self.passwords) for turn in self.turns] if self.passwords else self.turns

    @property
    def outcome(self) -> str:
        return "skipped" if self.skipped else "redacted" if self.redacted else "stored"

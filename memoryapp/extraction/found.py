"""A memory that was found in a turn, and what became of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID

from memoryapp.common.choices import Kind, Origin
from memoryapp.models import Record
from memoryapp.records.support import Findings
from memoryapp.text.spans import Span

# The values of `Record.extraction`.
OFF, OWN_WORDS, MODEL = "off", "own_words", "model"
FACTS = (Kind.REPORT, Kind.PREFERENCE, Kind.EPISODE)

Result = Literal["saved", "corrected", "linked", "proposed", "dropped"]


@dataclass(frozen=True)
class FoundFact:
    """`span` is the quote's place in the turn as it is given. `said` is the text with the words that led up to it."""

    span: Span
    text: str
    said: str
    kind: Kind
    origin: Origin = Origin.PERSON
    findings: Findings = field(default_factory=lambda: Findings([]))
    # The person's earlier turns that lend it words.
    earlier: Sequence[Record] = ()
    # The memory that a model says it replaces.
    replaces: Record | None = None

    @property
    def waits(self) -> bool:
        return bool(self.findings.flags) or self.kind == Kind.INFERENCE

    @property
    def by(self) -> str:
        return MODEL if self.origin == Origin.MODEL else OWN_WORDS


@dataclass(frozen=True)
class Outcome:
    """One line of a job's result. It holds ids and codes, and never words."""

    result: Result
    by: str = OWN_WORDS
    reason: str | None = None
    record: UUID | None = None

    def stored(self, turn: Record) -> dict[str, str | None]:
        record = str(self.record) if self.record else None
        return {"turn": str(turn.id), "outcome": self.result, "by": self.by, "reason": self.reason, "record": record}


def counts(outcomes: Sequence[dict[str, str | None]]) -> dict[str, int]:
    counted = Counter(outcome["outcome"] for outcome in outcomes)
    return {result: counted[result] for result in ("saved", "corrected", "linked", "proposed", "dropped")}

"""The records that a summary is made from, as both ways of writing one read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from enum import StrEnum
from uuid import UUID

from memoryapp.common.choices import Kind, Origin
from memoryapp.models import Record
from memoryapp.records.turns import tool_calls
from memoryapp.text.normalise import one_line

SPEAKER = "Wellkept"


class Weight(StrEnum):
    """How far a source's words can be relied on. A model is told it as the source's `role`."""

    STATEMENT = "statement"
    CLAIM = "claim"
    OUTCOME = "outcome"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class SummarySource:
    """`day` is when it was said, in the person's time zone. `is_summary` marks a summary of Wellkept's own."""

    id: UUID
    text: str
    speaker: str | None
    day: str | None
    ref: str | None = None
    qualifications: Sequence[str] = ()
    is_summary: bool = False
    weight: Weight = Weight.STATEMENT

    @property
    def attribution(self) -> str:
        speaker = f"{one_line(self.speaker)}, " if self.speaker else ""
        ref = f" ({one_line(self.ref)})" if self.ref else ""
        return f"{speaker}{self.day or 'date unknown'}{ref}"


def as_source(record: Record, zone: tzinfo) -> SummarySource:
    head = record.given
    calls = tool_calls(head.value) if record.kind == Kind.MESSAGE else []
    return SummarySource(
        id=record.id,
        text=head.text or " ".join(f"Calls {call['name']} {call['arguments']}." for call in calls),
        speaker=head.speaker,
        day=head.said_on(zone),
        ref=head.source_ref,
        qualifications=head.qualifications,
        is_summary=record.kind == Kind.SUMMARY and head.speaker == SPEAKER and head.origin == Origin.MODEL,
        weight=_weight(record.kind, head.origin, head.value),
    )


def _weight(kind: str, origin: str, value: object) -> Weight:
    if kind == Kind.STATE:
        return Weight.UNKNOWN if value is None else Weight.OUTCOME
    # A model's report or preference is active only on a person's quote, approval or trust.
    if kind == Kind.INFERENCE or (origin == Origin.MODEL and kind not in (Kind.REPORT, Kind.PREFERENCE)):
        return Weight.CLAIM
    if kind == Kind.EPISODE or (kind == Kind.MESSAGE and origin == Origin.SOURCE):
        return Weight.OUTCOME
    return Weight.STATEMENT

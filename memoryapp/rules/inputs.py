"""What the operations take. The API and the panel both validate through these."""

import json
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StrictBool
from pydantic_core import PydanticCustomError

from accounts.inputs import Email, Input, Name, Names, Slug, Time, Zone, not_blank
from memoryapp.rules import limits
from memoryapp.rules.vocabulary import Kind, Origin


def _small(value: Any) -> Any:
    if len(json.dumps(value, ensure_ascii=False)) > limits.JSON_FIELD_CHARS:
        raise PydanticCustomError("too_long", "As JSON, this is over {n} characters", {"n": limits.JSON_FIELD_CHARS})
    return value


LongText = Annotated[str, Field(strict=True, max_length=limits.TEXT_CHARS)]
Text = Annotated[LongText, AfterValidator(not_blank)]
Note = Annotated[str, Field(strict=True, max_length=2000)]
Qualifications = Annotated[list[Annotated[Note, AfterValidator(not_blank)]], Field(max_length=100)]
Value = Annotated[Any, AfterValidator(_small)]
Metadata = Annotated[dict[str, Any], AfterValidator(_small)]
Positive = Annotated[int, Field(strict=True, ge=1, le=2_000_000_000)]
AssistantWrites = Literal["review", "supported"]
History = Literal["none", "full", "recent", "summary", "selective"]


class Source(Input):
    ref: Note | None = None
    speaker: Name | None = None
    at: Time | None = None
    quote: LongText | None = None


class Parent(Input):
    id: UUID
    version: Positive


class Content(Input):
    """The fields that a new record and a correction share."""

    key: Name | None = None
    value: Value = None
    applies_to: Name | None = None
    qualifications: Qualifications = []
    source: Source = Source()
    origin: Origin | None = None
    depends_on: Annotated[list[Parent], Field(max_length=limits.PARENTS)] | None = None
    context: UUID | None = Field(None, description="The context that this was drawn from. It must still be current.")
    valid_from: Time | None = None
    expires_at: Time | None = None
    review_at: Time | None = None
    metadata: Metadata = {}
    model: Name | None = Field(None, description="The model that wrote it, if one did.")
    prompt_version: Name | None = None


class NewRecord(Content):
    purpose: Slug | None = None
    text: Text
    kind: Kind = Kind.REPORT
    shared: StrictBool = False
    conversation: Name | None = None
    pinned: StrictBool = False
    readers: Names = []
    tags: Names = []


class NewRecords(Input):
    records: Annotated[list[NewRecord], Field(min_length=1, max_length=limits.BATCH_RECORDS)]


class Correction(Content):
    expected_version: Positive
    text: Text | None = None
    reason: Note | None = None
    capture: StrictBool = Field(False, description="This saves something new, so a capture pause refuses it.")


class RecordChange(Input):
    pinned: StrictBool | None = None
    tags: Names | None = None
    readers: Names | None = None


class Only(Input):
    """The person's records that a context may choose from. Each field that is given must hold."""

    ids: Annotated[list[UUID], Field(max_length=limits.SCOPE_RECORDS)] | None = None
    key: Name | None = None
    key_prefix: Name | None = None


class NewContext(Input):
    purpose: Slug | None = None
    query: LongText | None = None
    limit: Annotated[int, Field(strict=True, ge=0, le=limits.PAGE)] = 10
    preferences: Annotated[int, Field(strict=True, ge=0, le=limits.PAGE)] = limits.STANDING_PREFERENCES
    budget_tokens: Positive | None = None
    required: Annotated[list[UUID], Field(max_length=limits.PAGE)] = []
    applies_to: Name | None = None
    conversation: Name | None = None
    history: History | None = None
    format: Literal["openai", "anthropic"] | None = Field(None, description="Adds `messages` in this shape.")
    fresh: StrictBool = False
    only: Only | None = Field(None, description="Choose among these alone. Pins and preferences get no special place.")


class NewSummary(Input):
    purpose: Slug | None = None
    records: Annotated[list[UUID], Field(min_length=1, max_length=limits.SUMMARY_SOURCES)] | None = None
    conversation: Name | None = None
    max_tokens: Annotated[int, Field(strict=True, ge=1, le=8000)] = 600


class Pauses(Input):
    recall_paused: StrictBool | None = None
    capture_paused: StrictBool | None = None


class ScopeChange(Pauses):
    assistant_writes: AssistantWrites | None = Field(None, description="Null follows the purpose's setting.")


class MeChange(Pauses):
    timezone: Zone | None = None
    email: Email | None = None


Days = Annotated[int, Field(strict=True, ge=1, le=36_500)]


class Retention(Input):
    """For how many days each is kept. Null keeps records and messages until they are erased."""

    records: Days | None = None
    messages: Days | None = None
    queries: Days = 30
    payloads: Days = 30


class PurposeChange(Input):
    retention: Retention | None = Field(None, description="The periods that it leaves out stay as they are.")
    assistant_writes: AssistantWrites | None = None
    review_by: Literal["owner", "reviewers"] | None = None
    keep_payloads: StrictBool | None = None


class PurposeName(Input):
    purpose: Slug

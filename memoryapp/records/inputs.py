"""What reading and writing records takes. The API and the panel both validate through these."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool

from accounts.inputs import Input, Name, Names, Slug, Time
from memoryapp.common import limits
from memoryapp.common.choices import Kind, Origin
from memoryapp.common.fields import LongText, Metadata, Note, Positive, Qualifications, Text, Value
from memoryapp.common.paging import DatedFilter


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
    replace: StrictBool = Field(
        False, description="Correct the person's record that holds this `key`, if one does. The last write wins."
    )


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


class RecordFilter(DatedFilter):
    q: Annotated[str, Field(max_length=1000, description="Words to look for, in the way that `match` says.")] | None = (
        None
    )
    match: Literal["words", "meaning"] = Field(
        "words", description="`words`: the text must hold every word of `q`. `meaning`: any word, or a like meaning."
    )
    kind: Kind | None = None
    status: Literal["proposed", "active", "stale", "rejected", "cleared"] | None = None
    state: Literal["in_use", "expired", "not_yet_valid", "withheld"] | None = Field(
        None,
        description="Only the active records that are in use, or that are not for this reason. Pauses are ignored.",
    )
    origin: Origin | None = None
    shared: bool | None = None
    pinned: bool | None = None
    tag: Name | None = None
    key: Name | None = None
    key_prefix: Name | None = None
    usable: bool = Field(False, description="Only what a recall could give now: nothing stale, expired or paused.")
    unasked: bool = Field(False, description="Only the person's memories that a model saved and nobody approved.")
    applies_to: Name | None = None
    conversation: Name | None = None
    order: Literal["newest", "oldest", "changed", "last_said", "first_said"] | None = Field(
        None,
        description="By default the newest come first, or with `match=meaning` the best matches. "
        "`newest` and `oldest` go by the time of writing.",
    )


Ids = Annotated[list[UUID], Field(min_length=1, max_length=limits.SCOPE_RECORDS)]


class Selection(Input):
    records: Ids


class OrganisedSelection(Selection):
    pinned: StrictBool | None = None
    add_tags: Names = Field([], description="Added to the tags that each has.")
    remove_tags: Names = Field([], description="Taken from each that has them.")

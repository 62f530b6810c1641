"""What clearing, erasing and holding take."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool

from accounts.inputs import Input, Name, Slug
from memoryapp.common import limits
from memoryapp.common.fields import Text
from memoryapp.common.paging import Paging
from memoryapp.records.inputs import Correction, Ids, Selection

SOURCES = "Also erase the messages that they were drawn from, and the replies to those."


class ErasedSelection(Selection):
    sources: StrictBool = Field(False, description=SOURCES)


class EraseOptions(Input):
    sources: bool = Field(False, description=SOURCES)
    propose: bool = Field(False, description="A model asked for this, so only propose it, as an agent key does.")


class NewPreview(Input):
    """Give exactly one of `records`, `purpose` and `everything`. `about` narrows either of the last two."""

    action: Literal["clear", "erase", "correct"]
    records: Ids | None = None
    purpose: Slug | None = None
    everything: StrictBool = False
    about: Annotated[str, Field(min_length=1, max_length=1000)] | None = Field(
        None, description='What to forget, such as "my ex".'
    )
    text: Text | None = Field(None, description="For a correction, its new words. They are not kept.")
    sources: StrictBool = Field(False, description=SOURCES)


class Choices(Input):
    without: Annotated[list[UUID], Field(max_length=limits.SCOPE_RECORDS)] = Field(
        [], description="Listed records or sentences to leave alone."
    )
    also: Annotated[list[UUID], Field(max_length=limits.SCOPE_RECORDS)] = Field(
        [], description="Sentences under `offered` to take too."
    )
    correction: Correction | None = Field(None, description="For the preview of a correction: the correction itself.")


class WithholdingFilter(Paging):
    purpose: Slug | None = None
    record: UUID | None = Field(None, description="Only sentences of this record.")
    because: UUID | None = Field(None, description="Only those withheld because this record was changed.")
    receipt: UUID | None = Field(None, description="Only those that this erasure withheld or took.")
    conversation: Name | None = None


class NewHold(Input):
    """Give a person, a purpose or both."""

    handle: Name | None = None
    purpose: Slug | None = None
    reason: Name = Field(description="Shown to the people whom it covers.")

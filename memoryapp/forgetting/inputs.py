"""What clearing, erasing and holding take."""

from typing import Literal

from pydantic import Field, StrictBool

from accounts.inputs import Input, Name, Slug
from memoryapp.records.inputs import Ids, Selection

SOURCES = "Also erase the messages that they were drawn from, and the replies to those."


class ErasedSelection(Selection):
    sources: StrictBool = Field(False, description=SOURCES)


class EraseOptions(Input):
    sources: bool = Field(False, description=SOURCES)
    propose: bool = Field(False, description="A model asked for this, so only propose it, as an agent key does.")


class NewPreview(Input):
    """Give exactly one of `records`, `purpose` and `everything`."""

    action: Literal["clear", "erase"]
    records: Ids | None = None
    purpose: Slug | None = None
    everything: StrictBool = False
    sources: StrictBool = Field(False, description=SOURCES)


class NewHold(Input):
    """Give a person, a purpose or both."""

    handle: Name | None = None
    purpose: Slug | None = None
    reason: Name = Field(description="Shown to the people whom it covers.")

"""A record as format 1 of Wellkept's own export holds it. A file is anyone's to edit, so it is checked like a write."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool

from accounts.errors import Invalid
from accounts.inputs import Input, Name, Names, Slug, Time
from memoryapp.common import limits
from memoryapp.common.choices import SHARED_KINDS, Change, Kind, Origin
from memoryapp.common.fields import Metadata, Note, Positive, Qualifications, Text, Value
from memoryapp.common.said import Precision
from memoryapp.records.inputs import Parent, Source
from memoryapp.text import spans

FORMAT = 1
ClearableStatus = Literal["proposed", "active", "stale", "rejected"]


class ExportedParent(Parent):
    shared: StrictBool = False
    # When that version was made. It tells it from another version with the same number, in a copy that has diverged.
    created_at: Time | None = None


class Version(Input):
    version: Positive
    text: Text
    key: Name | None = None
    value: Value = None
    applies_to: Name | None = None
    qualifications: Qualifications = []
    origin: Origin
    source: Source = Source()
    said_precision: Precision | None = None
    valid_from: Time | None = None
    expires_at: Time | None = None
    review_at: Time | None = None
    metadata: Metadata = {}
    flags: Annotated[list[Slug], Field(max_length=100)] = []
    model: Name | None = None
    prompt_version: Name | None = None
    change: Change
    reason: Note | None = None
    editor: Name | None = None
    by_owner: StrictBool = False
    created_at: Time
    depends_on: Annotated[list[ExportedParent], Field(max_length=limits.SUMMARY_SOURCES)] = []

    @property
    def precision(self) -> Precision:
        """Return how much of `source.at` is known. Earlier exports note a month or a year in the metadata."""
        if self.source.at is None:
            return Precision.UNKNOWN
        noted = self.metadata.get("date_precision")
        return self.said_precision or (Precision(noted) if noted in ("month", "year") else Precision.TIME)


class WaitingCorrection(Input):
    """A correction that waits for review, as the version that it would make."""

    record: UUID
    version: Version


class KeptCurrent(Input):
    sources: Annotated[list[UUID], Field(max_length=limits.SUMMARY_SOURCES)]
    max_tokens: Annotated[int, Field(strict=True, ge=1, le=8000)]


class ExportedRecord(Input):
    id: UUID
    purpose: Slug
    kind: Kind
    status: ClearableStatus | Literal["cleared"]
    cleared_from: ClearableStatus | None = None
    conversation: Name | None = None
    pinned: StrictBool = False
    tags: Names = []
    withheld: StrictBool = False
    withheld_spans: Annotated[str, Field(max_length=limits.TEXT_CHARS, pattern=r"^([0-9]{1,5}-[0-9]{1,5},?)*$")] = ""
    kept_current: KeptCurrent | None = None
    created_at: Time
    updated_at: Time
    versions: Annotated[list[Version], Field(min_length=1, fail_fast=True)]
    # In the file these stand apart, under `corrections`.
    waiting: list[Version] = []

    @property
    def head(self) -> Version:
        return self.versions[-1]

    def check(self) -> None:
        if fault := next(self._faults(), None):
            raise Invalid(fault)

    def _faults(self) -> Iterator[str]:
        if self.kind in SHARED_KINDS:
            yield "State and reference records are shared, and an import adds only a person's own."
        if (self.status == "cleared") != (self.cleared_from is not None):
            yield "Only a cleared memory says what it was before, and it must."
        if self.kind == Kind.WORKING and not self.conversation:
            yield "A working note needs its conversation."
        if any(not start <= end <= len(self.head.text) for start, end in spans.decode(self.withheld_spans)):
            yield "What it says is withheld lies outside its text."
        if self.kept_current and self.kind != Kind.SUMMARY:
            yield "Only a summary can be kept current."
        if any(earlier.version >= later.version for earlier, later in pairwise(self.versions)):
            yield "Its versions are out of order."
        if self.kept_current and self.id in self.kept_current.sources:
            yield "It rests on itself."
        for version in (*self.versions, *self.waiting):
            parents = {parent.id for parent in version.depends_on}
            if self.id in parents:
                yield "It rests on itself."
            if len(parents) < len(version.depends_on):
                yield "One of its versions names the same source twice."
            if version.valid_from and version.expires_at and version.expires_at <= version.valid_from:
                yield "It expires before it begins to hold."
            if self.kind == Kind.MESSAGE and version.origin == Origin.PERSON and parents:
                yield "A person's own turn rests on nothing."

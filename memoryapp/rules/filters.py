"""What the lists can be filtered by. The values arrive as the text of a query string."""

from datetime import date
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from accounts.inputs import Input, Name, Slug
from memoryapp.rules import limits
from memoryapp.rules.vocabulary import JobStatus, Kind, Origin

Day = Annotated[date, Field(ge=date(1900, 1, 1), lt=date(9000, 1, 1), description="A day in the person's time zone.")]


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=limits.PAGE)] = 50
    cursor: Annotated[str, Field(max_length=2000)] | None = None


class PeopleFilter(Paging):
    q: Annotated[str, Field(max_length=255, description="Text that the handle must hold, in any case.")] = ""


class DatedFilter(Paging):
    purpose: Slug | None = None
    since: Day | None = None
    until: Day | None = None


class RecordFilter(DatedFilter):
    q: Annotated[str, Field(max_length=1000, description="Words that the text must hold.")] | None = None
    kind: Kind | None = None
    status: Literal["proposed", "active", "stale", "rejected", "cleared"] | None = None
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
    order: Literal["newest", "oldest", "changed"] = "newest"


class ContextFilter(DatedFilter):
    id: UUID | None = None
    state: Literal["current", "outdated"] | None = None
    made_for: Literal["answers", "jobs", "all"] | None = Field(
        None, description="`jobs` are what Wellkept itself sent to a model. By default `answers`, or `all` with `id`."
    )
    conversation: Name | None = None
    person: Name | None = None
    record: UUID | None = Field(None, description="Only contexts that held this record.")


class NoticeFilter(Paging):
    purpose: Slug | None = None
    conversation: Name | None = None
    dismissed: bool | None = None


class JobFilter(Paging):
    purpose: Slug | None = None
    status: JobStatus | None = None

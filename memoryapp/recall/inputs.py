"""What a recall takes, and the filters of contexts and notices."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool

from accounts.inputs import Input, Name, Slug
from memoryapp.common import limits
from memoryapp.common.fields import History, Positive
from memoryapp.common.paging import DatedFilter, Paging


class Only(Input):
    """The person's records that a context may choose from. Each field that is given must hold."""

    ids: Annotated[list[UUID], Field(max_length=limits.SCOPE_RECORDS)] | None = None
    key: Name | None = None
    key_prefix: Name | None = None


class NewContext(Input):
    purpose: Slug | None = None
    query: Annotated[str, Field(strict=True)] | None = Field(
        None, description=f"Past {limits.TEXT_CHARS:,} characters, its start and end are searched, and it is not kept."
    )
    limit: Annotated[int, Field(strict=True, ge=0, le=limits.PAGE)] = 10
    preferences: Annotated[int, Field(strict=True, ge=0, le=limits.PAGE)] = Field(
        limits.DEFAULT_PREFERENCES,
        description="How many preferences come whatever the query. 0 also leaves out the profile.",
    )
    budget_tokens: Positive | None = None
    required: Annotated[list[UUID], Field(max_length=limits.PAGE)] = []
    applies_to: Name | None = None
    conversation: Name | None = None
    history: History | None = Field(
        None, description="By default `auto`: the conversation's recent turns, and what matches from earlier ones."
    )
    block: Literal["compact", "json"] = Field("compact", description="`json` writes each record with its id.")
    format: Literal["openai", "anthropic"] | None = Field(None, description="Adds `messages` in this shape.")
    fresh: StrictBool = False
    only: Only | None = Field(None, description="Choose among these alone. Pins and preferences get no special place.")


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

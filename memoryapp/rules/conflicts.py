"""What listing and settling conflicts take."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from accounts.inputs import Input, Slug
from memoryapp.rules import limits
from memoryapp.rules.filters import Paging
from memoryapp.rules.inputs import Parent


class ConflictFilter(Paging):
    purpose: Slug | None = None


class Settlement(Input):
    keep: UUID
    expected: Annotated[list[Parent], Field(min_length=1, max_length=limits.SCOPE_RECORDS)] = Field(
        description="Every record of the conflict as it was read, the one to keep included."
    )

"""What deciding on a proposal takes, and the words for it."""

from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from accounts.inputs import Input
from memoryapp.rules import limits
from memoryapp.rules.filters import DatedFilter
from memoryapp.rules.inputs import Note, Qualifications, Text


class Action(StrEnum):
    CREATE = "create"
    CORRECT = "correct"
    ERASE = "erase"


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    OUTDATED = "outdated"


class Approval(Input):
    """Leave `text` and `qualifications` out to approve what was proposed, or give either to edit it first."""

    text: Text | None = None
    qualifications: Qualifications | None = None
    reason: Note | None = Field(None, description="Why it was edited. Kept in the record's history with the edit.")


class Decisions(Input):
    proposals: Annotated[list[UUID], Field(min_length=1, max_length=limits.BATCH_RECORDS)]


class ProposalFilter(DatedFilter):
    status: Literal["pending", "approved", "rejected", "outdated", "all"] = "pending"
    action: Action | None = None
    review_by: Literal["owner", "reviewers"] | None = None
    shared: bool | None = None
    flagged: bool | None = Field(None, description="Whether a check flagged the proposed text.")
    record: UUID | None = None

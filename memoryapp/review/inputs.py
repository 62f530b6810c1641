"""What listing and deciding on proposals takes."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from accounts.inputs import Input
from memoryapp.common import limits
from memoryapp.common.choices import ProposalAction
from memoryapp.common.fields import Note, Qualifications, Text
from memoryapp.common.paging import DatedFilter


class Approval(Input):
    """Leave `text` and `qualifications` out to approve what was proposed, or give either to edit it first."""

    text: Text | None = None
    qualifications: Qualifications | None = None
    reason: Note | None = Field(None, description="Why it was edited. Kept in the record's history with the edit.")


class Decisions(Input):
    proposals: Annotated[list[UUID], Field(min_length=1, max_length=limits.BATCH_RECORDS)]


class ProposalFilter(DatedFilter):
    status: Literal["pending", "approved", "rejected", "outdated", "all"] = "pending"
    action: ProposalAction | None = None
    review_by: Literal["owner", "reviewers"] | None = None
    shared: bool | None = None
    flagged: bool | None = Field(None, description="Whether a check flagged the proposed text.")
    record: UUID | None = None

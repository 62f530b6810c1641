"""What grants and the activity log take."""

from datetime import timedelta
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from accounts.errors import Invalid
from accounts.inputs import Input, Name, Slug, Time
from memoryapp.rules.filters import DatedFilter, Paging

DEFAULT_LIFE = timedelta(days=7)

CONTEXT_VIEWED = "context.viewed"
CONTEXT_READ = "context.read"
CONTEXTS_LISTED = "contexts.listed"
RECORD_READ = "record.read"
RECORDS_LISTED = "records.listed"
HISTORY_READ = "history.read"
EXPORTED = "memory.exported"
# Every other action in the log is a change.
READS = frozenset(
    {
        "context.made",
        "proposal.read",
        CONTEXT_VIEWED,
        CONTEXT_READ,
        CONTEXTS_LISTED,
        RECORD_READ,
        RECORDS_LISTED,
        HISTORY_READ,
        EXPORTED,
    }
)

ActivityKind = Literal["read", "change"]


def kind_of(action: str) -> ActivityKind:
    return "read" if action in READS else "change"


class NewGrant(Input):
    """Give a context, a conversation or a purpose; and a handle or a group."""

    context: UUID | None = None
    conversation: Name | None = None
    purpose: Slug | None = Field(None, description="All of its contexts or, with a conversation, only that one's.")
    handle: Name | None = Field(None, description="A staff member or an admin.")
    group: Name | None = Field(None, description="Whoever is staff and in this group when they look.")
    expires_at: Time | None = Field(None, description="Seven days from now by default.")

    def check(self) -> None:
        if (self.context is None) == (self.conversation is None and self.purpose is None):
            raise Invalid("context: Give a context alone, or else a conversation, a purpose or both.", field="context")
        if (self.handle is None) == (self.group is None):
            raise Invalid("handle: Give either a handle or a group.", field="handle")


class GrantFilter(Paging):
    purpose: Slug | None = None
    received: bool | None = Field(None, description="True for those given to the caller, false for those they gave.")


class ActivityFilter(DatedFilter):
    action: Annotated[str, Field(max_length=32, description="Such as record.corrected.")] | None = None
    kind: ActivityKind | None = None
    subject: UUID | None = Field(None, description="Only rows that name this record, context or grant.")
    shared: bool = Field(False, description="The shared scope's log instead, for reviewers and admins.")

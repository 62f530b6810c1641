"""What grants take."""

from datetime import timedelta
from uuid import UUID

from pydantic import Field

from accounts.errors import Invalid
from accounts.inputs import Input, Name, Slug, Time
from memoryapp.common.paging import Paging

DEFAULT_LIFE = timedelta(days=7)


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

"""What an import takes, and when two entries are the same memory."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from accounts.inputs import Input, Name, Names, Slug, Time
from memoryapp.common import limits
from memoryapp.common.choices import Kind
from memoryapp.common.fields import Metadata, Text
from memoryapp.common.paging import Paging
from memoryapp.common.said import Precision
from memoryapp.imports.readers.base import NO_COLUMN, DateOrder, Reading
from memoryapp.text import normalise

CHOSEN_FIELDS = ("text", "date", "owner", "state", "tags")
REMOVED = "previously_removed"
REASONS = {
    REMOVED: "Previously removed: it was corrected, cleared or erased here.",
    "known": "It is in your memory already.",
    "duplicate": "It repeats an earlier entry, and is merged with that.",
    "secret_detected": "It holds a credential, and those are never stored.",
    "forbidden": "It belongs to a purpose that this key or sign-in is not allowed.",
    "not_remembered": "Its conversation is not to be remembered.",
}


ItemIds = Annotated[list[UUID], Field(max_length=limits.SCOPE_RECORDS)]


def _column(what: str) -> Any:
    return Field(None, description=f"The column that holds {what}, or `{NO_COLUMN}` for none. By default, by its name.")


class Choices(Input):
    """How to read a file, where the person knows better than the file shows."""

    owner: Name | None = Field(None, description="Whose memories to take, where the file holds several people's.")
    text_column: Name | None = _column("the memory")
    date_column: Name | None = _column("when it was said")
    owner_column: Name | None = _column("whose it is")
    state_column: Name | None = _column("whether it is active")
    tags_column: Name | None = _column("its tags")
    date_order: DateOrder | None = Field(None, description="How to read 3/4/2025. By default, as the other dates show.")
    as_list: bool = Field(False, description="Read the text as a list, even if it looks like a table.")

    def reading(self, **more: Any) -> Reading:
        columns = {field: column for field in CHOSEN_FIELDS if (column := getattr(self, f"{field}_column"))}
        return Reading(owner=self.owner, columns=columns, date_order=self.date_order, as_list=self.as_list, **more)


class NewImport(Choices):
    purpose: Slug | None = None
    conversations: bool = Field(False, description="Also offer the turns of the file's conversations.")


class Acceptance(Input):
    items: ItemIds | None = Field(None, description="Exactly these. By default, the offered ones.")
    also: ItemIds = Field([], description="Held items to take as well.")
    without: ItemIds = Field([], description="Offered items to leave.")


class ItemFilter(Paging):
    disposition: Literal["offered", "held", "skipped"] | None = None


class ImportEntry(Input):
    """An entry that a record can hold. Previews store it under these names.

    `places` are its locations in the file, and `whole` is its record from Wellkept's own export.
    """

    text: Text
    places: list[str] = []
    kind: Literal["preference", "report", "episode", "working", "message", "inference", "summary"] = "report"
    speaker: Name | None = None
    said_at: Time | None = None
    said_precision: Precision = Precision.TIME
    expires_at: Time | None = None
    applies_to: Name | None = None
    key: Name | None = None
    tags: Names = []
    metadata: Metadata = {}
    earlier: list[Text] = []
    conversation: Name | None = None
    role: Literal["user", "assistant"] | None = None
    purpose: Slug | None = None
    heading: str | None = None
    whole: dict[str, Any] | None = None

    @property
    def wordings(self) -> set[str]:
        return {self.text, without_heading(self.text, self.heading)}

    @property
    def identity(self) -> UUID:
        return identity(self.text, self.applies_to, self.kind, self.conversation, self.said_at)


def without_heading(text: str, heading: str | None) -> str:
    """Return an entry's own words. What was removed here stays out under any heading."""
    return text.removeprefix(f"{heading}:").lstrip() if heading else text


def identity(text: str, applies_to: str | None, kind: str, conversation: str | None, at: datetime | None) -> UUID:
    """Digest an entry's words and subject. A turn or an event can recur, so its conversation and time count too."""
    occasion = [conversation, at and at.astimezone(UTC)] if kind in (Kind.MESSAGE, Kind.EPISODE) else None
    return normalise.digest(normalise.plain(text), applies_to, occasion)

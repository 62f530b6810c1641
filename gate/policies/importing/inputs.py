"""What an import of instructions takes, and the limits on it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from accounts.errors import Invalid, TooLarge
from accounts.inputs import Input, Name, not_blank
from memoryapp.common.fields import Note
from memoryapp.text.encodings import encoding_of

FILE_BYTES = 200_000
LISTED = 20

Format = Literal["fabric", "promptsource"]
FileText = Annotated[str, Field(strict=True, max_length=FILE_BYTES), AfterValidator(not_blank)]
Stated = Annotated[Note, AfterValidator(not_blank)]


class NewDraft(Input):
    format: Format
    content: FileText = Field(description="The text of a pattern's system.md, or of a templates.yaml.")
    name: Name | None = Field(None, description="The pattern's name, or the name or id of the template to take.")
    variables: Annotated[dict[Name, Note], Field(max_length=100)] = Field({}, description="What fills its blanks.")
    source: Stated = Field(description="Where it came from. This is recorded, and never opened.")
    revision: Stated
    licence: Stated
    licence_text: FileText | None = None


def text_of(content: bytes, field: str) -> str:
    """Decode a file, of which the caller has read up to one byte more than the limit."""
    if len(content) > FILE_BYTES:
        raise TooLarge(f"{field}: This file is over {FILE_BYTES:,} bytes.", field=field)
    try:
        text = content.decode(encoding_of(content) or "utf-8")
    except UnicodeDecodeError:
        raise Invalid(f"{field}: This is not plain text. Save it in UTF-8.", field=field) from None
    return plain(text)


def plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def variables_in(settings: list[str]) -> dict[str, str]:
    """Read settings that are each written as NAME=TEXT."""
    pairs = [setting.partition("=") for setting in settings]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise Invalid("variables: Write each as name=text.", field="variables")
    return {name.strip(): text.strip() for name, _, text in pairs}


def check_variables(needed: set[str], used: set[str], given: dict[str, str]) -> None:
    if missing := sorted(needed - given.keys()):
        raise Invalid(f"variables: Say what stands in place of {listing(missing)}.", field="variables")
    if unknown := sorted(given.keys() - used):
        raise Invalid(f"variables: It has no blank called {listing(unknown)}.", field="variables")


def listing(names: list[str]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(name[:100] for name in names[:LISTED]) + more


def too_long(limit: int) -> TooLarge:
    return TooLarge(f"content: These instructions are over a policy's {limit:,} characters.", field="content")

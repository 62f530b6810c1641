"""What shared documents take."""

from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool

from accounts.inputs import Input, Name, Names, Slug, not_blank
from memoryapp.common import limits
from memoryapp.common.paging import Paging


class NewEdition(Input):
    purpose: Slug | None = None
    readers: Names | None = Field(None, description="Empty means the whole tenant. Left out, they stay as they are.")
    overwrite: StrictBool = Field(False, description="Also bring back what was corrected, cleared or erased by hand.")


class NewDocument(NewEdition):
    text: Annotated[str, Field(strict=True, max_length=limits.BODY_BYTES), AfterValidator(not_blank)]


class DocumentFile(Input):
    purpose: Slug | None = None
    readers: str | None = Field(None, description="Groups, separated by commas. Left out, they stay as they are.")
    overwrite: bool = False


class DocumentKey(Input):
    key: Name


class DocumentPurpose(Input):
    purpose: Slug | None = None


class DocumentName(DocumentKey):
    purpose: Slug


class NewReaders(DocumentPurpose):
    readers: Names = Field(description="The groups that may read it. Empty means the whole tenant.")


class DocumentFilter(Paging):
    purpose: Slug | None = None

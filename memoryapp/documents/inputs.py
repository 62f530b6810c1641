"""What shared documents take."""

from typing import Annotated

from pydantic import AfterValidator, Field

from accounts.inputs import Input, Name, Names, Slug, not_blank
from memoryapp.common import limits
from memoryapp.common.paging import Paging


class NewDocument(Input):
    purpose: Slug | None = None
    text: Annotated[str, Field(strict=True, max_length=limits.BODY_BYTES), AfterValidator(not_blank)]
    readers: Names | None = Field(None, description="Empty means the whole tenant. Left out, they stay as they are.")


class DocumentKey(Input):
    key: Name


class DocumentPurpose(Input):
    purpose: Slug | None = None


class DocumentFilter(Paging):
    purpose: Slug | None = None

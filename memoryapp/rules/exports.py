"""What an export takes."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field, WithJsonSchema

from accounts.inputs import Input, Slug


class NewExport(Input):
    format: Literal["json", "csv", "md"] = Field("json", description="Only JSON imports again whole.")
    include: Literal["all"] | None = Field(None, description="`all` adds the person's queries and activity.")
    purpose: Slug | None = Field(None, description="By default, every purpose that the key is allowed.")


class ExportQuery(NewExport):
    records: (
        Annotated[list[UUID], BeforeValidator(lambda ids: ids.split(",")), WithJsonSchema({"type": "string"})] | None
    ) = Field(None, description="Only these records: their ids, separated by commas.")

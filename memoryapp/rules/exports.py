"""What an export takes."""

from typing import Literal

from pydantic import Field

from accounts.inputs import Input, Slug


class NewExport(Input):
    format: Literal["json", "csv", "md"] = Field("json", description="Only JSON imports again whole.")
    include: Literal["all"] | None = Field(None, description="`all` adds the person's queries and activity.")
    purpose: Slug | None = Field(None, description="By default, every purpose that the key is allowed.")

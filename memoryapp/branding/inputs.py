import base64
from typing import Annotated

from pydantic import Field, field_validator

from accounts.inputs import Input, Name
from memoryapp.branding.logos import MOST_BYTES


class NewBrand(Input):
    name: Name
    logo: Annotated[str, Field(strict=True)] | None = Field(
        None,
        description=f"A PNG, JPEG, WebP or GIF of at most {MOST_BYTES // 1000} kB, in base64."
        " Null removes the logo. Left out, the logo stays as it is.",
    )

    @field_validator("logo")
    @classmethod
    def _is_base64(cls, logo: str | None) -> str | None:
        try:
            base64.b64decode(logo or "", validate=True)
        except ValueError:
            raise ValueError("Send the picture's bytes in base64, on one line") from None
        return logo

    @property
    def picture(self) -> bytes | None:
        return None if self.logo is None else base64.b64decode(self.logo)

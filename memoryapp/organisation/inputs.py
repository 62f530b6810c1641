"""What the list of people can be filtered by."""

from typing import Annotated

from pydantic import Field

from memoryapp.common.paging import Paging


class PeopleFilter(Paging):
    q: Annotated[
        str, Field(max_length=255, description="Text that the handle or the email must hold, in any case.")
    ] = ""

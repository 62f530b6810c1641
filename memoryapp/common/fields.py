"""Field types that the inputs of several features share."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from accounts.inputs import Input, Slug, not_blank
from memoryapp.common import limits


def _small(value: Any) -> Any:
    if len(json.dumps(value, ensure_ascii=False)) > limits.JSON_FIELD_CHARS:
        raise PydanticCustomError("too_long", "As JSON, this is over {n} characters", {"n": limits.JSON_FIELD_CHARS})
    return value


LongText = Annotated[str, Field(strict=True, max_length=limits.TEXT_CHARS)]
Text = Annotated[LongText, AfterValidator(not_blank)]
Note = Annotated[str, Field(strict=True, max_length=2000)]
Qualifications = Annotated[list[Annotated[Note, AfterValidator(not_blank)]], Field(max_length=100)]
Value = Annotated[Any, AfterValidator(_small)]
Metadata = Annotated[dict[str, Any], AfterValidator(_small)]
Positive = Annotated[int, Field(strict=True, ge=1, le=2_000_000_000)]
AssistantWrites = Literal["review", "supported"]
History = Literal["auto", "none", "full", "recent", "summary", "selective"]


Days = Annotated[int, Field(strict=True, ge=1, le=36_500)]


class Retention(Input):
    """For how many days each is kept. Null keeps it until it is erased."""

    records: Days | None = None
    messages: Days | None = None
    queries: Days = 30
    payloads: Days = 30
    contexts: Days | None = None
    activity: Days | None = None


class PurposeName(Input):
    purpose: Slug

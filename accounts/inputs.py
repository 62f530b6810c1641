"""Validated inputs: the shared field types, and what the account operations take."""

import json
import math
import re
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import URLValidator, validate_email
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
)
from pydantic_core import ErrorDetails

from accounts.errors import Invalid, TooLarge

MAX_NESTING = 32
TOO_DEEP = f"This is nested more than {MAX_NESTING} levels deep."
BAD_TEXT = "Text cannot hold a NUL character or half of a surrogate pair."
ERRORS_READ = 200
YEARS = range(1900, 9000)
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:?\d\d)?")

Location = tuple[str | int, ...]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    # Fields that take any JSON at all. Whoever keeps one asks `storable` first.
    verbatim: ClassVar[tuple[str, ...]] = ()

    def given(self) -> dict[str, Any]:
        """Return the fields that the caller named, so that "leave it" differs from "set it to null"."""
        return {name: getattr(self, name) for name in self.model_fields_set}


InputT = TypeVar("InputT", bound=BaseModel)


def parse(model: type[InputT], data: object) -> InputT:
    """Validate `data`, or raise a Problem that names the field and never repeats its value."""
    verbatim = getattr(model, "verbatim", ())
    _refuse_unstorable({k: v for k, v in data.items() if k not in verbatim} if isinstance(data, dict) else data)
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = list(_first_errors(failure))
    # A misspelt name also makes the real one missing, and the misspelling is the cause.
    errors.sort(key=lambda error: error["type"] != "extra_forbidden")
    listed = [{"field": _path(error["loc"]), "detail": _explain(error)} for error in errors[:20]]
    kind = TooLarge if errors[0]["type"] in ("too_long", "string_too_long") else Invalid
    raise kind(f"{listed[0]['field']}: {listed[0]['detail']}", field=listed[0]["field"], errors=listed)


def _first_errors(failure: ValidationError) -> Iterator[ErrorDetails]:
    """Yield the first errors only. `errors()` builds them all, which for one body can take a gigabyte."""
    listing, end = failure.json(include_input=False, include_url=False, include_context=False), 0
    for _ in range(min(failure.error_count(), ERRORS_READ)):
        error, end = json.JSONDecoder().raw_decode(listing, end + 1)
        yield error


def _path(location: Location) -> str:
    return UNSTORABLE.sub("?", ".".join(str(part)[:100] for part in location)) or "body"


def _explain(error: ErrorDetails) -> str:
    plain = {
        "extra_forbidden": "This field is not known.",
        "missing": "This field is required.",
        "model_type": "This must be a JSON object.",
        "string_pattern_mismatch": "Use 1 to 64 lower-case letters, digits, hyphens or underscores.",
    }
    return plain.get(error["type"]) or error["msg"].removeprefix("Value error, ").rstrip(".") + "."


def _unstorable(data: object, depth: int = 0) -> tuple[Location, str] | None:
    """Find the first value that cannot be stored, and say why. It must be quick: a body can hold millions."""
    if isinstance(data, str):
        return ((), BAD_TEXT) if UNSTORABLE.search(data) else None
    if isinstance(data, int | float):
        fine = math.isfinite(data) if isinstance(data, float) else abs(data) <= 1e308
        return None if fine else ((), "This number is out of range.")
    if not isinstance(data, dict | list | tuple) or not data:
        return None
    if depth == MAX_NESTING:
        return (), TOO_DEEP
    for name, child in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(name, str) and UNSTORABLE.search(name):
            return (name,), BAD_TEXT
        if child and (found := _unstorable(child, depth + 1)):
            return (name, *found[0]), found[1]
    return None


def _refuse_unstorable(data: object) -> None:
    if found := _unstorable(data):
        location, fault = found
        kind, field = (TooLarge, _path(location[:1])) if fault == TOO_DEEP else (Invalid, _path(location))
        raise kind(f"{field}: {fault}", field=field)


def storable(data: object) -> bool:
    return _unstorable(data) is None


def _time(value: object) -> datetime:
    if isinstance(value, str) and RFC_3339.fullmatch(value):
        value = datetime.fromisoformat(value.upper())
    if not isinstance(value, datetime):
        raise ValueError("Give an RFC 3339 time with an offset, such as 2026-10-03T09:00:00Z")
    if value.tzinfo is None:
        raise ValueError("This time has no offset. Add Z for UTC, or an offset such as +09:00")
    # In UTC too, as that is how it is given back, and what is given back must be taken again.
    if value.year not in YEARS or value.astimezone(UTC).year not in YEARS:
        raise ValueError(f"The year must be from {YEARS[0]} to {YEARS[-1]}")
    return value.astimezone(UTC)


def not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("This cannot be blank")
    return value


def _one_line(value: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise ValueError("This cannot hold a line break or another control character")
    return value


def _email(value: str) -> str:
    try:
        validate_email(value)
    except DjangoValidationError:
        raise ValueError("This is not an email address") from None
    return value.lower()


def _web_address(value: str) -> str:
    try:
        URLValidator(["http", "https"])(value)
    except DjangoValidationError:
        raise ValueError("Give an http or https address") from None
    return value


@cache
def time_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})


def _zone(value: str) -> str:
    if value not in time_zones():
        raise ValueError("Give an IANA time zone, such as Asia/Tokyo")
    return value


Time = Annotated[datetime, BeforeValidator(_time)]
Slug = Annotated[str, Field(strict=True, pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
Name = Annotated[
    str, Field(strict=True, min_length=1, max_length=255), AfterValidator(not_blank), AfterValidator(_one_line)
]
Names = Annotated[list[Name], Field(max_length=100), AfterValidator(lambda names: list(dict.fromkeys(names)))]
Email = Annotated[str, Field(strict=True, max_length=254), AfterValidator(_email)]
WebAddress = Annotated[str, Field(strict=True, max_length=2000), AfterValidator(_web_address)]
Zone = Annotated[str, Field(strict=True), AfterValidator(_zone)]
RoleName = Literal["member", "staff", "reviewer", "admin"]


ProxySource = Literal["user", "header", "open-webui", "self"]
PROXY = (
    "Only an admin sets it. It lets the key use the chat proxy, and names where an app key's person comes from: the "
    "body's `user`, the header X-On-Behalf-Of, or Open WebUI's header. A person key always speaks for its own person."
)


class Identity(Input):
    tenant: Slug
    handle: Name
    role: RoleName | None = None
    email: Email | None = None


class Handle(Input):
    handle: Name


class NewKey(Input):
    kind: Literal["person", "app", "agent", "source"]
    name: Name
    purposes: Annotated[list[Slug], Field(min_length=1, max_length=100)] | None = None
    default_purpose: Slug | None = None
    policies: Annotated[list[Slug], Field(max_length=100)] = []
    trusted: StrictBool = False
    erase_across_people: StrictBool = Field(
        False, description="For an app key: allow the calls that can erase many people's memory, such as mem0's reset."
    )
    proxy: ProxySource | None = Field(None, description=PROXY)
    expires_at: Time | None = None
    rate_limit: Annotated[int, Field(strict=True, ge=1, le=1_000_000, description="Requests a minute.")] | None = None


class PersonChange(Input):
    role: RoleName | None = None
    groups: Names | None = Field(None, description="Each must exist: POST /groups makes one.")
    active: StrictBool | None = None
    email: Email | None = Field(None, description="A change is noted in the person's activity log.")


class KeyChange(Input):
    proxy: ProxySource | None = Field(description=PROXY)


class HandOver(Input):
    to: Name = Field(description="The handle of the admin who takes it over.")


class NewGroup(Input):
    name: Name


class NewPanelLink(Input):
    purpose: Slug | None = None
    return_url: WebAddress | None = None
    language: Literal["en", "es", "de"] | None = Field(None, description="Left out, the pages follow the browser.")

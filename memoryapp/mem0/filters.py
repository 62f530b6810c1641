"""mem0's filters. Each names one person, and whatever is not understood is refused."""

import ast
import operator
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, model_validator

from accounts.errors import Invalid, TooLarge
from accounts.inputs import YEARS, Input, Name, Time
from memoryapp.mem0 import shapes
from memoryapp.models import Record

ANY = "*"
LITERAL_CHARS = 10_000
CONDITIONS = 100
COMPARISONS = {"gte": operator.ge, "gt": operator.gt, "lte": operator.le, "lt": operator.lt}
TIME = TypeAdapter[datetime](Time)


def _day_or_time(value: object) -> date:
    if isinstance(value, str) and len(value) == len("2026-10-03"):
        if (day := date.fromisoformat(value)).year not in YEARS:
            raise ValueError(f"The year must be from {YEARS[0]} to {YEARS[-1]}")
        return day
    return TIME.validate_python(value)


def _one_person(handle: str) -> str:
    if handle == ANY:
        raise ValueError("Name one person. A wildcard never reaches across people")
    return handle


def _plain_values(wanted: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if any(isinstance(value, dict) or value == ANY for value in wanted.values()):
        raise ValueError("Metadata is matched by equality, with no operators or wildcards")
    return wanted


Moment = Annotated[Any, AfterValidator(_day_or_time)]
UserId = Annotated[Name, AfterValidator(_one_person)]
Wanted = Annotated[dict[str, JsonValue], Field(min_length=1), AfterValidator(_plain_values)]


class Condition(Input):
    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set or None in self.given().values():
            raise ValueError("A filter cannot be empty or null")
        return self


class Match(Condition):
    eq: Name | None = None
    ne: Name | None = None
    any_of: Annotated[list[Name], Field(min_length=1, max_length=CONDITIONS)] | None = Field(None, alias="in")

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, data: object) -> object:
        return data if isinstance(data, dict | Match) else {"in" if isinstance(data, list) else "eq": data}

    def holds(self, values: list[str]) -> bool:
        known = {*values, ANY} if values else set()
        is_listed = self.any_of is None or not known.isdisjoint(self.any_of)
        return is_listed and (self.eq is None or self.eq in known) and self.ne not in known


class Span(Condition):
    gte: Moment = None
    gt: Moment = None
    lte: Moment = None
    lt: Moment = None

    def holds(self, at: datetime) -> bool:
        day = at.astimezone(UTC).date()
        bounds = self.given().items()
        return all(COMPARISONS[name](at if isinstance(bound, datetime) else day, bound) for name, bound in bounds)


Filters = Annotated[
    list["Filter"],
    Field(min_length=1, max_length=CONDITIONS),
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
]


class Filter(Condition):
    AND: Filters | None = None
    OR: Filters | None = None
    NOT: Filters | None = None
    user_id: UserId | None = None
    run_id: Match | None = None
    agent_id: Match | None = None
    app_id: Match | None = None
    categories: Match | None = None
    memory_ids: Annotated[list[UUID], Field(min_length=1, max_length=CONDITIONS)] | None = None
    metadata: Wanted | None = None
    created_at: Span | None = None
    updated_at: Span | None = None

    def _parts(self) -> Iterator["Filter"]:
        yield self
        for part in (*(self.AND or ()), *(self.OR or ()), *(self.NOT or ())):
            yield from part._parts()

    def _binding(self) -> Iterator["Filter"]:
        """Yield the parts that every match must meet."""
        yield self
        for part in (*(self.AND or ()), *(self.OR if self.OR and len(self.OR) == 1 else ())):
            yield from part._binding()

    def person(self) -> str:
        parts = list(self._parts())
        # The first is our own, around the caller's filter.
        if len(parts) - 1 > CONDITIONS:
            raise TooLarge(f"filters: A filter holds at most {CONDITIONS} conditions.", field="filters")
        named = [part.user_id for part in self._binding() if part.user_id]
        if len(set(named)) != 1 or len(named) != sum(part.user_id is not None for part in parts):
            raise Invalid("filters: Name exactly one user_id, outside any OR or NOT.", field="filters")
        return named[0]

    def run(self) -> str | None:
        return next((part.run_id.eq for part in self._binding() if part.run_id and part.run_id.eq != ANY), None)

    def asks_only(self, *fields: str) -> bool:
        return all(part.model_fields_set <= {"AND", "OR", "user_id", *fields} for part in self._parts())

    def holds(self, record: Record) -> bool:
        """Test a record that is already known to be the person's."""
        run, metadata = shapes.run_of(record), shapes.metadata_of(record.current)
        matches = [
            (self.run_id, [run] if run else []),
            (self.agent_id, shapes.agents_of(record)),
            (self.app_id, shapes.tagged(record, shapes.APP_TAG)),
            (self.categories, shapes.categories_of(record)),
        ]
        spans = [(self.created_at, record.current.said_at), (self.updated_at, record.updated_at)]
        return (
            all(match.holds(values) for match, values in matches if match)
            and all(span.holds(at) for span, at in spans if span)
            and all(name in metadata and metadata[name] == value for name, value in (self.metadata or {}).items())
            and (self.memory_ids is None or record.id in self.memory_ids)
            and all(part.holds(record) for part in self.AND or ())
            and (self.OR is None or any(part.holds(record) for part in self.OR))
            and not any(part.holds(record) for part in self.NOT or ())
        )


def literal(text: str, field: str) -> object:
    """Parse a dict as Python prints it, which is how `delete_all` puts one in the query string."""
    if len(text) > LITERAL_CHARS:
        raise TooLarge(f"{field}: This holds at most {LITERAL_CHARS:,} characters.", field=field)
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, OverflowError, MemoryError, RecursionError):
        raise Invalid(f"{field}: This is not a dict of plain values.", field=field) from None

"""What mem0's client sends. An option that would change the outcome, and that Wellkept lacks, is refused by name."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StrictBool, model_validator

from accounts.inputs import Input, Name, Names, parse
from memoryapp.common import limits
from memoryapp.common.fields import Metadata, Text
from memoryapp.conversations.inputs import Message
from memoryapp.mem0.filters import TIME, Filter, Match, Moment, Span, UserId, Wanted, literal

LAST_SECOND = 100_000_000_000


def _end_of(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment + timedelta(days=1), time(), UTC)


def _instant(value: object) -> datetime:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return TIME.validate_python(value)
    if not 0 <= value < LAST_SECOND:
        raise ValueError("Give the seconds since 1970")
    return datetime.fromtimestamp(value, UTC)


Expiry = Annotated[Moment, AfterValidator(_end_of)]
Label = Annotated[Name, Field(max_length=200)]
Timestamp = Annotated[Any, AfterValidator(_instant)]


class Options(Input):
    """These choose a format or a method at mem0. They are accepted, and have no effect."""

    version: Name | None = None
    output_format: Name | None = None
    async_mode: StrictBool | None = None


class Addition(Options):
    verbatim = ("messages",)

    messages: Annotated[list[Message], Field(min_length=1, max_length=limits.BATCH_RECORDS)]
    user_id: UserId
    run_id: Name | None = None
    agent_id: Label | None = None
    app_id: Label | None = None
    infer: StrictBool = True
    metadata: Metadata = {}
    timestamp: Timestamp | None = None
    expiration_date: Expiry | None = None

    @model_validator(mode="before")
    @classmethod
    def _ids_from_filters(cls, data: object) -> object:
        if not isinstance(data, dict) or "filters" not in data:
            return data
        ids = data["filters"]
        if not isinstance(ids, dict) or not ids.keys() <= {"user_id", "run_id", "agent_id", "app_id"}:
            raise ValueError("The filters of add hold only user_id, run_id, agent_id and app_id")
        if any(data.get(name, value) != value for name, value in ids.items()):
            raise ValueError("An id in filters differs from the one beside it")
        return {name: value for name, value in data.items() if name != "filters"} | ids


class Paging(Input):
    page: Annotated[int, Field(ge=1, le=limits.SCOPE_RECORDS)] | None = None
    page_size: Annotated[int, Field(ge=1, le=limits.PAGE)] | None = None


class Reading(Options):
    filters: Filter
    categories: Match | None = None
    metadata: Wanted | None = None
    start_date: Moment | None = None
    end_date: Moment | None = None
    show_expired: Literal[False] = False
    latest_only: StrictBool | None = None
    fields: Names | None = None

    def as_filter(self) -> Filter:
        span = _given(gte=self.start_date, lte=self.end_date)
        beside = _given(categories=self.categories, metadata=self.metadata)
        beside |= {"created_at": Span.model_construct(**span)} if span else {}
        return Filter(AND=[self.filters], **beside)


class Search(Reading):
    query: Text
    top_k: Annotated[int, Field(strict=True, ge=1, le=limits.PAGE)] = 10
    threshold: Annotated[float, Field(strict=True, ge=0, le=1)] | None = None
    rerank: StrictBool | None = None
    keyword_search: StrictBool | None = None


class Update(Input):
    text: Text | None = None
    metadata: Metadata | None = None
    timestamp: Timestamp | None = None
    expiration_date: Expiry | None = None


class Named(Input):
    memory_id: UUID


class NamedUpdate(Named, Update):
    pass


class Updates(Input):
    memories: Annotated[list[NamedUpdate], Field(min_length=1, max_length=limits.BATCH_RECORDS)]


class Deletions(Input):
    memories: Annotated[list[Named], Field(min_length=1, max_length=limits.BATCH_RECORDS)]


class Deletion(Input):
    delete_linked: bool = False


class Sweep(Input):
    """The query of `delete_all`."""

    user_id: str | None = None
    run_id: str | None = None
    agent_id: str | None = None
    app_id: str | None = None
    metadata: str | None = None
    filters: str | None = None

    def as_filter(self) -> Filter:
        given: dict[str, object] = {}
        for name, text in self.given().items():
            given[name] = literal(text, name) if name in ("metadata", "filters") else text
        if "filters" in given:
            return parse(Filter, {"AND": [given.pop("filters")], **given})
        parse(User, _given(user_id=self.user_id))
        return parse(Filter, given)


class User(Input):
    user_id: UserId


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}

"""Declaring routes and shaping their answers. A handler's annotations serve both validation and the schema."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar, cast, get_args, get_origin, get_type_hints

from django.http import StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.utils.urls import remove_query_param, replace_query_param
from typing_extensions import TypedDict

from accounts.actor import Actor
from accounts.inputs import Input
from accounts.models import Person
from memoryapp.common.paging import Page

Download = StreamingHttpResponse
T = TypeVar("T")
U = TypeVar("U")
Handler = TypeVar("Handler", bound=Callable[..., Any])

H = TypeVar("H", bound=Callable[..., Any])


@dataclass(frozen=True)
class Call:
    actor: Actor
    now: datetime
    request: Request


@dataclass(frozen=True)
class Answer(Generic[T]):
    """A status with its data, from a route that has more than one status."""

    status: int
    data: T


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    status: int
    others: Mapping[int, Any]
    tag: str

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @property
    def body(self) -> type[Input]:
        return self.hints.get("body", Input)

    @property
    def query(self) -> type[Input]:
        return self.hints.get("query", Input)

    @property
    def replayable(self) -> bool:
        """Say whether it takes an Idempotency-Key. A DELETE with no answer does not: it may work after its commit."""
        if getattr(self.handler, "reads_only", False):
            return False
        return self.method == "POST" or (self.method == "DELETE" and self.status != 204)

    @property
    def repeatable(self) -> bool:
        """Say whether it may be run twice for one request. A download is logged before its rows are read."""
        return self.method == "GET" and self.hints["return"] is not Download

    @property
    def takes_file(self) -> bool:
        """Say whether its body is a multipart form, and not JSON."""
        return "file" in self.hints

    @property
    def answers(self) -> dict[int, Any]:
        """Map each status to its shape. Where a handler returns a union, the usual shape comes first."""
        shape = self.hints["return"]
        if get_origin(shape) is Answer:
            [shape] = get_args(shape)
            shape = shape if shape in self.others.values() else get_args(shape)[0]
        return {self.status: shape, **self.others}


ROUTES: list[Route] = []


def router(tag: str, table: list[Route] = ROUTES) -> Callable[..., Callable[[Handler], Handler]]:
    """Make the decorator that serves a module's handlers, and lists them under `tag` in the API reference.

    A handler takes a Call, then by name the parts of its path, `body` and `query`.
    """

    def route(
        method: str, path: str, status: int = 200, others: Mapping[int, Any] | None = None
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            table.append(Route(method, path, handler, status, others or {}, tag))
            return handler

        return register

    return route


class Listing(TypedDict, Generic[T]):
    results: list[T]
    next: str | None
    previous: str | None
    count: int


def shaped(shape: type[T], row: object, /, **given: object) -> T:
    """Fill a TypedDict from the row's attributes of the same names, except for the fields `given`."""
    return cast(T, {name: given[name] if name in given else getattr(row, name) for name in shape.__annotations__})


def handle_of(person: Person | None) -> str | None:
    return person.handle if person else None


def listing(call: Call, page: Page[T]) -> Listing[T]:
    first = remove_query_param(call.request.build_absolute_uri(), "cursor")

    def link(cursor: str | None) -> str | None:
        return replace_query_param(first, "cursor", cursor) if cursor else None if cursor is None else first

    return Listing(
        results=page.items, next=link(page.next_cursor), previous=link(page.previous_cursor), count=page.count
    )


def listing_of(call: Call, page: Page[T], present: Callable[[T], U]) -> Listing[U]:
    return listing(call, page.map(lambda items: [present(item) for item in items]))


def reads_only(handler: H) -> H:
    """Mark a POST that changes nothing, and so has nothing to replay."""
    handler.reads_only = True  # type: ignore[attr-defined]
    return handler

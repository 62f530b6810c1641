"""Declaring routes. A handler's annotations say what it takes and gives, for validation and for the schema alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar, get_args, get_origin, get_type_hints

from django.http import StreamingHttpResponse
from rest_framework.request import Request

from accounts.actor import Actor
from accounts.inputs import Input

Download = StreamingHttpResponse
T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Call:
    actor: Actor
    now: datetime
    request: Request


@dataclass(frozen=True)
class Answer(Generic[T]):
    """For a route that has more than one status."""

    status: int
    data: T


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    status: int
    others: Mapping[int, Any]
    tag: str = ""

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
        """Takes an Idempotency-Key. A DELETE with no answer has nothing to lose, and may work on after its commit."""
        return self.method == "POST" or (self.method == "DELETE" and self.status != 204)

    @property
    def takes_file(self) -> bool:
        """Then its body is a multipart form, and not JSON."""
        return "file" in self.hints

    @property
    def answers(self) -> dict[int, Any]:
        """The shape for each status. Where a handler returns a union, the usual shape comes first."""
        shape = self.hints["return"]
        if get_origin(shape) is Answer:
            [shape] = get_args(shape)
            shape = shape if shape in self.others.values() else get_args(shape)[0]
        return {self.status: shape, **self.others}


ROUTES: list[Route] = []


def router(tag: str) -> Callable[..., Callable[[Handler], Handler]]:
    """Make the decorator that serves a module's handlers, and lists them under `tag` in the API reference.

    A handler takes a Call, then by name the parts of its path, `body` and `query`.
    """

    def route(
        method: str, path: str, status: int = 200, others: Mapping[int, Any] | None = None
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            ROUTES.append(Route(method, path, handler, status, others or {}, tag))
            return handler

        return register

    return route

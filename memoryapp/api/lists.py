from collections.abc import Callable
from typing import Generic, TypeVar, cast

from rest_framework.utils.urls import replace_query_param
from typing_extensions import TypedDict

from memoryapp.api.routing import Call
from memoryapp.common.paging import Page

T = TypeVar("T")
U = TypeVar("U")


class Listing(TypedDict, Generic[T]):
    results: list[T]
    next: str | None
    count: int


def shaped(shape: type[T], row: object, **given: object) -> T:
    """Fill a TypedDict from the row's attributes of the same names, except for the fields `given`."""
    return cast(T, {name: given[name] if name in given else getattr(row, name) for name in shape.__annotations__})


def listing(call: Call, page: Page[T]) -> Listing[T]:
    following = page.next_cursor and replace_query_param(call.request.build_absolute_uri(), "cursor", page.next_cursor)
    return {"results": page.items, "next": following, "count": page.count}


def listing_of(call: Call, page: Page[T], present: Callable[[T], U]) -> Listing[U]:
    return listing(call, page.map(lambda items: [present(each) for each in items]))

"""Cursor paging, for the API and the panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from operator import attrgetter
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from django.core import signing
from django.db.models import Model, Q, QuerySet
from pydantic import Field

from accounts.errors import Invalid
from accounts.inputs import Input, Slug
from memoryapp.common import limits

Day = Annotated[date, Field(ge=date(1900, 1, 1), lt=date(9000, 1, 1), description="A day in the person's time zone.")]


class Paging(Input):
    limit: Annotated[int, Field(ge=1, le=limits.PAGE)] = 50
    cursor: Annotated[str, Field(max_length=2000)] | None = None


class DatedFilter(Paging):
    purpose: Slug | None = None
    since: Day | None = None
    until: Day | None = None


T = TypeVar("T")
U = TypeVar("U")
M = TypeVar("M", bound=Model)
NEWEST = ("-created_at", "-id")


@dataclass(frozen=True)
class Page(Generic[T]):
    """`previous_cursor` is None on the first page, and empty on the second, as the first needs no cursor."""

    items: list[T]
    count: int
    next_cursor: str | None
    previous_cursor: str | None = None

    def map(self, convert: Callable[[list[T]], Sequence[U]]) -> "Page[U]":
        return Page(list(convert(self.items)), self.count, self.next_cursor, self.previous_cursor)


def paginate(rows: QuerySet[M], paging: Paging, order: Sequence[str] = NEWEST) -> Page[M]:
    """Return one page. `order` must be total, and its fields not null."""
    signer = signing.Signer(salt=f"{rows.model._meta.label}:{','.join(order)}")

    def cursor_after(row: M) -> str:
        return signer.sign_object([str(attrgetter(field.lstrip("-").replace("__", "."))(row)) for field in order])

    rows, onward, previous = rows.order_by(*order), Q(), None
    if paging.cursor:
        onward = _after(order, _read_cursor(signer, paging.cursor))
        earlier = rows.exclude(onward).reverse()[paging.limit : paging.limit + 1]
        previous = next(map(cursor_after, earlier), "")
    items = list(rows.filter(onward)[: paging.limit + 1])
    following = cursor_after(items[-2]) if len(items) > paging.limit else None
    return Page(items[: paging.limit], rows.count(), following, previous)


def paginate_ranked(rows: QuerySet[M], paging: Paging, ranked: Sequence[UUID]) -> Page[M]:
    """Return one page in the order of `ranked`, which has every row's id.

    A page starts after the last row of the one before, or where that row was if it has gone.
    """
    signer = signing.Signer(salt=f"{rows.model._meta.label}:ranked")
    present = set(rows.values_list("pk", flat=True))
    ids = [row_id for row_id in ranked if row_id in present]
    start = 0
    if paging.cursor:
        last, place = _read_cursor(signer, paging.cursor)
        start = ids.index(UUID(last)) + 1 if UUID(last) in present else place
    page = _slice(ids, start, paging.limit, lambda place: signer.sign_object([str(ids[place - 1]), place - 1]))
    return page.map(lambda shown: sorted(rows.filter(pk__in=shown), key=lambda row: shown.index(row.pk)))


def _after(order: Sequence[str], values: Sequence[Any]) -> Q:
    name = order[0].lstrip("-")
    beyond = Q(**{f"{name}__{'lt' if order[0].startswith('-') else 'gt'}": values[0]})
    return beyond | Q(**{name: values[0]}) & _after(order[1:], values[1:]) if order[1:] else beyond


def within_days(filters: DatedFilter, zone: tzinfo, field: str = "created_at") -> Q:
    """Match from the start of `since` to the end of `until`, as the person's own calendar has them."""
    days = Q()
    if filters.since:
        days &= Q(**{f"{field}__gte": datetime.combine(filters.since, time(), zone)})
    if filters.until:
        days &= Q(**{f"{field}__lt": datetime.combine(filters.until + timedelta(days=1), time(), zone)})
    return days


def paginate_list(items: Sequence[T], paging: Paging, name: str) -> Page[T]:
    """Return one page of a list that was worked out in memory. Its cursor is a place in the list."""
    signer = signing.Signer(salt=name)
    start = _read_cursor(signer, paging.cursor) if paging.cursor else 0
    return _slice(items, start, paging.limit, signer.sign_object)


def _slice(items: Sequence[T], start: int, limit: int, cursor_at: Callable[[int], str]) -> Page[T]:
    end, back = start + limit, min(start, len(items)) - limit
    previous = cursor_at(back) if back > 0 else "" if start else None
    return Page(list(items[start:end]), len(items), cursor_at(end) if end < len(items) else None, previous)


def _read_cursor(signer: signing.Signer, cursor: str) -> Any:
    try:
        return signer.unsign_object(cursor)
    except signing.BadSignature:
        raise Invalid("cursor: This is not a cursor that this list gave out.", field="cursor") from None

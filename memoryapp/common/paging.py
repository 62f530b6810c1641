"""Cursor paging, for the API and the panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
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
    items: list[T]
    count: int
    next_cursor: str | None

    def map(self, convert: Callable[[list[T]], Sequence[U]]) -> "Page[U]":
        return Page(list(convert(self.items)), self.count, self.next_cursor)


def paginate(rows: QuerySet[M], paging: Paging, order: Sequence[str] = NEWEST) -> Page[M]:
    """Return one page. `order` must be total, and its fields not null."""
    salt = f"{rows.model._meta.label}:{','.join(order)}"
    count = rows.count()
    if paging.cursor:
        rows = rows.filter(_after(order, _read_cursor(signing.Signer(salt=salt), paging.cursor)))
    items = list(rows.order_by(*order)[: paging.limit + 1])
    if len(items) <= paging.limit:
        return Page(items, count, None)
    items.pop()
    last = [str(getattr(items[-1], field.lstrip("-"))) for field in order]
    return Page(items, count, signing.Signer(salt=salt).sign_object(last))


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
    shown = ids[start : start + paging.limit]
    items = sorted(rows.filter(pk__in=shown), key=lambda row: shown.index(row.pk))
    if (end := start + len(shown)) >= len(ids):
        return Page(items, len(ids), None)
    return Page(items, len(ids), signer.sign_object([str(shown[-1]), end - 1]))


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
    end = start + paging.limit
    return Page(list(items[start:end]), len(items), signer.sign_object(end) if end < len(items) else None)


def _read_cursor(signer: signing.Signer, cursor: str) -> Any:
    try:
        return signer.unsign_object(cursor)
    except signing.BadSignature:
        raise Invalid("cursor: This is not a cursor that this list gave out.", field="cursor") from None

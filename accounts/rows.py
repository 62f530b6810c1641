"""Reading and writing rows with SQL that is built once.

Building a query costs the ORM several times what the database takes to answer it. That matters only for what runs on
every recall or for every record of a batch; everything else uses the ORM, as this relies on Django's internals.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from itertools import starmap
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

from accounts.prepared import execute, select

M = TypeVar("M", bound=models.Model)
Reader = Callable[[Any], Any]

# The drivers take these fields' values as they are.
_PLAIN = (models.CharField, models.TextField, models.BooleanField, models.IntegerField, models.FloatField)


def db_id(value: UUID | None) -> Any:
    """Return an id as a parameter of raw SQL."""
    return value if value is None or connection.vendor == "postgresql" else value.hex


class Columns:
    """Reads some columns, each named in SQL, as the values of the fields that they store."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._select = f"SELECT {', '.join(starmap(_as_stored, fields.items()))} FROM "
        self._readers = [(at, read) for at, field in enumerate(fields.values()) if (read := _reader(field))]

    def read(self, source: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        """`source` is all that follows FROM."""
        columns: list[Iterable[Any]] = list(zip(*select(self._select + source, *parameters), strict=True))
        for at, read in self._readers if columns else ():
            columns[at] = map(read, columns[at])
        return zip(*columns, strict=True)


class Table(Generic[M]):
    """Reads a model's rows by a raw condition, like `select_related(related).filter(...)`."""

    def __init__(self, model: type[M], related: str | None = None) -> None:
        self._model = model
        self._link: Any = related and model._meta.get_field(related)

    @cached_property
    def _compiled(self) -> tuple[Columns, str]:
        tables = [self._model, *([self._link.related_model] if self._link else [])]
        fields = [field for table in tables for field in table._meta.concrete_fields]
        joined = self._model._meta.db_table
        if link := self._link:
            joined += (
                f" LEFT JOIN {link.related_model._meta.db_table} ON {_column(link)} = {_column(link.target_field)}"
            )
        return Columns({_column(field): field for field in fields}), joined

    def where(self, condition: str, *parameters: Any) -> list[M]:
        columns, tables = self._compiled
        return list(map(self._instance, columns.read(f"{tables} WHERE {condition}", *parameters)))

    def first(self, condition: str, *parameters: Any) -> M | None:
        return next(iter(self.where(condition, *parameters)), None)

    def _instance(self, row: Sequence[Any]) -> M:
        made, link = _loaded(self._model, row), self._link
        if link and getattr(made, link.attname) is not None:
            made._state.fields_cache = {link.name: _loaded(link.related_model, row[len(_names(self._model)) :])}
        return made


def _column(field: Any) -> str:
    return f'"{field.model._meta.db_table}"."{field.column}"'


def _as_stored(column: str, field: Any) -> str:
    """Keep the driver from converting what `_reader` does more quickly."""
    if connection.vendor == "sqlite":
        return f"+{column}"
    return f"{column}::text" if isinstance(field, models.JSONField) else column


def _reader(field: Any) -> Reader | None:
    """Return what turns the driver's value into the field's, unless they are the same."""
    stored = field.target_field if field.is_relation else field
    if isinstance(stored, models.JSONField):
        return _json
    if hasattr(stored, "from_db_value"):
        return lambda value: stored.from_db_value(value, None, connection)
    return _FROM_SQLITE.get(stored.get_internal_type()) if connection.vendor == "sqlite" else None


def _json(text: str | None) -> Any:
    return None if text is None else [] if text == "[]" else {} if text == "{}" else json.loads(text)


# Ids and times recur from row to row, and their objects cannot be changed, so one serves for all.
@lru_cache(256)
def _id(digits: str | None) -> UUID | None:
    return None if digits is None else UUID(int=int(digits, 16))


@lru_cache(256)
def _time(text: str | None) -> datetime | None:
    return None if text is None else datetime.fromisoformat(f"{text}Z")


_FROM_SQLITE: dict[str, Reader] = {"UUIDField": _id, "DateTimeField": _time, "BooleanField": {0: False, 1: True}.get}


def _loaded(model: type[M], values: Sequence[Any]) -> M:
    """Build an instance from the first values, as unpickling would: without `__init__` and its signals."""
    made, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    made.__dict__ = dict(zip(_names(model), values, strict=False), _state=state)
    return made


@cache
def _names(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def insert(rows: Sequence[models.Model]) -> None:
    """Save new rows of one model. An id that the database chooses is not read back."""
    if not rows:
        return
    sql, names, adapted = _insertion(type(rows[0]))
    database = connections[DEFAULT_DB_ALIAS]
    table = [[getattr(row, name) for name in names] for row in rows]
    for at, field in adapted:
        # Neighbours in a batch mostly share their scope, times and editor.
        last = ready = None
        for values in table:
            if values[at] is not last:
                last, ready = values[at], field.get_db_prep_save(values[at], database)
            values[at] = ready
    execute(sql, table)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    """Save these fields of rows of one model. `bulk_update` would build a CASE for every row and field."""
    if not rows:
        return
    meta, database = rows[0]._meta, connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [*map(meta.get_field, names), meta.pk]
    *assignments, key = (f"{database.ops.quote_name(field.column)} = %s" for field in fields)
    sql = f"UPDATE {database.ops.quote_name(meta.db_table)} SET {', '.join(assignments)} WHERE {key}"
    table = [[field.get_db_prep_save(getattr(row, field.attname), database) for field in fields] for row in rows]
    execute(sql, table)


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[str], list[tuple[int, Any]]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    adapted = [(at, field) for at, field in enumerate(fields) if not isinstance(field, _PLAIN)]
    return sql, [field.attname for field in fields], adapted

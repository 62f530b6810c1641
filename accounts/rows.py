"""Reading and writing rows with SQL that is built once.

Building a query costs the ORM several times what the database takes to answer it. That matters only for what runs on
every recall, every turn of a chat or every record of a batch. The rest uses the ORM, as this relies on its internals.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

from accounts.prepared import execute, select

M = TypeVar("M", bound=models.Model)
Reader = Callable[[Any], Any]

# The drivers take these fields' values as they are.
_PLAIN = (models.CharField, models.TextField, models.BooleanField, models.IntegerField, models.FloatField)


@cache
def on_postgresql() -> bool:
    return connection.vendor == "postgresql"


def db_id(value: UUID | None) -> Any:
    """Return an id as a parameter of raw SQL."""
    return value if value is None or on_postgresql() else value.hex


def db_value(model: type[models.Model], name: str, value: object) -> Any:
    """Return a value of the model's field as a parameter of raw SQL."""
    field: Any = model._meta.get_field(name)
    return field.get_db_prep_value(value, connections[DEFAULT_DB_ALIAS])


class Columns:
    """Reads some columns, each named in SQL, as the values of the fields that they store."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._select = _selecting(fields)
        self._values = _compiled(list(fields.values()), lambda values: f"({', '.join(values)},)")

    def read(self, source: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        """`source` is all that follows FROM."""
        return starmap(self._values, select(self._select + source, *parameters))


class Table(Generic[M]):
    """Reads a model's rows by a raw condition, like `select_related(related).filter(...)`."""

    def __init__(self, model: type[M], related: str | None = None) -> None:
        self._model = model
        self._link: Any = related and model._meta.get_field(related)

    @cached_property
    def _reading(self) -> tuple[str, Callable[..., tuple[dict[str, Any], ...]]]:
        tables = [self._model, *([self._link.related_model] if self._link else [])]
        fields = [field for table in tables for field in table._meta.concrete_fields]
        joined = self._model._meta.db_table
        if link := self._link:
            joined += (
                f" LEFT JOIN {link.related_model._meta.db_table} ON {_column(link)} = {_column(link.target_field)}"
            )

        def by_name(values: Iterator[str]) -> str:
            pairs = ([f"{field.attname!r}: {next(values)}" for field in each._meta.concrete_fields] for each in tables)
            return "(" + "".join(f"{{{', '.join(own)}, '_state': None}}, " for own in pairs) + ")"

        return f"{_selecting({_column(field): field for field in fields})}{joined} WHERE ", _compiled(fields, by_name)

    def where(self, condition: str, *parameters: Any) -> list[M]:
        (start, read), model, link = self._reading, self._model, self._link
        rows = starmap(read, select(start + condition, *parameters))
        if not link:
            return [_instance(model, values) for [values] in rows]
        found, related = [], link.related_model
        for values, theirs in rows:
            found.append(row := _instance(model, values))
            if values[link.attname] is not None:
                row._state.fields_cache = {link.name: _instance(related, theirs)}
        return found

    def first(self, condition: str, *parameters: Any) -> M | None:
        return next(iter(self.where(condition, *parameters)), None)


def _compiled(fields: Sequence[Any], result: Callable[[Iterator[str]], str]) -> Callable[..., Any]:
    """Make a function of one row's columns, as `dataclasses` makes an `__init__`. `result` arranges their values.

    It takes a third of the time of a loop over the fields. Its source holds nothing but their names.
    """
    readers = {f"read{at}": read for at, field in enumerate(fields) if (read := _reader(field))}
    columns = [f"c{at}" for at in range(len(fields))]
    values = (
        f"None if {name} is None else read{at}({name})" if f"read{at}" in readers else name
        for at, name in enumerate(columns)
    )
    function: Callable[..., Any] = eval(f"lambda {', '.join(columns)}: {result(values)}", readers)
    return function


def _selecting(fields: Mapping[str, Any]) -> str:
    return f"SELECT {', '.join(starmap(_as_stored, fields.items()))} FROM "


def _column(field: Any) -> str:
    return f'"{field.model._meta.db_table}"."{field.column}"'


def _as_stored(column: str, field: Any) -> str:
    """Keep the driver from converting what `_reader` does more quickly."""
    if not on_postgresql():
        return f"+{column}"
    return f"{column}::text" if isinstance(field, models.JSONField) else column


def _stored(field: Any) -> Any:
    return field.target_field if field.is_relation else field


def _reader(field: Any) -> Reader | None:
    """Return what turns the driver's value into the field's, unless they are the same."""
    stored = _stored(field)
    if isinstance(stored, models.JSONField):
        return _json
    if hasattr(stored, "from_db_value"):
        return lambda value: stored.from_db_value(value, None, connection)
    return None if on_postgresql() else _FROM_SQLITE.get(stored.get_internal_type())


def _json(text: str) -> Any:
    return [] if text == "[]" else {} if text == "{}" else json.loads(text)


# Ids and times recur from row to row, and their objects cannot be changed, so one serves for all.
@lru_cache(256)
def id_of(number: int) -> UUID:
    """Return the id with this `int`. It is mostly the very object that a row has, which is quicker to look up."""
    return UUID(int=number)


@lru_cache(256)
def _id(digits: str) -> UUID:
    return id_of(int(digits, 16))


@lru_cache(256)
def _time(text: str) -> datetime:
    return datetime.fromisoformat(f"{text}Z")


_FROM_SQLITE: dict[str, Reader] = {"UUIDField": _id, "DateTimeField": _time, "BooleanField": bool}


class _Stored(ModelState):
    adding, db = False, DEFAULT_DB_ALIAS


def _instance(model: type[M], values: dict[str, Any], state: type[ModelState] = _Stored) -> M:
    """Build an instance as unpickling would: without `__init__` and its signals."""
    made, values["_state"] = object.__new__(model), state()
    made.__dict__ = values
    return made


def new(model: type[M], /, **values: Any) -> M:
    """Make a row for `insert`, more quickly than `model(**values)`. Name a foreign key's id, not its object."""
    return _instance(model, {name: default() for name, default in _defaults(model, tuple(values))} | values, ModelState)


@cache
def _defaults(model: type[models.Model], given: tuple[str, ...]) -> list[tuple[str, Callable[[], Any]]]:
    defaults = {field.attname: field.get_default for field in model._meta.concrete_fields}
    if unknown := set(given).difference(defaults):
        raise TypeError(f"{model.__name__} has no column {unknown.pop()}")
    return [(name, default) for name, default in defaults.items() if name not in given]


def insert(rows: Sequence[models.Model]) -> None:
    """Save new rows of one model. An id that the database chooses is not read back."""
    if not rows:
        return
    sql, values_of, adapted = _insertion(type(rows[0]))
    database = connections[DEFAULT_DB_ALIAS]
    table = [list(values_of(row)) for row in rows]
    for at, field, is_id in adapted:
        # Neighbours in a batch mostly share their scope, times and editor.
        last = ready = None
        for values in table:
            if values[at] is not last:
                last = values[at]
                ready = db_id(last) if is_id and type(last) is UUID else field.get_db_prep_save(last, database)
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
def _insertion(model: type[models.Model]) -> tuple[str, Callable[[Any], Any], list[tuple[int, Any, bool]]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    adapted = [
        (at, field, _stored(field).get_internal_type() == "UUIDField")
        for at, field in enumerate(fields)
        if not isinstance(field, _PLAIN)
    ]
    return sql, attrgetter(*(field.attname for field in fields)), adapted

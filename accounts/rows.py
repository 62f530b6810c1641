"""Reading and writing rows with SQL that is built once.

Building a query costs the ORM several times what the database takes to answer it. That matters only for what runs on
every recall or for every record of a batch; everything else uses the ORM. This relies on Django's
internals, so each part is kept only for what it saves: docs/measurements/speed.md has the figures.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)

# The drivers take these fields' values as they are.
_PLAIN = (models.CharField, models.TextField, models.BooleanField, models.IntegerField, models.FloatField)


def db_id(value: UUID | None) -> Any:
    """Return an id as a parameter of raw SQL."""
    return value if value is None or connection.vendor == "postgresql" else value.hex


def select(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


class Table(Generic[M]):
    """Reads a model's rows by a raw condition, like `select_related(related).filter(...)`."""

    def __init__(self, model: type[M], related: str | None = None) -> None:
        self._model, self._related = model, related

    @cached_property
    def _compiled(self) -> tuple[str, list[Any]]:
        rows = self._model._default_manager.order_by()
        query = (rows.select_related(self._related) if self._related else rows).query
        compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
        sql, _ = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return sql, [(at, _reader(convert, column)) for at, (steps, column) in converters.items() for convert in steps]

    def where(self, condition: str, *parameters: Any) -> list[M]:
        sql, converters = self._compiled
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(f"{sql} WHERE {condition}", parameters)
            rows = [list(row) for row in cursor.fetchall()]
        for at, read in converters:
            for row in rows:
                if row[at] is not None:
                    row[at] = read(row[at])
        return [self._instance(row) for row in rows]

    def first(self, condition: str, *parameters: Any) -> M | None:
        return next(iter(self.where(condition, *parameters)), None)

    def _instance(self, row: list[Any]) -> M:
        made = _loaded(self._model, row)
        link: Any = self._related and self._model._meta.get_field(self._related)
        if link and getattr(made, link.attname) is not None:
            link.set_cached_value(made, _loaded(link.related_model, row[len(_names(self._model)) :]))
        return made


def _reader(convert: Any, column: Any) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        return convert(value, column, connection)

    # Ids and times recur from row to row, and their objects cannot be changed, so one serves for all.
    shareable = not isinstance(column.output_field, models.JSONField)
    return lru_cache(256)(read) if shareable else read


def _loaded(model: type[M], values: Sequence[Any]) -> M:
    """Build an instance from the first values, as unpickling would: without `__init__` and its signals."""
    made = model.__new__(model)
    made.__dict__.update(zip(_names(model), values, strict=False), _state=ModelState())
    made._state.adding, made._state.db = False, DEFAULT_DB_ALIAS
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
    with database.cursor() as cursor:
        cursor.executemany(sql, table)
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
    with database.cursor() as cursor:
        cursor.executemany(sql, table)


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[str], list[tuple[int, Any]]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    adapted = [(at, field) for at, field in enumerate(fields) if not isinstance(field, _PLAIN)]
    return sql, [field.attname for field in fields], adapted

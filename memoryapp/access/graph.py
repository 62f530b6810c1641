"""Walks over the dependencies, each one recursive query however deep it goes."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models.expressions import RawSQL

from accounts.rows import Columns
from memoryapp.common.sql import as_id, id_list
from memoryapp.models import Dependency

EDGES = "memoryapp_dependency d"
PRESENT_EDGES = f"{EDGES} CROSS JOIN memoryapp_record r"
NO_REPLY = " AND r.kind <> 'message'"
# OFFSET 0 keeps each a look-up in this order. Given joins, PostgreSQL crosses whole tables that it believes are empty.
_LOOK_UPS = """
    LATERAL (SELECT * FROM memoryapp_dependency WHERE revision_id = above.id OFFSET 0) edge,
    LATERAL (SELECT * FROM memoryapp_record WHERE id = edge.record_id OFFSET 0) record,
    LATERAL (SELECT * FROM memoryapp_record WHERE id = edge.parent_id OFFSET 0) parent,
    LATERAL (SELECT * FROM memoryapp_revision WHERE id = edge.parent_revision_id OFFSET 0) parent_revision
"""
_LOOK_UPS_IN_SQLITE = """
    CROSS JOIN memoryapp_dependency edge ON edge.revision_id = above.id
    CROSS JOIN memoryapp_record record ON record.id = edge.record_id
    CROSS JOIN memoryapp_record parent ON parent.id = edge.parent_id
    CROSS JOIN memoryapp_revision parent_revision ON parent_revision.id = edge.parent_revision_id
"""


def _walk(seed: str, parameters: Sequence[Any], *, to: str, tables: str = EDGES, where: str) -> RawSQL:
    """Return the seed's ids, and all reached from them. Both forms force an index look-up for each step."""
    if connection.vendor == "postgresql":
        step = f"SELECT s.id FROM walk, LATERAL (SELECT {to} AS id FROM {tables} WHERE {where} OFFSET 0) s"
    else:
        step = f"SELECT {to} FROM walk CROSS JOIN {tables} WHERE {where}"
    return RawSQL(f"WITH RECURSIVE walk(id) AS ({seed} UNION {step}) SELECT id FROM walk", parameters)


def fetch(ids: RawSQL) -> set[UUID]:
    with connection.cursor() as cursor:
        cursor.execute(ids.sql, ids.params)
        return {as_id(row[0]) for row in cursor.fetchall()}


def descendants(record_ids: Iterable[UUID], *, replies: bool = True) -> set[UUID]:
    """Return the records whose present revision rests on one of these, directly or not, and through replies or not."""
    roots = set(record_ids)
    seed, ids = id_list(roots)
    where = f"d.parent_id = walk.id AND r.id = d.record_id AND r.head_id = d.revision_id{'' if replies else NO_REPLY}"
    return fetch(_walk(seed, [ids], to="d.record_id", tables=PRESENT_EDGES, where=where)) - roots


def ever_drawn_from(record_ids: Iterable[UUID], *, replies: bool = True) -> set[UUID]:
    """Return these records, and those with any version that rests on one of them, directly or not."""
    seed, ids = id_list(record_ids)
    tables = f"{PRESENT_EDGES} CROSS JOIN memoryapp_revision v"
    where = "d.parent_id = walk.id AND r.id = d.record_id AND v.id = d.revision_id AND v.version IS NOT NULL"
    return fetch(_walk(seed, [ids], to="d.record_id", tables=tables, where=where + ("" if replies else NO_REPLY)))


def revisions_and_ancestors(revision_ids: Iterable[UUID]) -> RawSQL:
    seed, ids = id_list(revision_ids)
    return _walk(seed, [ids], to="d.parent_revision_id", where="d.revision_id = walk.id")


def edges_above(revision_ids: Iterable[UUID], *fields: str) -> list[tuple[Any, ...]]:
    """Return these fields of each dependency of the revisions and their ancestors, as `values_list` would."""
    revisions = revisions_and_ancestors(revision_ids)
    if connection.vendor != "postgresql":
        return list(_edge_columns(fields).read(f"({revisions.sql}) above {_LOOK_UPS_IN_SQLITE}", *revisions.params))
    # Not prepared: a plan kept from when the tables were small would scan them for each edge.
    columns = (field.replace("__", ".") if "__" in field else f"edge.{field}" for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(columns)} FROM ({revisions.sql}) above, {_LOOK_UPS}", revisions.params)
        return list(cursor.fetchall())


@cache
def _edge_columns(fields: tuple[str, ...]) -> Columns:
    columns = {}
    for field in fields:
        link, _, name = field.rpartition("__")
        model: Any = Dependency._meta.get_field(link).related_model if link else Dependency
        columns[f"{link or 'edge'}.{name}"] = model._meta.get_field(name)
    return Columns(columns)


def revisions_and_descendants(seed: str, parameters: Sequence[Any]) -> RawSQL:
    return _walk(seed, parameters, to="d.revision_id", where="d.parent_revision_id = walk.id")

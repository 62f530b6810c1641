"""Helpers for building queries."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Q

from accounts.rows import on_postgresql


def id_list(ids: Iterable[uuid.UUID]) -> tuple[str, Any]:
    """SQL that selects any number of ids, and its single parameter."""
    if on_postgresql():
        return "SELECT unnest(%s::uuid[])", list(ids)
    return "SELECT value FROM json_each(%s)", json.dumps([row_id.hex for row_id in ids])


def in_ids(ids: Iterable[uuid.UUID]) -> models.expressions.RawSQL:
    """For `field__in=in_ids(ids)`: one query whatever the count, where a plain list meets the limit on parameters."""
    sql, parameter = id_list(ids)
    return models.expressions.RawSQL(sql, [parameter])


def as_id(value: uuid.UUID | str) -> uuid.UUID:
    """An id from a row of raw SQL."""
    return value if isinstance(value, uuid.UUID) else uuid.UUID(value)


def given_filters(**fields: object) -> Q:
    """Equality on each field that was given a value."""
    return Q(**{name: value for name, value in fields.items() if value is not None})


def ids_of(rows: models.QuerySet[Any]) -> set[uuid.UUID]:
    return set(rows.values_list("id", flat=True))


def referred_to(model: type[models.Model], *, but: Iterable[type[models.Model]]) -> Q:
    """Match the rows that a row of any other table, in any app, has a foreign key to."""
    relations = [each for each in model._meta.get_fields(include_hidden=True) if isinstance(each, models.ManyToOneRel)]
    referring = (
        each.field.model._default_manager.filter(**{each.field.name: models.OuterRef("pk")})
        for each in relations
        if each.field.model not in but
    )
    return Q(*map(models.Exists, referring), _connector=Q.OR)

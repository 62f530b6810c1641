"""Noting changes to rows, such as a role or a pause, in the fields that hold no words.

Flags, numbers, times and ids are noted unless a table says otherwise, so a new one outlasts a restore by itself.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Model, QuerySet

from accounts.models import Key, Person
from memoryapp.common.sql import in_ids
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import RowAdded, RowsChanged
from memoryapp.models import Proposal, Purpose, Record, Scope, Webhook

WORDLESS = (models.BooleanField, models.IntegerField, models.DateTimeField, models.UUIDField, models.ForeignKey)
# Stands for a person's groups or a record's readers, as the groups' `name`s, which are ids.
GROUPS = "groups"


@dataclass(frozen=True)
class Kept:
    """How the ledger treats a table's fields."""

    # Text and JSON that hold only our own codes, or the names of purposes, policies and tools.
    codes: Collection[str] = ()
    # Counters, and what has an entry of its own.
    ignored: Collection[str] = ()
    # Words and secrets whose old value must not come back. Only the fact that one changed is noted.
    secret: Collection[str] = ()
    # For a row that is added again: what stands in for its words.
    blanks: Mapping[str, Any] = field(default_factory=dict)


# Higher apps add theirs in `ready()`.
TABLES: dict[type[Model], Kept] = {
    Person: Kept(codes=["role"], ignored=["is_active", "sign_in_epoch", "last_login"], secret=["password", "email"]),
    Key: Kept(
        codes=["purposes", "default_purpose", "policies", "proxy"],
        ignored=["rate_minute", "rate_used", "last_used_at", "revoked_at"],
    ),
    Scope: Kept(codes=["assistant_writes"], ignored=["epoch", "recall_epoch", "counter", "written", "size"]),
    Purpose: Kept(codes=["assistant_writes", "review_by", "excluded_topics"]),
    Proposal: Kept(codes=["status"]),
    Record: Kept(codes=["status"]),
    Webhook: Kept(codes=["events"], ignored=["busy_until", "old_secrets"], secret=["url", "secret"]),
}


def wordless_fields(model: type[Model]) -> list[str]:
    kept = TABLES[model]
    return [
        column.attname
        for column in model._meta.fields
        if column.name in kept.codes
        or (isinstance(column, WORDLESS) and not column.primary_key and column.name not in kept.ignored)
    ]


@contextmanager
def watching(rows: QuerySet[Any], now: datetime) -> Iterator[None]:
    """Note what the block changes in these rows, or that it deletes them. Enter it under the change's locks."""
    model, before = rows.model, _states(rows)
    yield
    after, secret = _states(model._default_manager.filter(id__in=in_ids(before))), set(TABLES[model].secret)
    entries = []
    for row_id, old in before.items():
        new = after.get(row_id, {})
        changed = {name for name in new if new[name] != old[name]}
        if changed or not new:
            entry = RowsChanged(tenant=old["tenant_id"], table=model._meta.label_lower, rows={row_id}, deleted=not new)
            entry.fields, entry.lost = {name: new[name] for name in changed - secret}, changed & secret
            entries.append(entry)
    ledger.note(now, *entries)


def _states(rows: QuerySet[Any]) -> dict[UUID, dict[str, Any]]:
    states = {row["id"]: row for row in rows.values("id", *wordless_fields(rows.model), *TABLES[rows.model].secret)}
    if rows.model is Person:
        for state in states.values():
            state[GROUPS] = []
        for person_id, name in rows.exclude(groups=None).order_by("groups__name").values_list("id", "groups__name"):
            states[person_id][GROUPS].append(name)
    return states


def note_set(tenant_id: UUID, model: type[Model], ids: Collection[UUID], now: datetime, **fields: Any) -> None:
    """Note new values that the caller knows, which saves reading the rows twice."""
    if ids:
        ledger.note(now, RowsChanged(tenant=tenant_id, table=model._meta.label_lower, rows=set(ids), fields=fields))


def note_added(tenant_id: UUID, now: datetime, *rows: Model) -> None:
    """Note new rows that must not be missing after a restore, such as the proof that an action was authorized."""
    entries = [
        RowAdded(
            tenant=tenant_id,
            table=row._meta.label_lower,
            row=row.pk,
            fields={name: getattr(row, name) for name in wordless_fields(type(row))},
        )
        for row in rows
    ]
    ledger.note(now, *entries)

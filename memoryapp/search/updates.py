"""Changing records in a way that the search indexes can follow."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, Subquery

from memoryapp.common.sql import in_ids
from memoryapp.models import Record, Scope


def update_records(ids: Collection[UUID], **fields: Any) -> int:
    """Change records so that every process's search index notices. No record is changed any other way."""
    records = Record.objects.filter(id__in=in_ids(ids))
    Scope.objects.filter(id__in=records.values("scope_id")).update(counter=F("counter") + 1)
    return records.update(seq=Subquery(Scope.objects.filter(id=OuterRef("scope_id")).values("counter")), **fields)

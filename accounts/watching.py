"""Letting higher apps see a change to people's or keys' rights. The ledger needs each one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from typing import Any

from django.db.models import Model, QuerySet

# Each is entered before the change and left after it, in its transaction. Apps add theirs in `ready()`.
WATCHERS: list[Callable[[QuerySet[Any], datetime], AbstractContextManager[None]]] = []


@contextmanager
def watched(rows: Model | QuerySet[Any], now: datetime) -> Iterator[None]:
    """Wrap a change to a row, or to several, under its locks."""
    found = QuerySet(rows._meta.model).filter(pk=rows.pk) if isinstance(rows, Model) else rows
    with ExitStack() as stack:
        for watch in WATCHERS:
            stack.enter_context(watch(found.all(), now))
        yield

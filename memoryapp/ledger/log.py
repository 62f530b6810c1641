"""Keeping the ledger, from which a restore does again what was erased, changed or withdrawn after the backup.

An entry is a row that commits with its change, so one that rolled back leaves none. It is copied to this machine's
ledger file before the change is acknowledged. A database has taken in exactly the entries that it has rows for.
"""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from accounts.errors import Conflict
from accounts.factors import Proofs
from accounts.locks import awaited_handle
from accounts.models import Person, Tenant
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger.entries import PERSONAL, ActiveSet, Entry, Erased, KeysRevoked, Named, PersonRemoved, ProofsSet
from memoryapp.ledger.file import LedgerUnavailable, StoredEntry
from memoryapp.models import LedgerEntry, Scope
from memoryapp.slices import changes

logger = logging.getLogger(__name__)

_replaying: ContextVar[bool] = ContextVar("replaying", default=False)


class _Unkept(threading.local):
    """The entries that this thread has noted, and has yet to copy to the file."""

    def __init__(self) -> None:
        self.ids: list[UUID] = []


_unkept = _Unkept()


def note(now: datetime, *entries: Entry) -> None:
    """Add entries to the ledger. Call it in the transaction of the change that they describe."""
    if _replaying.get() or not entries:
        return
    rows = [
        LedgerEntry(
            id=changes.new_id(),
            kind=entry.kind,
            tenant=entry.tenant,
            person=entry.person,
            data=entry.model_dump(mode="json", exclude={"tenant", "person"}, exclude_defaults=True),
            at=now,
        )
        for entry in entries
    ]
    LedgerEntry.objects.bulk_create(rows)
    _unkept.ids += [row.id for row in rows]
    transaction.on_commit(_keep_noted)


def _keep_noted() -> None:
    """Copy all of a transaction's entries in one write. Those that rolled back have no rows."""
    ids, _unkept.ids = _unkept.ids, []
    if ids:
        _keep(LedgerEntry.objects.filter(id__in=in_ids(ids)))


def note_named(whose: Person | Scope, now: datetime) -> None:
    """Let a restore make this person or scope again. Call it before noting a choice that must outlast their loss."""
    scope, person = (whose, whose.owner) if isinstance(whose, Scope) else (None, whose)
    named = Named(tenant=whose.tenant_id)
    if person:
        named.person, named.handle = person.id, awaited_handle(person.tenant_id, person.handle)
    if scope:
        named.scope, named.purpose, named.settings = scope.id, scope.purpose, scope.settings_id
        named.private = scope.settings.private
    note(now, named)


def note_removal(person: Person, receipt_id: UUID, now: datetime) -> None:
    LedgerEntry.objects.filter(person=person.id, kind__in=PERSONAL).update(data={})
    erasures = list(LedgerEntry.objects.filter(person=person.id, kind=Erased.kind))
    for entry in erasures:
        entry.data["purpose"] = None
    LedgerEntry.objects.bulk_update(erasures, ["data"], batch_size=100)
    note(now, PersonRemoved(tenant=person.tenant_id, person=person.id, receipt=receipt_id))


def confirm(at: datetime) -> None:
    """Copy a request's entries to the file before its answer is repeated, as its process may have died first."""
    if (entries := LedgerEntry.objects.filter(at=at)).exists():
        _keep(entries)


def _keep(entries: QuerySet[LedgerEntry]) -> None:
    try:
        ledger_file.add(settings.LEDGER_FILE, list(stored_entries(entries)))
    except LedgerUnavailable as problem:
        logger.error("%s", problem.detail)
        raise LedgerUnavailable(
            "This has taken effect, but the server could not write it to its ledger, so a restore from a backup could"
            " undo it. The server keeps trying, and its log names the cause."
        ) from None


def stored_entries(entries: QuerySet[LedgerEntry]) -> Iterator[StoredEntry]:
    return map(StoredEntry._make, entries.values_list(*StoredEntry._fields).iterator(100))


@contextmanager
def replaying() -> Iterator[None]:
    """Add no entries within the block, whose changes are being replayed from the ledger."""
    token = _replaying.set(True)
    try:
        yield
    finally:
        _replaying.reset(token)


def is_begun(path: Path) -> bool:
    """Tell whether a ledger file has been written. A crash or a full disk can leave a new one empty."""
    return path.exists() and path.stat().st_size > 0


def refuse_older_database() -> None:
    """Refuse a database that was restored without applying the ledger, as it may hold erased words."""
    if not is_begun(settings.LEDGER_FILE) or not _absent(ledger_file.unverified(settings.LEDGER_FILE)):
        return
    if missing := unapplied(settings.LEDGER_FILE):
        raise Conflict(
            f"The database is older than the ledger {settings.LEDGER_FILE} (entries missing: {len(missing):,}), so it"
            " may hold what was erased. Stop every process, and run `wellkept ledger apply`."
        )


def unapplied(path: Path) -> set[UUID]:
    """Return the entries in a ledger file that concern this database's tenants, and that it has not taken in."""
    return missing_from_database(ledger_file.tenants_by_id(path))


def missing_from_database(kept: dict[UUID, UUID | None]) -> set[UUID]:
    """Read the file first, for `kept`: whatever is in it had committed before the database is asked."""
    tenants = set(Tenant.objects.values_list("id", flat=True))
    return {entry_id for entry_id in _absent(kept) if kept[entry_id] in tenants}


def _absent(ids: Collection[UUID]) -> set[UUID]:
    return set(ids) - ids_of(LedgerEntry.objects.filter(id__in=in_ids(ids)))


def note_keys_revoked(tenant_id: UUID, ids: Collection[UUID], now: datetime) -> None:
    note(now, KeysRevoked(tenant=tenant_id, keys=set(ids)))


def note_active_set(person: Person, now: datetime) -> None:
    note_named(person, now)
    note(now, ActiveSet(tenant=person.tenant_id, person=person.id, active=person.is_active))


def note_proofs_set(person: Person, proofs: Proofs, now: datetime) -> None:
    note(now, ProofsSet(tenant=person.tenant_id, person=person.id, **asdict(proofs)))

"""Replaying changes to rows: rights, pauses, settings, decisions on proposals and the gate's actions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, transaction
from django.db.models import F, Model, QuerySet

from accounts import factors
from accounts.errors import Invalid
from accounts.locks import AWAITED, awaited_handle
from accounts.models import Person, Team
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.controls.settings import stop_capturing
from memoryapp.ledger.entries import Named, ProofsSet, RowAdded, RowsChanged
from memoryapp.ledger.file import StoredEntry
from memoryapp.ledger.rows import GROUPS, TABLES
from memoryapp.models import LedgerEntry, Purpose, Record, Scope, Webhook
from memoryapp.records.organise import give_readers
from memoryapp.search.updates import update_records

WHOSE_RIGHTS = ("role", "guest", GROUPS)


class LaterChanges:
    """When the database itself last changed each field. A ledger that turns up late must not undo those changes."""

    def __init__(self, since: datetime) -> None:
        self._times: dict[tuple[UUID, str], datetime] = {}
        later = LedgerEntry.objects.filter(kind=RowsChanged.kind, noted_at__gt=since).order_by("noted_at")
        for data, noted_at in later.values_list("data", "noted_at").iterator():
            entry = RowsChanged.model_validate(data)
            self._times |= {(row, name): noted_at for row in entry.rows for name in (*entry.fields, *entry.lost)}

    def spare(self, entry: RowsChanged, name: str, line: StoredEntry) -> QuerySet[Any]:
        """Return the entry's rows in which this field has not been changed since."""
        ids = [row for row in entry.rows if self._times.get((row, name), line.noted_at) <= line.noted_at]
        return _model(entry.table)._default_manager.filter(id__in=in_ids(ids))


def name_again(entry: Named, tenant_id: UUID, at: datetime) -> None:
    """Make the person, as a guest with no handle yet, and the scope, if the backup is too old to have them."""
    if entry.person and not Person.objects.filter(id=entry.person).exists():
        handles = Person.objects.filter(tenant_id=tenant_id).values_list("handle", flat=True)
        taken = (entry.handle in (handle, awaited_handle(tenant_id, handle)) for handle in handles.iterator())
        if entry.handle is None or any(taken):
            return
        fields = {"handle": entry.handle, "guest": True, "password": make_password(None), "created_at": at}
        Person.objects.create(id=entry.person, tenant_id=tenant_id, **fields)
    if entry.scope and entry.purpose:
        made = {"id": entry.settings, "private": entry.private}
        settings = Purpose.objects.get_or_create(made, tenant_id=tenant_id, slug=entry.purpose)[0]
        place: dict[str, Any] = {"tenant_id": tenant_id, "purpose": entry.purpose, "settings": settings}
        Scope.objects.get_or_create({"id": entry.scope}, owner_id=entry.person, **place)
        Scope.objects.get_or_create(owner=None, **place)


def change_rows(entry: RowsChanged, line: StoredEntry, later: LaterChanges) -> None:
    model = _model(entry.table)
    if entry.deleted:
        model._default_manager.filter(id__in=in_ids(entry.rows)).delete()
    # A guest can hold no role, so that flag goes first.
    for name in sorted(entry.fields, key=lambda name: name != "guest"):
        rows = later.spare(entry, name, line)
        if model is Person and name in WHOSE_RIGHTS:
            # Whoever is next given that handle need not be the same person, and gets no rights by it.
            rows = rows.exclude(handle__startswith=AWAITED, guest=True)
        _set(rows, name, entry.fields[name], line)
    for name in entry.lost:
        _void(later.spare(entry, name, line), name)


def _set(rows: QuerySet[Any], name: str, value: Any, line: StoredEntry) -> None:
    if name == GROUPS:
        _set_groups(rows, value, line)
    elif rows.model is Record:
        # The one change of status that is noted this way is a decision on a proposed record.
        records = rows.filter(status=Status.PROPOSED) if name == "status" else rows
        update_records(ids_of(records), updated_at=line.at, **{name: value})
    elif (fields := _present(rows.model, {name: value})) is not None:
        rows.update(**fields)
    if name in ("recall_paused", "capture_paused") and value:
        scopes = rows if rows.model is Scope else Scope.objects.filter(owner__in=rows)
        if name == "recall_paused":
            scopes.update(recall_epoch=F("recall_epoch") + 1)
        else:
            stop_capturing(scopes, line.at)


def _set_groups(rows: QuerySet[Any], names: Iterable[str], line: StoredEntry) -> None:
    """Set people's groups or records' readers. A group that is newer than the backup is made under a new label."""
    found = list(rows.exclude(status=Status.ERASED).select_related("head") if rows.model is Record else rows)
    if not found:
        return
    teams = [
        Team.objects.get_or_create({"label": f"restored-{name[:8]}"}, tenant_id=found[0].tenant_id, name=name)[0]
        for name in names
    ]
    if rows.model is Record:
        give_readers(found, [team.label for team in teams], line.at)
    else:
        for person in found:
            person.groups.set(teams)


def _void(rows: QuerySet[Any], name: str) -> None:
    """Put a secret or an address out of use, now that it is known to have been replaced."""
    if rows.model is Webhook:
        rows.update(paused=True)
    elif name == "password":
        rows.update(password=make_password(None))
    else:
        # The old address could otherwise be used to reset the password.
        EmailAddress.objects.filter(user__in=rows).delete()
        rows.update(email="")


def set_proofs(entry: ProofsSet, line: StoredEntry, later: LaterChanges) -> bool:
    """Remove the factors that were removed. Return whether the person's password is void for want of a newer one."""
    person = Person.objects.filter(id__in=[entry.person]).first()
    if person is None:
        return False
    factors.keep_only(person, factors.Proofs(entry.factors, entry.provider_accounts, entry.used_codes), line.at)
    if not entry.factors or factors.has_second_factor(person):
        return False
    # They had chosen that their password alone should not let anyone in.
    change_rows(RowsChanged(table=Person._meta.label_lower, rows={person.id}, lost={"password"}), line, later)
    return True


def add_row(entry: RowAdded) -> None:
    model = _model(entry.table)
    if (fields := _present(model, entry.fields)) is None:
        return
    try:
        with transaction.atomic():
            model._default_manager.create(id=entry.row, **fields, **TABLES[model].blanks)
    except IntegrityError:
        # The ledger came late, and another row has taken this one's place.
        return


def _present(model: type[Model], fields: dict[str, Any]) -> dict[str, Any] | None:
    """Empty the references to rows that the backup lacks. Return None if one of them cannot be empty."""
    columns, present = {column.attname: column for column in model._meta.fields}, dict(fields)
    for name, value in fields.items():
        if name not in columns:
            raise _unknown(f"{model._meta.label_lower}.{name}")
        target = columns[name].related_model
        if isinstance(target, type) and value is not None and not target._default_manager.filter(pk=value).exists():
            if not columns[name].null:
                return None
            present[name] = None
    return present


def _model(table: str) -> type[Model]:
    for model in TABLES:
        if model._meta.label_lower == table:
            return model
    raise _unknown(table)


def _unknown(name: str) -> Invalid:
    return Invalid(f"The ledger names {name}, so it is damaged, or from a newer Wellkept.")

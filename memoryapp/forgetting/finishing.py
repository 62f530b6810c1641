"""Ending an erasure that a hold, or its size, had left unfinished."""

from datetime import datetime

from django.db.models import Q, QuerySet

from accounts.locks import lock_handle, writing
from accounts.models import Person
from memoryapp.common.choices import Status
from memoryapp.forgetting import receipts
from memoryapp.forgetting.destroy import lock_holds, sentences_to_destroy
from memoryapp.forgetting.queries import holds_on, holds_on_person
from memoryapp.ledger import log as ledger
from memoryapp.models import Receipt, Record, Revision, Scope
from memoryapp.scopes.names import drop_unused
from memoryapp.search.updates import update_records
from memoryapp.webhooks import handles


def waiting(receipt: Receipt) -> QuerySet[Record]:
    return Record.objects.filter(receipt=receipt, status=Status.ERASED, head__isnull=False)


def waiting_scopes(receipt: Receipt) -> QuerySet[Scope]:
    cut = Q(id__in=sentences_to_destroy(receipt).values("record__scope_id"))
    return Scope.objects.filter(Q(id__in=waiting(receipt).values("scope_id")) | cut)


def bring_up_to_date(seen: Receipt, now: datetime, *, removing_people: bool) -> None:
    with writing():
        # The erasure's own last slice may have deleted them since the receipt was read.
        owner = Person.objects.filter(id=seen.owner_id).first() if seen.target == "identity" and seen.owner_id else None
        person = lock_handle(seen.tenant_id, owner.handle) if owner else None
        lock_holds(seen.tenant_id, exclusive=True)
        receipt = Receipt.objects.filter(id=seen.id, finished_at=None).first()
        if receipt is None:
            return
        # An admin who has made them active again has thought better of deleting them.
        leaving = person if person and person.id == receipt.owner_id and not person.is_active else None
        scopes = list(waiting_scopes(receipt))
        holds = [*holds_on(receipt.tenant_id, scopes), *(holds_on_person(leaving) if leaving else [])]
        if scopes and not holds:
            return  # The last hold was lifted just now, and whoever lifted it finishes this.
        receipts.settle(receipt, list(dict.fromkeys(holds)), now)
        if receipt.finished_at and receipt.erased:
            receipt.stores = list(dict.fromkeys([*receipt.stores, "records", "revisions"]))
        receipt.save()
        if receipt.finished_at and leaving and removing_people:
            remove_identity(leaving, receipt, now)


def remove_identity(person: Person, receipt: Receipt, now: datetime) -> None:
    ledger.note_removal(person, receipt.id, now)
    named = Revision.objects.filter(record__tenant_id=person.tenant_id, record__owner=None, speaker=person.handle)
    update_records(set(named.values_list("record_id", flat=True)))
    named.update(speaker=None)
    Receipt.objects.filter(owner=person, finished_at__isnull=False).exclude(id=receipt.id).delete()
    theirs = list(Scope.objects.filter(owner=person).values_list("settings_id", flat=True))
    told_later = handles.keep_for_undelivered(person)
    person.delete()
    drop_unused(theirs)
    receipt.refresh_from_db()
    receipt.stores = [*receipt.stores, "account"]
    receipt.remaining = [each for each in receipt.remaining if each["store"] != "fingerprints"]
    receipt.remaining += [receipts.HANDLE_IN_MESSAGES] if told_later else []
    receipt.save(update_fields=["stores", "remaining"])

"""Retention holds, and finishing the erasures that they held up."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.locks import lock_handle, writing
from accounts.people import get_person
from memoryapp.activity import log as activity
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of
from memoryapp.forgetting import erasers, receipts
from memoryapp.forgetting.destroy import lock_holds, sentences_to_destroy
from memoryapp.forgetting.erase import remove_identity
from memoryapp.forgetting.inputs import NewHold
from memoryapp.forgetting.queries import holds_on, holds_on_person, visible_holds
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import HoldLifted, HoldPlaced
from memoryapp.models import Hold, Receipt, Record, Scope
from memoryapp.scopes.locks import locked_scope
from memoryapp.scopes.names import is_known


def place_hold(*, actor: Actor, new: NewHold, now: datetime) -> Hold:
    actor.require_admin()
    if not (new.handle or new.purpose):
        raise Invalid("handle: Name a person, a purpose or both.", field="handle")
    _check_purpose(actor, new.purpose)
    if new.purpose and not is_known(actor, new.purpose):
        detail = "purpose: The organisation has no such purpose. A hold on a person alone covers their private ones."
        raise Invalid(detail, field="purpose")
    with writing():
        lock_holds(actor.tenant_id, exclusive=True)
        hold = Hold.objects.create(
            tenant_id=actor.tenant_id,
            owner=get_person(actor, new.handle) if new.handle else None,
            purpose=new.purpose,
            reason=new.reason,
            placed_by_id=actor.person_id,
            created_at=now,
        )
        activity.log(actor, "hold.placed", hold, now, subject=hold.id)
        ledger.note(now, HoldPlaced(tenant=hold.tenant_id, person=hold.owner_id, hold=hold.id, purpose=hold.purpose))
    return hold


def lift_hold(*, actor: Actor, hold_id: UUID, now: datetime) -> None:
    """End a hold, and destroy what was erased under it."""
    with writing():
        lock_holds(actor.tenant_id, exclusive=True)
        hold = visible_holds(actor).filter(id=hold_id).first()
        if hold is None:
            raise NotFound("hold")
        actor.require_admin()
        _check_purpose(actor, hold.purpose)
        activity.log(actor, "hold.lifted", hold, now, subject=hold.id)
        ledger.note(now, HoldLifted(tenant=hold.tenant_id, hold=hold.id))
        hold.delete()
    finish_erasures(now)


def _check_purpose(actor: Actor, purpose: str | None) -> None:
    if purpose:
        actor.purpose(purpose)
    else:
        actor.require_all_purposes()


def finish_erasures(now: datetime, *, removing_people: bool = True) -> None:
    """Destroy what no hold keeps any longer. Retention runs this too, in case a process died after a lifting."""
    # A deleted person goes last, after the other erasures of theirs.
    for receipt in sorted(Receipt.objects.filter(finished_at=None), key=lambda each: each.target == "identity"):
        for scope in _waiting_scopes(receipt).select_related("owner"):
            with locked_scope(scope):
                lock_holds(scope.tenant_id)
                if not holds_on(scope.tenant_id, [scope]):
                    ids = list(_waiting(receipt).filter(scope=scope).values_list("id", flat=True))
                    cut = ids_of(sentences_to_destroy(receipt).filter(record__scope=scope))
                    erasers.run(erasers.Erasure(ids, ids, sentences=cut, copies=receipt.target == "records"))
        _bring_up_to_date(receipt, now, removing_people)
    erasers.scrub()


def _waiting(receipt: Receipt) -> QuerySet[Record]:
    return Record.objects.filter(receipt=receipt, status=Status.ERASED, head__isnull=False)


def _waiting_scopes(receipt: Receipt) -> QuerySet[Scope]:
    cut = Q(id__in=sentences_to_destroy(receipt).values("record__scope_id"))
    return Scope.objects.filter(Q(id__in=_waiting(receipt).values("scope_id")) | cut)


def _bring_up_to_date(seen: Receipt, now: datetime, removing_people: bool) -> None:
    with writing():
        person = lock_handle(seen.tenant_id, seen.owner.handle) if seen.target == "identity" and seen.owner else None
        lock_holds(seen.tenant_id, exclusive=True)
        receipt = Receipt.objects.filter(id=seen.id, finished_at=None).first()
        if receipt is None:
            return
        # An admin who has made them active again has thought better of deleting them.
        leaving = person if person and person.id == receipt.owner_id and not person.is_active else None
        scopes = list(_waiting_scopes(receipt))
        holds = [*holds_on(receipt.tenant_id, scopes), *(holds_on_person(leaving) if leaving else [])]
        if scopes and not holds:
            return  # The last hold was lifted just now, and whoever lifted it finishes this.
        receipts.settle(receipt, list(dict.fromkeys(holds)), now)
        if receipt.finished_at and receipt.erased:
            receipt.stores = list(dict.fromkeys([*receipt.stores, "records", "revisions"]))
        receipt.save()
        if receipt.finished_at and leaving and removing_people:
            remove_identity(leaving, receipt, now)

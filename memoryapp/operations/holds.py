"""Retention holds, and finishing the erasures that they held up."""

from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.locks import writing
from accounts.people import get_person
from memoryapp.models import Hold, Receipt, Record, Scope
from memoryapp.operations import audit, erasers, receipts
from memoryapp.operations.erasing import remove_identity
from memoryapp.operations.locking import locked_scope
from memoryapp.queries.forgetting import holds_on, visible_holds
from memoryapp.rules.forgetting import NewHold
from memoryapp.rules.vocabulary import Status


def place_hold(*, actor: Actor, new: NewHold, now: datetime) -> Hold:
    actor.require_admin()
    if not (new.handle or new.purpose):
        raise Invalid("handle: Name a person, a purpose or both.", field="handle")
    _check_purpose(actor, new.purpose)
    with writing():
        hold = Hold.objects.create(
            tenant_id=actor.tenant_id,
            owner=get_person(actor, new.handle) if new.handle else None,
            purpose=new.purpose,
            reason=new.reason,
            placed_by_id=actor.person_id,
            created_at=now,
        )
        audit.log(actor, "hold.placed", hold, now, subject=hold.id)
    return hold


def lift_hold(*, actor: Actor, hold_id: UUID, now: datetime) -> None:
    """End a hold, and destroy what was erased under it."""
    with writing():
        hold = visible_holds(actor).filter(id=hold_id).first()
        if hold is None:
            raise NotFound("hold")
        actor.require_admin()
        _check_purpose(actor, hold.purpose)
        audit.log(actor, "hold.lifted", hold, now, subject=hold.id)
        hold.delete()
    finish_erasures(now)


def _check_purpose(actor: Actor, purpose: str | None) -> None:
    if purpose:
        actor.purpose(purpose)
    else:
        actor.require_all_purposes()


def finish_erasures(now: datetime) -> None:
    """Safe to run at any time. Retention runs it too, in case a process died after lifting a hold."""
    unfinished = Receipt.objects.filter(finished_at=None)
    waiting = Record.objects.filter(receipt__in=unfinished, status=Status.ERASED, head__isnull=False)
    for scope in Scope.objects.filter(id__in=waiting.values("scope_id")).select_related("owner"):
        with locked_scope(scope):
            if not holds_on(scope.tenant_id, [scope]):
                ids = list(waiting.filter(scope=scope).values_list("id", flat=True))
                erasers.run(erasers.Erasure(records=ids, destroyed=ids))
    for receipt in unfinished.exclude(id__in=waiting.values("receipt_id")).select_related("owner"):
        with writing():
            receipt.finished_at = now
            receipt.stores = list(dict.fromkeys([*receipt.stores, "records", "revisions"]))
            receipt.remaining = [each for each in receipt.remaining if each["store"] != receipts.HOLD]
            receipt.save()
            if receipt.target == "identity" and receipt.owner and not receipt.owner.is_active:
                remove_identity(receipt.owner, receipt)
    erasers.scrub()

"""Retention holds, and finishing the erasures that they held up."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.locks import writing
from accounts.models import Person
from accounts.outages import ChangeFailed
from accounts.people import get_person
from memoryapp.activity import log as activity
from memoryapp.common.sql import given_filters, ids_of
from memoryapp.forgetting import erasers
from memoryapp.forgetting.destroy import lock_holds, sentences_to_destroy
from memoryapp.forgetting.finishing import bring_up_to_date, waiting, waiting_scopes
from memoryapp.forgetting.inputs import NewHold
from memoryapp.forgetting.large_erasures import Scrub, emptying
from memoryapp.forgetting.queries import holds_on, visible_holds
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import HoldLifted, HoldPlaced
from memoryapp.models import Hold, Receipt, Scope
from memoryapp.scopes.locks import locked_scope
from memoryapp.scopes.names import is_known
from memoryapp.slices import changes
from memoryapp.slices.waiting import once_open, wait_for_receipt, wait_for_scopes


def place_hold(*, actor: Actor, new: NewHold, now: datetime) -> Hold:
    actor.require_admin()
    if not (new.handle or new.purpose):
        raise Invalid("handle: Name a person, a purpose or both.", field="handle")
    _check_purpose(actor, new.purpose)
    if new.purpose and not is_known(actor, new.purpose):
        detail = "purpose: The organisation has no such purpose. A hold on a person alone covers their private ones."
        raise Invalid(detail, field="purpose")
    with _between_changes(actor, new) as owner:
        hold = Hold.objects.create(
            tenant_id=actor.tenant_id,
            owner=owner,
            purpose=new.purpose,
            reason=new.reason,
            placed_by_id=actor.person_id,
            created_at=now,
        )
        activity.log(actor, "hold.placed", hold, now, subject=hold.id)
        ledger.note(now, HoldPlaced(tenant=hold.tenant_id, person=hold.owner_id, hold=hold.id, purpose=hold.purpose))
    return hold


@once_open
@contextmanager
def _between_changes(actor: Actor, new: NewHold) -> Iterator[Person | None]:
    """Lock the holds once no large change can reach what this one covers, and read whom it names.

    The ledger has an erasure as one entry, so a restore could not put a hold in the middle of it.
    """
    with writing():
        lock_holds(actor.tenant_id, exclusive=True)
        owner = get_person(actor, new.handle) if new.handle else None
        of_purpose = given_filters(purpose=new.purpose)
        reached = Q(owner=owner) | Q(of_purpose, owner=None) if owner else of_purpose
        wait_for_scopes(Scope.objects.filter(reached, tenant_id=actor.tenant_id))
        yield owner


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
        with suppress(ChangeFailed):
            _finish(receipt, now, removing_people)
    erasers.scrub()


def _finish(receipt: Receipt, now: datetime, removing_people: bool) -> None:
    wait_for_receipt(receipt.id)
    for scope in waiting_scopes(receipt).select_related("owner"):
        with locked_scope(scope):
            lock_holds(scope.tenant_id)
            if not holds_on(scope.tenant_id, [scope]):
                ids = list(waiting(receipt).filter(scope=scope).order_by("position").values_list("id", flat=True))
                _empty(receipt, scope, ids, now)
    bring_up_to_date(receipt, now, removing_people=removing_people)


def _empty(receipt: Receipt, scope: Scope, ids: list[UUID], now: datetime) -> None:
    cut = sentences_to_destroy(receipt).filter(record__scope=scope)
    if changes.is_large(len(ids) + cut.count()):
        changes.begin([scope], [*emptying(receipt, ids, cut), Scrub()], now, receipt=receipt.id)
    else:
        erasers.run(erasers.Erasure(ids, ids, sentences=ids_of(cut), copies=receipt.target == "records"))

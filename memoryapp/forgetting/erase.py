"""Erasing records, a scope, all of a person's memory, or the person."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound
from accounts.locks import lock, writing
from accounts.models import Person
from accounts.people import end_access, get_person, refuse_last_admin
from memoryapp.access.browsing import get_record, removable
from memoryapp.access.records import UNREVIEWED
from memoryapp.activity import log as activity
from memoryapp.changes import finding
from memoryapp.changes.finding import Found, Question
from memoryapp.changes.plan import Cause
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import given_filters
from memoryapp.forgetting import receipts
from memoryapp.forgetting.clear import new_epoch
from memoryapp.forgetting.destroy import NOTHING, Removal
from memoryapp.forgetting.finishing import remove_identity
from memoryapp.forgetting.large_erasures import erase
from memoryapp.forgetting.queries import holds_on_person, known_owner, unapproved
from memoryapp.models import Proposal, Receipt, Record, Revision, Scope
from memoryapp.records import prepare, propose
from memoryapp.records.locks import Grouped, locked_record, locked_selection
from memoryapp.scopes.locks import locked_people
from memoryapp.slices import changes
from memoryapp.slices.waiting import wait_to_read


def new_receipt(actor: Actor, target: str, scopes: Collection[Scope], now: datetime) -> Receipt:
    purposes = {scope.purpose for scope in scopes}
    return Receipt(
        tenant_id=actor.tenant_id,
        owner_id=next((scope.owner_id for scope in scopes if scope.owner_id), None),
        purpose=purposes.pop() if len(purposes) == 1 else None,
        target=target,
        person_id=actor.person_id,
        key_id=actor.key_id,
        created_at=now,
    )


def erase_records(
    *,
    actor: Actor,
    ids: Sequence[UUID],
    sources: bool = False,
    now: datetime,
    ahead: Mapping[UUID, Found] | None = None,
) -> Receipt:
    """Destroy every version of these records and all that was ever drawn from them, and withhold their restatements.

    A caller that holds locks already has searched `ahead` of them.
    """
    if ahead is None:
        ahead = finding.find_in_each_scope(Cause.ERASED, removable(actor, ids, now, erasing=True))
    with locked_selection(actor, ids, now, erasing=True) as (_, grouped):
        return erase_locked(actor, grouped, ahead, now, sources=sources)


def erase_locked(
    actor: Actor, grouped: Grouped, ahead: Mapping[UUID, Found], now: datetime, *, sources: bool = False
) -> Receipt:
    parts = {}
    for scope, records in grouped.items():
        found = finding.settle(scope, Question.about(Cause.ERASED, records), ahead.get(scope.id))
        parts[scope] = Removal.of(found, sources=sources)
    return erase_parts(actor, parts, now)


def erase_parts(actor: Actor, parts: Mapping[Scope, Removal], now: datetime, entire: Q = NOTHING) -> Receipt:
    receipt = erase(actor, new_receipt(actor, "records", parts, now), parts, entire=entire)
    for scope, removal in parts.items():
        count = len({*removal.roots, *(match.record for match in removal.destroyed)})
        activity.log(actor, "record.erased", scope, now, subject=receipt.id, count=count)
    return receipt


def propose_erasure(*, actor: Actor, record_id: UUID, now: datetime) -> Proposal:
    """Propose an erasure, which is all that a model may do. Asking twice gives the same proposal."""
    with locked_record(actor, get_record(actor, record_id, now), now) as (pair, record):
        if record.kind == Kind.STATE:
            raise Forbidden("A model cannot write or change state.")
        prepare.check_may_write(actor, record.kind, shared=record.shared)
        if record.current.key is not None:
            # Approving an earlier change to a store's item or a file would overtake its deletion.
            propose.overtake(actor, Q(record=record, action="correct"), now)
        asked = {"action": "erase", "status": "pending", "base_version": record.version, "proposer": actor.person}
        proposal = record.proposals.filter(preview=None, **asked).first()
        if proposal is None:
            proposal = propose.new_proposal(actor, pair, record, "erase", None, now)
            propose.propose(record, [proposal], now)
            activity.log(actor, "proposal.made", record, now, subject=proposal.id)
    return proposal


def erase_scope(*, actor: Actor, purpose: str, now: datetime) -> Receipt:
    return erase_own(actor, purpose, now)


def erase_me(*, actor: Actor, now: datetime) -> Receipt:
    """Erase the person's memory for every purpose. Their account and settings stay."""
    return erase_own(actor, None, now)


def erase_own(actor: Actor, purpose: str | None, now: datetime) -> Receipt:
    with locked_all_of(known_owner(actor, purpose), purpose) as person:
        receipt = _erase_all_of(actor, person, purpose, "scope" if purpose else "person", now)
        activity.log(actor, "memory.erased", receipt, now, subject=receipt.id, count=receipt.erased)
    return receipt


def delete_person(*, actor: Actor, handle: str, now: datetime) -> Receipt:
    """Erase someone's memory and then their identity. Under a hold they are deactivated until it is lifted."""
    seen = get_person(actor, handle)
    actor.require_all_purposes()
    wait_to_read(Actor.of(seen))
    with writing(), ExitStack() as locks:
        lock("keys", actor.tenant_id)
        person = locks.enter_context(locked_all_of(seen, None))
        refuse_last_admin(person)
        end_access(person, now)
        Person.objects.filter(id=person.id).update(is_active=False)
        receipt = _erase_all_of(actor, person, None, "identity", now)
        if changes.begun_here():
            return receipt  # Its last slices do the rest.
        if holds := holds_on_person(person):
            receipts.settle(receipt, holds, now)
            receipt.save(update_fields=["remaining", "finished_at"])
        elif receipt.finished_at:
            remove_identity(person, receipt, now)
    return receipt


@contextmanager
def locked_all_of(person: Person, purpose: str | None) -> Iterator[Person]:
    """Lock all of a person's memory. A shared scope is locked exclusively only where they have written in it."""
    own = Scope.objects.filter(given_filters(purpose=purpose), owner=person)
    exclusive = dict.fromkeys(own.values_list("purpose", flat=True), False)
    exclusive |= dict.fromkeys(_shared_words(person, purpose).values_list("record__purpose", flat=True), True)
    with locked_people(person.tenant_id, exclusive, [person.handle]) as people:
        if (found := people[person.handle]) is None or found.id != person.id:
            raise NotFound("person")
        yield found


def _shared_words(person: Person, purpose: str | None) -> QuerySet[Revision]:
    # From the shared records: going by the editor would read every revision of the person's own.
    shared = Scope.objects.filter(given_filters(purpose=purpose), tenant_id=person.tenant_id, owner=None)
    return Revision.objects.filter(record__in=Record.objects.filter(scope__in=shared), editor=person)


def drop_shared_drafts(person: Person, purpose: str | None) -> None:
    _shared_words(person, purpose).filter(version=None).delete()


def _erase_all_of(actor: Actor, person: Person, purpose: str | None, target: str, now: datetime) -> Receipt:
    proposed = defaultdict(list)
    for record_id, scope_id in unapproved(person, purpose).values_list("id", "scope_id"):
        proposed[scope_id].append(record_id)
    own = Q(given_filters(purpose=purpose), owner=person)
    parts = {
        scope: Removal((), sought="everything") if scope.owner_id else Removal(proposed[scope.id])
        for scope in Scope.objects.filter(own | Q(id__in=list(proposed)))
    }
    receipt = new_receipt(actor, target, parts, now)
    receipt.owner, receipt.purpose = person, purpose
    drop_shared_drafts(person, purpose)
    approved = _shared_words(person, purpose).exclude(record__status__in=(*UNREVIEWED, Status.ERASED))
    kept = set(approved.values_list("record_id", flat=True)).difference(*proposed.values())
    erase(actor, receipt, parts, entire=own, shared=kept)
    for scope in parts:
        if scope.owner_id:
            new_epoch(scope, now)
    return receipt

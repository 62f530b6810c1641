"""Erasing whole or, if it is large, in slices."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from accounts.actor import Actor
from memoryapp.changes.matches import Match
from memoryapp.changes.slices import TakeOut, reaching
from memoryapp.common.choices import OPEN_JOBS, Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting import destroy, erasers, finishing, receipts, sentences
from memoryapp.forgetting.destroy import ENTIRE_SCOPES, NOTHING, Removal, Sought, cause_of
from memoryapp.forgetting.queries import holds_on, holds_on_person
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Erased
from memoryapp.models import Context, Event, Fingerprint, Grant, Job, Receipt, Record, Revision, Scope, Withholding
from memoryapp.slices import changes
from memoryapp.slices.steps import Asker, Step, deleting, pieces
from memoryapp.webhooks import events

# These rows of activity give the receipt's count.
COUNTING = ("memory.erased", "conversation.private")
# Cutting a sentence takes several statements, so a slice takes the sentences of only this many records.
SENTENCES_A_SLICE = 25


def erase(
    actor: Actor | None,
    receipt: Receipt,
    parts: Mapping[Scope, Removal],
    *,
    entire: Q = NOTHING,
    shared: Collection[UUID] = (),
) -> Receipt:
    """Erase the roots and all that was ever drawn from them, under their locks, as the transaction's last change.

    Retention has no actor. `entire` matches the contexts and grants of scopes that go altogether. `shared` names the
    records that the person wrote for everyone, which stay. The receipt is complete once the transaction has ended.
    """
    contexts = ids_of(Context.objects.filter(entire))
    size = len(contexts) + sum(removal.size(scope, receipt) for scope, removal in parts.items())
    if not changes.is_large(size):
        parts = {scope: removal.found(scope) for scope, removal in parts.items()}
        plans = {scope: removal.plan(cause_of(receipt.target)) for scope, removal in parts.items()}
        if not changes.is_large(sum(len(plan.reached) for plan in plans.values())):
            return destroy.destroy(actor, receipt, parts, plans, entire=entire, shared=shared)
    emptied = [scope for scope, removal in parts.items() if removal.sought == "everything"]
    # Their new epoch cancels these before the plan could count them.
    with_inputs = Job.objects.filter(scope__in=emptied, status__in=OPEN_JOBS, inputs__isnull=False)
    receipt.cancelled_jobs = with_inputs.distinct().count()
    receipt.save(force_insert=True)
    plan = PlanErasure(
        asker=Asker.of(actor) if actor else None,
        receipt=receipt.id,
        parts={scope.id: Part(**vars(removal)) for scope, removal in parts.items()},
        whole=contexts | ids_of(Grant.objects.filter(entire)),
        shared=set(shared),
    )
    # A hold that is being placed either comes first, or finds the scopes closed.
    destroy.lock_holds(receipt.tenant_id)
    changes.begin(parts, [plan], receipt.created_at, tenant_id=receipt.tenant_id, receipt=receipt.id)
    changes.once_written(receipt.refresh_from_db)
    return receipt


class Part(BaseModel):
    """A `Removal`, as it is stored."""

    roots: list[UUID]
    matches: list[Match]
    destroyed: list[Match]
    sought: Sought | None


class PlanErasure(Step, name="plan_erasure"):
    asker: Asker | None
    receipt: UUID
    parts: dict[UUID, Part]
    whole: set[UUID]
    shared: set[UUID]

    def plan(self) -> Iterator[Step]:
        receipt, actor = Receipt.objects.get(id=self.receipt), self.asker.actor() if self.asker else None
        roots, doomed, seen = {}, {}, set[UUID]()
        for scope in Scope.objects.filter(id__in=in_ids(self.parts)).order_by("id"):
            removal = Removal(**dict(self.parts[scope.id])).found(scope)
            plan = removal.plan(cause_of(receipt.target))
            plan.changing.difference_update(seen)
            destroy.count(actor, receipt, scope, plan)
            yield from reaching(plan, scope, receipt.created_at, receipt.id)
            roots[scope.id], doomed[scope.id] = set(removal.roots), plan.changing
            seen |= plan.changing
        yield Survey(
            receipt=self.receipt,
            roots=roots,
            drawn={scope_id: doomed[scope_id] - roots[scope_id] for scope_id in roots},
            whole=self.whole,
            shared=self.shared,
            erased=receipt.erased,
            cancelled_jobs=receipt.cancelled_jobs,
        )


class Survey(Step, name="survey_erasure"):
    """Read all that needs the words, while they are still there."""

    receipt: UUID
    # By the scope whose part of the erasure reached them.
    roots: dict[UUID, set[UUID]]
    drawn: dict[UUID, set[UUID]]
    whole: set[UUID]
    shared: set[UUID]
    erased: int
    cancelled_jobs: int

    def plan(self) -> Iterator[Step]:
        receipt = Receipt.objects.get(id=self.receipt)
        receipt.erased, receipt.cancelled_jobs = self.erased, self.cancelled_jobs
        scopes = list(Scope.objects.filter(id__in=in_ids(self.roots)).order_by("id"))
        reached = {scope.id: _in_order(self.roots[scope.id] | self.drawn[scope.id]) for scope in scopes}
        records = list(dict.fromkeys(record_id for ids in reached.values() for record_id in ids))
        doomed, entire = set(records), Q(id__in=in_ids(self.whole))
        cut = destroy.sentences_to_destroy(receipt).exclude(record_id__in=in_ids(doomed))
        worded = Revision.objects.filter(record_id__in=in_ids(doomed)).exclude(record__kind=Kind.STATE).exclude(text="")
        fingerprinted = receipt.target != "retention" and (worded.exists() or cut.exists())
        roots = {scope: self.roots[scope.id] for scope in scopes}
        entry, contexts = destroy.survey(receipt, roots, doomed, entire, self.shared, fingerprinted=fingerprinted)
        losing = Record.objects.filter(Q(id__in=in_ids(doomed)) | Q(id__in=cut.values("record_id")))
        entry.scopes = set(losing.values_list("scope_id", flat=True).distinct())
        yield Admit(entry=entry, now=receipt.created_at)
        for scope_id, ids in reached.items():
            for piece in pieces(ids):
                cause = cause_of(receipt.target).name
                yield Mark(scope=scope_id, cause=cause, now=receipt.created_at, receipt=receipt.id, changing=piece)
        emptied = list(self.roots) if receipt.target in ENTIRE_SCOPES else []
        for ahead in erasers.AHEAD:
            for store, step in ahead({*_scopes_of(doomed), *emptied}, emptied):
                yield step
                yield NameStore(receipt=receipt.id, store=store)
        yield from emptying(receipt, records, cut)
        for piece in pieces(sorted(contexts | self.whole)):
            yield Empty(receipt=receipt.id, contexts=piece, whole=sorted(self.whole.intersection(piece)))
        yield Empty(receipt=receipt.id, emptied=emptied)
        yield from (Shed(receipt=receipt.id), Finish(receipt=receipt.id), Scrub())


def _in_order(ids: Collection[UUID]) -> list[UUID]:
    """Return those not yet erased in the order of writing, which keeps a slice's rows on few pages."""
    records = Record.objects.filter(id__in=in_ids(ids)).exclude(status=Status.ERASED)
    return list(records.order_by("scope_id", "position").values_list("id", flat=True))


def _scopes_of(ids: Collection[UUID]) -> set[UUID]:
    return set(Record.objects.filter(id__in=in_ids(ids)).values_list("scope_id", flat=True).distinct())


class Admit(Step, name="admit_erasure"):
    """Put the erasure in the ledger, before any word goes."""

    entry: Erased
    now: datetime

    def write(self) -> None:
        entry = self.entry
        counts = {"erased": entry.erased, "sentences": entry.sentences_erased, "cancelled_jobs": entry.cancelled_jobs}
        Receipt.objects.filter(id=entry.receipt).update(remaining=receipts.remaining(entry.left), **counts)
        logged = Event.objects.filter(owner_id=entry.person, created_at=self.now, subject=entry.receipt)
        logged.filter(action__in=COUNTING).update(count=entry.erased)
        if entry.left.fingerprinted and entry.target != "identity":
            for scope in Scope.objects.filter(id__in=in_ids(entry.roots)).order_by("id"):
                ledger.note_named(scope, self.now)
        ledger.note(self.now, entry)


class Mark(TakeOut, name="mark_erased"):
    def write(self) -> None:
        assert self.receipt
        super().write()
        receipt = Receipt.objects.get(id=self.receipt)
        live = ids_of(Record.objects.filter(id__in=in_ids(self.changing)).exclude(status=Status.ERASED))
        destroy.mark_erased(receipt, live)
        events.announce("record.erased", receipt, live, self.now, receipt=str(receipt.id), target=receipt.target)


def emptying(receipt: Receipt, records: Sequence[UUID], cut: QuerySet[Withholding]) -> Iterator[Step]:
    """Return the steps that destroy the words of these records and sentences."""
    by_record = defaultdict(list)
    for row_id, record_id in cut.order_by("record_id", "id").values_list("id", "record_id"):
        by_record[record_id].append(row_id)
    if receipt.target == "records":
        yield PlanCopies(
            receipt=receipt.id, records=list(records), sentences=[row for rows in by_record.values() for row in rows]
        )
    for theirs in pieces(by_record.values(), SENTENCES_A_SLICE):
        yield Empty(receipt=receipt.id, sentences=[row_id for rows in theirs for row_id in rows])
    for piece in pieces(records):
        yield Empty(receipt=receipt.id, records=piece)


def _less_held(tenant_id: UUID, erasure: erasers.Erasure) -> erasers.Erasure:
    scopes = destroy.scopes_losing(erasure)
    return destroy.less_held(erasure, scopes, holds_on(tenant_id, scopes))


class PlanCopies(Step, name="plan_copies"):
    """Find the erased sentences in the quotes and earlier summaries of the rest of their scopes."""

    receipt: UUID
    records: list[UUID]
    sentences: list[UUID]

    def plan(self) -> Iterator[Step]:
        tenant_id = Receipt.objects.get(id=self.receipt).tenant_id
        erasure = _less_held(tenant_id, erasers.Erasure(self.records, sentences=self.sentences))
        for piece in pieces(erasers.copies_in(erasure)):
            yield CutCopies(copies=piece)
            yield NameStore(receipt=self.receipt, store=erasers.COPIES)


class CutCopies(Step, name="cut_copies"):
    copies: list[sentences.Copy]

    def write(self) -> None:
        sentences.destroy_copies(self.copies)


class NameStore(Step, name="name_store"):
    receipt: UUID
    store: str

    def write(self) -> None:
        receipt = Receipt.objects.get(id=self.receipt)
        receipt.stores = list(dict.fromkeys([*receipt.stores, self.store]))
        receipt.save(update_fields=["stores"])


class Empty(Step, name="empty_stores"):
    receipt: UUID
    records: list[UUID] = []
    sentences: list[UUID] = []
    contexts: list[UUID] = []
    whole: list[UUID] = []
    emptied: list[UUID] = []

    def write(self) -> None:
        receipt, entire = Receipt.objects.get(id=self.receipt), Q(id__in=in_ids(self.whole))
        erasure = erasers.Erasure(
            self.records, (), self.contexts, self.whole, entire, self.emptied, self.sentences, receipt=receipt
        )
        destroy.lock_holds(receipt.tenant_id)
        stores = erasers.empty(_less_held(receipt.tenant_id, erasure))
        receipt.stores = list(dict.fromkeys([*receipt.stores, *stores]))
        receipt.save(update_fields=["stores", "remaining"])


class Shed(Step, name="shed_rows"):
    """Delete ahead the many rows that would go with a deleted person."""

    receipt: UUID

    def plan(self) -> Iterator[Step]:
        receipt = Receipt.objects.get(id=self.receipt)
        person = receipt.owner if receipt.target == "identity" else None
        if person and not person.is_active and not holds_on_person(person):
            yield from deleting(Record.objects.filter(owner=person, head=None))
            yield from deleting(Fingerprint.objects.filter(scope__owner=person))
            yield from deleting(Context.objects.filter(owner=person))
            yield from deleting(Event.objects.filter(owner=person))


class Finish(Step, name="finish_erasure"):
    receipt: UUID

    def write(self) -> None:
        receipt = Receipt.objects.get(id=self.receipt)
        finishing.bring_up_to_date(receipt, max(receipt.created_at, timezone.now()), removing_people=True)


class Scrub(Step, name="scrub"):
    def plan(self) -> Iterator[Step]:
        # At once, unless the change is being finished inside the transaction that began it.
        transaction.on_commit(erasers.scrub)
        return iter(())

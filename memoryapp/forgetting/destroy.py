"""The work of an erasure, under locks that are already held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.locks import lock
from memoryapp.access.records import readable
from memoryapp.changes import fingerprints, plan, related_turns
from memoryapp.changes.apply import invalidate
from memoryapp.changes.plan import erasure_reach, ever_holding
from memoryapp.common.choices import Status
from memoryapp.common.sql import in_ids
from memoryapp.forgetting import erasers, receipts
from memoryapp.forgetting.queries import covers, holds_on
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Erased, Unreached
from memoryapp.models import Context, Grant, Job, Receipt, Record, Revision, Scope
from memoryapp.search.updates import update_records
from memoryapp.text.normalise import plain
from memoryapp.webhooks import events

WHOLE_SCOPES = ("scope", "person", "identity")
NOTHING = Q(pk__in=[])


def lock_holds(tenant_id: UUID, *, exclusive: bool = False) -> None:
    """Taken last, so that no hold is placed or lifted between an erasure's look at them and its commit."""
    lock("holds", tenant_id, exclusive=exclusive)


@dataclass
class Reach:
    """The records to erase, the messages to withhold, and those of the latter that have the same words in them."""

    records: set[UUID] = field(default_factory=set)
    withheld: set[UUID] = field(default_factory=set)
    messages: set[UUID] = field(default_factory=set)

    def add(self, more: "Reach") -> None:
        self.records |= more.records
        self.withheld |= more.withheld
        self.messages |= more.messages


def destroy(
    actor: Actor | None,
    receipt: Receipt,
    roots: Mapping[Scope, Collection[UUID]],
    *,
    sources: bool = False,
    whole: Q = NOTHING,
    shared: Collection[UUID] = (),
) -> Receipt:
    """Erase the roots and all that was ever drawn from them, save the receipt, and note it all in the ledger.

    With no actor it is retention at work. That says nothing against the words, so nothing is withheld or
    fingerprinted. `whole` matches the contexts and grants of scopes that go altogether. `shared` names the records
    that the person wrote for everyone, which stay.
    """
    now, reach = receipt.created_at, Reach()
    for scope, ids in roots.items():
        theirs = reach_of(ids, sources=sources, withholding=actor is not None)
        _count(actor, receipt, scope, theirs.records)
        invalidate(None, scope, theirs.records, Status.ERASED, now, withheld=theirs.withheld)
        reach.add(theirs)
    barred = _barred(leave_fingerprints(reach, now)) if actor else []
    used, contexts = contexts_reached(roots, reach.records, whole)
    fingerprinted = bool(actor and reach.records)
    left = receipts.left_by(contexts=used, messages=reach.messages, shared=shared, fingerprinted=fingerprinted)
    going = _ids(Context.objects.filter(whole)) | _ids(Grant.objects.filter(whole))
    scopes = carry_out(receipt, roots, reach.records, contexts, whole, left)
    erased = Erased(
        tenant=receipt.tenant_id,
        person=receipt.owner_id,
        roots={scope.id: set(ids) for scope, ids in roots.items()},
        sources=sources,
        drawn=reach.records.difference(*roots.values()),
        scopes={scope.id for scope in scopes},
        withheld=reach.withheld,
        contexts=contexts - going,
        jobs=_ids(Job.objects.filter(record_id__in=in_ids(reach.records))),
        whole=going,
        receipt=receipt.id,
        target=receipt.target,
        purpose=receipt.purpose,
        asked_by=receipt.person_id,
        key=receipt.key_id,
        erased=receipt.erased,
        cancelled_jobs=receipt.cancelled_jobs,
        stores=receipt.stores,
        left=left,
    )
    ledger.note(now, erased, *barred)
    return receipt


def reach_of(ids: Collection[UUID], *, sources: bool, withholding: bool) -> Reach:
    records, said = erasure_reach(ids, sources=sources)
    if not withholding:
        return Reach(records)
    withheld = related_turns.to_withhold({*ids, *(related_turns.sources(ids) if sources else ())}) - records
    return Reach(records, withheld, said & withheld)


def leave_fingerprints(reach: Reach, now: datetime) -> dict[UUID, UUID]:
    words = Revision.objects.filter(record_id__in=in_ids(reach.records | reach.messages))
    return fingerprints.leave(words, now, for_good=True)


def contexts_reached(scopes: Collection[Scope], doomed: set[UUID], whole: Q) -> tuple[set[UUID], set[UUID]]:
    """Those that held one of the records, and all that are to lose their words."""
    texts = {
        plain(text) for text in Revision.objects.filter(record_id__in=in_ids(doomed)).values_list("text", flat=True)
    }
    used = _ids(Context.objects.filter(ever_holding(doomed)))
    return used, used | _ids(Context.objects.filter(whole)) | _asked_about(scopes, doomed, texts)


def carry_out(
    receipt: Receipt, roots: Collection[Scope], doomed: set[UUID], contexts: set[UUID], whole: Q, left: Unreached
) -> list[Scope]:
    """Empty the stores, as far as holds allow, and save the receipt. Returns the scopes that lost records."""
    now = receipt.created_at
    scope_of = dict(Record.objects.filter(id__in=in_ids(doomed)).values_list("id", "scope_id"))
    scopes = list(Scope.objects.filter(id__in=in_ids(set(scope_of.values()))))
    lock_holds(receipt.tenant_id)
    holds = holds_on(receipt.tenant_id, scopes)
    held = {scope.id for scope in scopes if any(covers(hold, scope) for hold in holds)}
    receipt.remaining = receipts.remaining(left)
    receipts.settle(receipt, holds, now)
    receipt.save(force_insert=True)

    update_records(
        doomed,
        status=Status.ERASED,
        receipt=receipt,
        content_digest=None,
        key_digest=None,
        pinned=False,
        updated_at=now,
    )
    for scope_id, count in Counter(scope_of.values()).items():
        Scope.objects.filter(id=scope_id).update(size=F("size") - count)
    destroyed = [record_id for record_id, scope_id in scope_of.items() if scope_id not in held]
    emptied = [scope.id for scope in roots] if receipt.target in WHOLE_SCOPES else []
    unnamed = _ids(Context.objects.filter(whole))
    stores = erasers.run(erasers.Erasure(doomed, destroyed, contexts, unnamed, whole, emptied))
    receipt.stores = list(dict.fromkeys([*receipt.stores, *stores]))
    receipt.save(update_fields=["stores"])
    events.announce("record.erased", receipt, doomed, now, receipt=str(receipt.id), target=receipt.target)
    return scopes


def _ids(rows: QuerySet[Any]) -> set[UUID]:
    return set(rows.values_list("id", flat=True))


def _barred(digests: Mapping[UUID, UUID]) -> list[Barred]:
    by_scope = defaultdict(set)
    for digest, scope_id in digests.items():
        by_scope[scope_id].add(digest)
    return [
        Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, fingerprints=by_scope[scope.id])
        for scope in Scope.objects.filter(id__in=in_ids(by_scope))
    ]


def _count(actor: Actor | None, receipt: Receipt, scope: Scope, doomed: set[UUID]) -> None:
    """Erasing a shared record reaches other people's memory, which the receipt must not count."""
    jobs = Job.objects.filter(plan.reading(doomed))
    if actor and scope.owner_id is None:
        receipt.erased += readable(actor).filter(id__in=in_ids(doomed)).count()
        receipt.cancelled_jobs += jobs.filter(Q(scope=scope) | Q(scope__owner_id=actor.person_id)).count()
    else:
        receipt.erased += len(doomed)
        receipt.cancelled_jobs += jobs.count()


def _asked_about(scopes: Collection[Scope], doomed: set[UUID], texts: set[str]) -> set[UUID]:
    """Contexts that did not hold these records, but whose query found one of them or was its very text."""
    ids, found = set(map(str, doomed)), set()
    for scope in scopes:
        contexts = Context.objects.filter(tenant_id=scope.tenant_id, purpose=scope.purpose)
        theirs = contexts.filter(owner_id=scope.owner_id) if scope.owner_id else contexts
        for context_id, query, omitted in theirs.exclude(query=None).values_list("id", "query", "omitted").iterator():
            if plain(query or "") in texts or any(each["id"] in ids for each in omitted):
                found.add(context_id)
    return found

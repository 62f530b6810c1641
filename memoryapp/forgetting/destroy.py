"""The work of an erasure, under locks that are already held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from uuid import UUID

from django.db.models import F, Q

from accounts.actor import Actor
from accounts.locks import lock
from memoryapp.changes.apply import apply_change
from memoryapp.changes.plan import Cause, ChangePlan, Reach, ever_holding, plan_change
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting import erasers, receipts
from memoryapp.forgetting.queries import covers, holds_on
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Erased, Unreached
from memoryapp.models import Context, Grant, Job, Receipt, Record, Revision, Scope
from memoryapp.search.updates import update_records
from memoryapp.text.normalise import plain
from memoryapp.webhooks import events

ENTIRE_SCOPES = ("scope", "person", "identity")
NOTHING = Q(pk__in=[])


def lock_holds(tenant_id: UUID, *, exclusive: bool = False) -> None:
    """Lock the tenant's holds, last of all, so that no hold is placed or lifted during an erasure."""
    lock("holds", tenant_id, exclusive=exclusive)


def cause_of(target: str) -> Cause:
    return Cause.EXPIRED if target == "retention" else Cause.ERASED


def destroy(
    actor: Actor | None,
    receipt: Receipt,
    roots: Mapping[Scope, Collection[UUID]],
    *,
    sources: bool = False,
    entire: Q = NOTHING,
    shared: Collection[UUID] = (),
) -> Receipt:
    """Erase the roots and all that was ever drawn from them, save the receipt, and note it all in the ledger.

    Retention has no actor. `entire` matches the contexts and grants of scopes that go altogether. `shared` names the
    records that the person wrote for everyone, which stay.
    """
    now, cause = receipt.created_at, cause_of(receipt.target)
    plans = []
    barred: dict[UUID, UUID] = {}
    for scope, ids in roots.items():
        plans.append(plan_change(cause, ids, sources=sources))
        _count(actor, receipt, scope, plans[-1])
        barred |= apply_change(plans[-1], scope, now)
    doomed = {record_id for plan in plans for record_id in plan.changing}
    withheld = {turn_id for plan in plans for turn_id in plan.withheld} - doomed
    kept = {turn_id for plan in plans for turn_id in plan.sources_kept} - doomed
    used, contexts = contexts_reached(roots, doomed, entire)
    left = receipts.left_by(contexts=used, messages=kept, shared=shared, fingerprinted=bool(actor and doomed))
    going = ids_of(Context.objects.filter(entire)) | ids_of(Grant.objects.filter(entire))
    scopes = carry_out(receipt, roots, doomed, contexts, entire, left)
    erased = Erased(
        tenant=receipt.tenant_id,
        person=receipt.owner_id,
        roots={scope.id: set(ids) for scope, ids in roots.items()},
        sources=sources,
        drawn=doomed.difference(*roots.values()),
        scopes={scope.id for scope in scopes},
        withheld=withheld,
        contexts=contexts - going,
        jobs=ids_of(Job.objects.filter(record_id__in=in_ids(doomed))),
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
    ledger.note(now, erased, *_barred(barred))
    return receipt


def contexts_reached(scopes: Collection[Scope], doomed: set[UUID], entire: Q) -> tuple[set[UUID], set[UUID]]:
    """Return the contexts that held one of the records, and all the contexts that are to lose their words."""
    texts = {
        plain(text) for text in Revision.objects.filter(record_id__in=in_ids(doomed)).values_list("text", flat=True)
    }
    used = ids_of(Context.objects.filter(ever_holding(doomed)))
    return used, used | ids_of(Context.objects.filter(entire)) | _asked_about(scopes, doomed, texts)


def carry_out(
    receipt: Receipt, roots: Collection[Scope], doomed: set[UUID], contexts: set[UUID], entire: Q, left: Unreached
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
    emptied = [scope.id for scope in roots] if receipt.target in ENTIRE_SCOPES else []
    unnamed = ids_of(Context.objects.filter(entire))
    stores = erasers.run(erasers.Erasure(doomed, destroyed, contexts, unnamed, entire, emptied))
    receipt.stores = list(dict.fromkeys([*receipt.stores, *stores]))
    receipt.save(update_fields=["stores"])
    events.announce("record.erased", receipt, doomed, now, receipt=str(receipt.id), target=receipt.target)
    return scopes


def _barred(digests: Mapping[UUID, UUID]) -> list[Barred]:
    by_scope = defaultdict(set)
    for digest, scope_id in digests.items():
        by_scope[scope_id].add(digest)
    return [
        Barred(tenant=scope.tenant_id, person=scope.owner_id, scope=scope.id, fingerprints=by_scope[scope.id])
        for scope in Scope.objects.filter(id__in=in_ids(by_scope))
    ]


def _count(actor: Actor | None, receipt: Receipt, scope: Scope, plan: ChangePlan) -> None:
    """Add a plan to the receipt's counts, less what a shared record reaches in other people's memory."""
    if actor and scope.owner_id is None:
        receipt.erased += Reach(actor, plan).records(plan.changing).count()
        receipt.cancelled_jobs += plan.jobs.filter(Q(scope=scope) | Q(scope__owner_id=actor.person_id)).count()
    else:
        receipt.erased += len(plan.changing)
        receipt.cancelled_jobs += plan.jobs.count()


def _asked_about(scopes: Collection[Scope], doomed: set[UUID], texts: set[str]) -> set[UUID]:
    """Return the contexts whose query found one of these records, or was its very text."""
    ids, found = set(map(str, doomed)), set()
    for scope in scopes:
        contexts = Context.objects.filter(tenant_id=scope.tenant_id, purpose=scope.purpose)
        theirs = contexts.filter(owner_id=scope.owner_id) if scope.owner_id else contexts
        for context_id, query, omitted in theirs.exclude(query=None).values_list("id", "query", "omitted").iterator():
            if plain(query or "") in texts or any(each["id"] in ids for each in omitted):
                found.add(context_id)
    return found

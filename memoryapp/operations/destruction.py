"""The work of an erasure, under locks that are already held."""

from collections import Counter
from collections.abc import Collection, Mapping
from uuid import UUID

from django.db.models import F, Q

from accounts.actor import Actor
from accounts.locks import lock
from memoryapp.models import Context, Job, Receipt, Record, Revision, Scope
from memoryapp.models.base import among
from memoryapp.operations import announcing, erasers, fingerprints, receipts
from memoryapp.operations.invalidation import invalidate, update_records
from memoryapp.queries import echoes, impact
from memoryapp.queries.access import readable
from memoryapp.queries.forgetting import covers, erasure_reach, ever_holding, holds_on
from memoryapp.rules.sameness import plain
from memoryapp.rules.vocabulary import Status

WHOLE_SCOPES = ("scope", "person", "identity")


def lock_holds(tenant_id: UUID, *, exclusive: bool = False) -> None:
    """Taken last, so that no hold is placed or lifted between an erasure's look at them and its commit."""
    lock("holds", tenant_id, exclusive=exclusive)


def destroy(
    actor: Actor | None,
    receipt: Receipt,
    roots: Mapping[Scope, Collection[UUID]],
    *,
    sources: bool = False,
    whole: Q | None = None,
) -> Receipt:
    """Erase the roots and all that was ever drawn from them, and save the receipt.

    With no actor it is retention at work. That says nothing against the words, so nothing is withheld or
    fingerprinted. `whole` matches the contexts and other rows of scopes that go altogether.
    """
    now = receipt.created_at
    doomed: set[UUID] = set()
    messages: set[UUID] = set()
    for scope, ids in roots.items():
        theirs, left = erasure_reach(ids, sources=sources)
        _count(actor, receipt, scope, theirs)
        withheld = echoes.to_withhold({*ids, *(echoes.sources(ids) if sources else ())}) - theirs if actor else set()
        invalidate(None, scope, theirs, Status.ERASED, now, withheld=withheld)
        doomed |= theirs
        messages |= left & withheld
    words = Revision.objects.filter(record_id__in=among(doomed))
    if actor:
        fingerprints.leave(Revision.objects.filter(record_id__in=among(doomed | messages)), now, for_good=True)
    unnamed = set(Context.objects.filter(whole).values_list("id", flat=True)) if whole else set()
    used = set(Context.objects.filter(ever_holding(doomed)).values_list("id", flat=True))
    contexts = (
        unnamed | used | _asked_about(roots, doomed, {plain(text) for text in words.values_list("text", flat=True)})
    )

    scope_of = dict(Record.objects.filter(id__in=among(doomed)).values_list("id", "scope_id"))
    scopes = list(Scope.objects.filter(id__in=among(set(scope_of.values()))))
    lock_holds(receipt.tenant_id)
    holds = holds_on(receipt.tenant_id, scopes)
    held = {scope.id for scope in scopes if any(covers(hold, scope) for hold in holds)}
    left_behind = receipts.remaining(contexts=used, messages=messages, fingerprinted=bool(actor and doomed))
    receipt.remaining = [*left_behind, *receipt.remaining]
    receipts.settle(receipt, holds, now)
    receipt.save(force_insert=True)

    update_records(doomed, status=Status.ERASED, receipt=receipt, twin=None, slot=None, pinned=False, updated_at=now)
    for scope_id, count in Counter(scope_of.values()).items():
        Scope.objects.filter(id=scope_id).update(size=F("size") - count)
    destroyed = [record_id for record_id, scope_id in scope_of.items() if scope_id not in held]
    emptied = [scope.id for scope in roots] if receipt.target in WHOLE_SCOPES else []
    receipt.stores = erasers.run(erasers.Erasure(doomed, destroyed, contexts, unnamed, whole or Q(pk__in=[]), emptied))
    receipt.save(update_fields=["stores"])
    announcing.announce("record.erased", receipt, doomed, now, receipt=str(receipt.id), target=receipt.target)
    return receipt


def _count(actor: Actor | None, receipt: Receipt, scope: Scope, doomed: set[UUID]) -> None:
    """Erasing a shared record reaches other people's memory, which the receipt must not count."""
    jobs = Job.objects.filter(impact.reading(doomed))
    if actor and scope.owner_id is None:
        receipt.erased += readable(actor).filter(id__in=among(doomed)).count()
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

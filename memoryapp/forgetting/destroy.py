"""The work of an erasure, under locks that are already held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.locks import lock
from memoryapp.access import graph
from memoryapp.changes import related_turns
from memoryapp.changes.apply import apply_change
from memoryapp.changes.finding import Found
from memoryapp.changes.matches import Basis, Match
from memoryapp.changes.plan import Cause, ChangePlan, Reach, ever_holding, plan_change
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting import erasers, receipts
from memoryapp.forgetting.queries import covers, holds_on
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Barred, Erased, Sentence, Unreached
from memoryapp.models import Context, Grant, Job, Receipt, Record, Revision, Scope, Withholding
from memoryapp.search.updates import update_records
from memoryapp.text.normalise import plain
from memoryapp.text.spans import Copies, enclosing
from memoryapp.webhooks import events

ENTIRE_SCOPES = ("scope", "person", "identity")
NOTHING = Q(pk__in=[])


def lock_holds(tenant_id: UUID, *, exclusive: bool = False) -> None:
    """Lock the tenant's holds, last of all, so that no hold is placed or lifted during an erasure."""
    lock("holds", tenant_id, exclusive=exclusive)


def cause_of(target: str) -> Cause:
    return Cause.EXPIRED if target == "retention" else Cause.ERASED


@dataclass(frozen=True)
class Removal:
    """One scope's part of an erasure: the records named, the sentences to withhold, and those of them to destroy."""

    roots: Collection[UUID]
    matches: Sequence[Match] = ()
    destroyed: Collection[Match] = ()

    @classmethod
    def of(cls, found: Found, *, sources: bool = False) -> "Removal":
        """Destroy nothing on a guess. `sources` takes declared sources, exact sentences and replies that drew on it."""
        roots = set(found.question.versions)
        if not sources:
            return cls(roots, found.matches)
        turns = ids_of(Record.objects.filter(id__in=in_ids(match.record for match in found.matches), kind=Kind.MESSAGE))
        roots |= related_turns.sources(roots)
        given = related_turns.replies_given(graph.ever_drawn_from(roots, replies=False))
        certain = [m for m in found.matches if m.record in given or (m.basis == Basis.EXACT and m.record in turns)]
        # A memory that was drawn from such a turn, in the same words, goes with them.
        cut = {match.record for match in certain}
        exact = [match for match in found.matches if match.basis == Basis.EXACT and match.version == 1]
        drawn = related_turns.drawn_from({match.record for match in exact} - cut)
        return cls(roots, found.matches, [*certain, *(m for m in exact if cut & drawn.get(m.record, set()))])

    def plan(self, cause: Cause) -> ChangePlan:
        return plan_change(cause, self.roots, self.matches, self.destroyed)


def destroy(
    actor: Actor | None,
    receipt: Receipt,
    parts: Mapping[Scope, Removal],
    *,
    entire: Q = NOTHING,
    shared: Collection[UUID] = (),
) -> Receipt:
    """Erase the roots and all that was ever drawn from them, save the receipt, and note it all in the ledger.

    Retention has no actor. `entire` matches the contexts and grants of scopes that go altogether. `shared` names the
    records that the person wrote for everyone, which stay.
    """
    now, doomed = receipt.created_at, set[UUID]()
    barred: dict[UUID, UUID] = {}
    for scope, removal in parts.items():
        plan = removal.plan(cause_of(receipt.target))
        _count(actor, receipt, scope, plan)
        barred |= apply_change(plan, scope, now, receipt)
        doomed |= plan.changing
    sentences = Withholding.objects.filter(receipt=receipt).exclude(record_id__in=in_ids(doomed))
    receipt.sentences = sentences.filter(erased=True, record__recipe=None).count()
    rewritten = sentences.filter(erased=True, record__recipe__isnull=False).values("record_id")
    hidden = sentences.filter(erased=False, record__owner_id=receipt.owner_id).exclude(record_id__in=rewritten)
    kept = hidden.values_list("record_id", flat=True)
    used, contexts = contexts_reached(receipt, parts, doomed, entire)
    left = receipts.left_by(contexts=used, messages=set(kept), shared=shared, fingerprinted=bool(actor and barred))
    going = ids_of(Context.objects.filter(entire)) | ids_of(Grant.objects.filter(entire))
    places = [Sentence(**row) for row in sentences.values(*Sentence.model_fields)]
    scopes = carry_out(receipt, parts, doomed, contexts, entire, left)
    erased = Erased(
        tenant=receipt.tenant_id,
        person=receipt.owner_id,
        roots={scope.id: set(removal.roots) for scope, removal in parts.items()},
        sources=False,
        drawn=doomed.difference(*(removal.roots for removal in parts.values())),
        scopes={scope.id for scope in scopes},
        withheld=set(),
        sentences=places,
        contexts=contexts - going,
        jobs=ids_of(Job.objects.filter(record_id__in=in_ids(doomed))),
        whole=going,
        receipt=receipt.id,
        target=receipt.target,
        purpose=receipt.purpose,
        asked_by=receipt.person_id,
        key=receipt.key_id,
        erased=receipt.erased,
        sentences_erased=receipt.sentences,
        cancelled_jobs=receipt.cancelled_jobs,
        stores=receipt.stores,
        left=left,
    )
    for scope in parts if barred and receipt.target != "identity" else ():
        ledger.note_named(scope, now)
    ledger.note(now, erased, *_barred(barred))
    return receipt


def sentences_to_destroy(receipt: Receipt) -> QuerySet[Withholding]:
    waiting = Withholding.objects.filter(receipt=receipt, erased=True, destroyed=False)
    return waiting.exclude(record__status=Status.ERASED)


def contexts_reached(
    receipt: Receipt, scopes: Collection[Scope], doomed: set[UUID], entire: Q
) -> tuple[set[UUID], set[UUID]]:
    """Return the contexts that held the erased words, and all the contexts that are to lose their own."""
    cut = list(sentences_to_destroy(receipt).values_list("record_id", "record__head__text", "start", "end"))
    used = ids_of(Context.objects.filter(ever_holding({*doomed, *(row[0] for row in cut)})))
    contexts = used | ids_of(Context.objects.filter(entire))
    revisions = Revision.objects.filter(record_id__in=in_ids(doomed)).exclude(record__kind=Kind.SUMMARY)
    texts = [words for _, text, start, end in cut for words in (text[start:end], enclosing(text, start, end))]
    return used, contexts | _asked_about(
        scopes, doomed, chain(texts, revisions.values_list("text", flat=True)), contexts
    )


def carry_out(
    receipt: Receipt, roots: Collection[Scope], doomed: set[UUID], contexts: set[UUID], entire: Q, left: Unreached
) -> list[Scope]:
    """Empty the stores, as far as holds allow, and save the receipt. Returns the scopes that lost records."""
    now = receipt.created_at
    scope_of = dict(Record.objects.filter(id__in=in_ids(doomed)).values_list("id", "scope_id"))
    cut = dict(
        sentences_to_destroy(receipt).exclude(record_id__in=in_ids(doomed)).values_list("id", "record__scope_id")
    )
    scopes = list(Scope.objects.filter(id__in=in_ids({*scope_of.values(), *cut.values()})))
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
    sentences = [row_id for row_id, scope_id in cut.items() if scope_id not in held]
    copies = receipt.target == "records"
    stores = erasers.run(
        erasers.Erasure(doomed, destroyed, contexts, unnamed, entire, emptied, sentences, copies, receipt)
    )
    receipt.stores = list(dict.fromkeys([*receipt.stores, *stores]))
    receipt.save(update_fields=["stores", "remaining"])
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


def _asked_about(scopes: Collection[Scope], doomed: set[UUID], erased: Iterable[str], known: set[UUID]) -> set[UUID]:
    """Return the further contexts whose query found one of these records, or holds an erased sentence."""
    rows: list[tuple[UUID, str | None, Any]] = []
    for scope in scopes:
        contexts = Context.objects.filter(tenant_id=scope.tenant_id, purpose=scope.purpose).exclude(query=None)
        theirs = contexts.filter(owner_id=scope.owner_id) if scope.owner_id else contexts
        rows += theirs.exclude(id__in=in_ids(known)).values_list("id", "query", "omitted")
    texts = list(erased) if rows else []
    ids, same, copies = set(map(str, doomed)), set(map(plain, texts)), Copies(texts)
    return {
        context_id
        for context_id, query, omitted in rows
        if query and (plain(query) in same or copies.in_text(query) or any(row["id"] in ids for row in omitted))
    }

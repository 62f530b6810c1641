"""The work of an erasure, under locks that are already held."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from accounts.locks import lock
from memoryapp.access import graph
from memoryapp.changes import finding, related_turns
from memoryapp.changes.apply import apply_change, note_barred
from memoryapp.changes.finding import Found, Question
from memoryapp.changes.matches import Basis, Match
from memoryapp.changes.plan import Cause, ChangePlan, Reach, ever_holding, plan_change
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting import erasers, receipts
from memoryapp.forgetting.queries import covers, holds_on
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Erased, Sentence, Unreached
from memoryapp.models import Context, Grant, Hold, Job, Receipt, Record, Revision, Scope, Withholding
from memoryapp.search.updates import update_records
from memoryapp.text.normalise import plain
from memoryapp.text.spans import Copies, enclosing
from memoryapp.webhooks import events

ENTIRE_SCOPES = ("scope", "person", "identity")
NOTHING = Q(pk__in=[])
# What a removal has yet to look for: all of its scope's records; or the turns linked to its roots, to withhold what
# states them; or only the replies among those, to destroy it.
Sought = Literal["everything", "linked", "replies"]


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
    # A large removal looks for this once others have been let in again.
    sought: Sought | None = None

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

    def size(self, scope: Scope, receipt: Receipt) -> int:
        """Count its rows, without reading them. The rows of what was erased earlier go with a deleted person."""
        if self.sought == "everything":
            return scope.written if receipt.target == "identity" else scope.size
        return len(self.roots) + len(self.matches)

    def found(self, scope: Scope) -> "Removal":
        """Return it with what it sought."""
        if self.sought is None:
            return self
        live = scope.records.exclude(status=Status.ERASED)
        if self.sought == "everything":
            return Removal(ids_of(live))
        versions = dict(live.filter(id__in=in_ids(self.roots)).values_list("id", "version"))
        found = finding.settle(scope, Question(Cause.ERASED, versions, wide=False))
        replies = [match for match in found.matches if match.basis == Basis.REPLY]
        return Removal.of(found) if self.sought == "linked" else Removal(set(versions), replies, replies)

    def plan(self, cause: Cause) -> ChangePlan:
        return plan_change(cause, self.roots, self.matches, self.destroyed)


def destroy(
    actor: Actor | None,
    receipt: Receipt,
    parts: Mapping[Scope, Removal],
    plans: Mapping[Scope, ChangePlan],
    *,
    entire: Q,
    shared: Collection[UUID],
) -> Receipt:
    """Carry out an erasure's plans in one transaction, save the receipt, and note it all in the ledger."""
    now, doomed = receipt.created_at, set[UUID]()
    barred: dict[UUID, UUID] = {}
    for scope, plan in plans.items():
        count(actor, receipt, scope, plan)
        barred |= apply_change(plan, scope, now, receipt)
        doomed |= plan.changing
    roots = {scope: removal.roots for scope, removal in parts.items()}
    entry, contexts = survey(receipt, roots, doomed, entire, shared, fingerprinted=bool(actor and barred))
    entry.scopes = {scope.id for scope in carry_out(receipt, parts, doomed, contexts, entire, entry.left)}
    entry.stores = receipt.stores
    for scope in parts if barred and receipt.target != "identity" else ():
        ledger.note_named(scope, now)
    ledger.note(now, entry)
    note_barred(barred, now)
    return receipt


def survey(
    receipt: Receipt,
    roots: Mapping[Scope, Collection[UUID]],
    doomed: set[UUID],
    entire: Q,
    shared: Collection[UUID],
    *,
    fingerprinted: bool,
) -> tuple[Erased, set[UUID]]:
    """Return an erasure's entry for the ledger, and the contexts that are to lose their words.

    Call it once the sentences are withheld, and before anything is destroyed.
    """
    sentences = Withholding.objects.filter(receipt=receipt).exclude(record_id__in=in_ids(doomed))
    receipt.sentences = sentences.filter(erased=True, record__recipe=None).count()
    rewritten = sentences.filter(erased=True, record__recipe__isnull=False).values("record_id")
    hidden = sentences.filter(erased=False, record__owner_id=receipt.owner_id).exclude(record_id__in=rewritten)
    kept = hidden.values_list("record_id", flat=True)
    used, contexts = contexts_reached(receipt, roots, doomed, entire)
    going = ids_of(Context.objects.filter(entire)) | ids_of(Grant.objects.filter(entire))
    entry = Erased(
        tenant=receipt.tenant_id,
        person=receipt.owner_id,
        roots={scope.id: set(ids) for scope, ids in roots.items()},
        sources=False,
        drawn=doomed.difference(*roots.values()),
        scopes=set(),
        withheld=set(),
        sentences=[Sentence(**row) for row in sentences.values(*Sentence.model_fields)],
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
        stores=[],
        left=receipts.left_by(contexts=used, messages=set(kept), shared=shared, fingerprinted=fingerprinted),
    )
    return entry, contexts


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
    cut = ids_of(sentences_to_destroy(receipt).exclude(record_id__in=in_ids(doomed)))
    emptied = [scope.id for scope in roots] if receipt.target in ENTIRE_SCOPES else []
    unnamed, copies = ids_of(Context.objects.filter(entire)), receipt.target == "records"
    erasure = erasers.Erasure(doomed, (), contexts, unnamed, entire, emptied, cut, copies, receipt)
    scopes = scopes_losing(erasure)
    lock_holds(receipt.tenant_id)
    holds = holds_on(receipt.tenant_id, scopes)
    receipt.remaining = receipts.remaining(left)
    receipts.settle(receipt, holds, now)
    receipt.save(force_insert=True)

    mark_erased(receipt, doomed)
    receipt.stores = list(dict.fromkeys([*receipt.stores, *erasers.run(less_held(erasure, scopes, holds))]))
    receipt.save(update_fields=["stores", "remaining"])
    events.announce("record.erased", receipt, doomed, now, receipt=str(receipt.id), target=receipt.target)
    return scopes


def mark_erased(receipt: Receipt, ids: Collection[UUID]) -> None:
    sizes = Counter(Record.objects.filter(id__in=in_ids(ids)).values_list("scope_id", flat=True))
    update_records(
        ids,
        status=Status.ERASED,
        receipt=receipt,
        content_digest=None,
        key_digest=None,
        pinned=False,
        updated_at=receipt.created_at,
    )
    for scope_id, erased in sizes.items():
        Scope.objects.filter(id=scope_id).update(size=F("size") - erased)


def scopes_losing(erasure: erasers.Erasure) -> list[Scope]:
    whole = Record.objects.filter(id__in=in_ids(erasure.records)).values_list("scope_id", flat=True)
    cut = Withholding.objects.filter(id__in=in_ids(erasure.sentences)).values_list("record__scope_id", flat=True)
    return list(Scope.objects.filter(id__in=in_ids({*whole.distinct(), *cut.distinct()})))


def less_held(erasure: erasers.Erasure, scopes: Sequence[Scope], holds: Sequence[Hold]) -> erasers.Erasure:
    """Have an erasure destroy those of its records and sentences that are in none of the scopes that a hold covers."""
    if not (held := [scope.id for scope in scopes if any(covers(hold, scope) for hold in holds)]):
        return replace(erasure, destroyed=erasure.records)
    records = Record.objects.filter(id__in=in_ids(erasure.records)).exclude(scope_id__in=in_ids(held))
    cut = Withholding.objects.filter(id__in=in_ids(erasure.sentences)).exclude(record__scope_id__in=in_ids(held))
    return replace(erasure, destroyed=ids_of(records), sentences=ids_of(cut))


def count(actor: Actor | None, receipt: Receipt, scope: Scope, plan: ChangePlan) -> None:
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

"""Doing again, in a database that came from a backup, what the ledger says was done since. Nothing else may be running.

An entry may name things that the backup is too old to have. Those are passed over.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import cast
from uuid import UUID

from django.contrib.sessions.models import Session
from django.db.models import Q, QuerySet
from pydantic import ValidationError

from accounts.errors import Invalid
from accounts.keys import end_keys
from accounts.locks import writing
from accounts.models import Key, Person, SignInLink
from accounts.people import end_access
from memoryapp.backups import replay_records, replay_rows
from memoryapp.backups.replay_rows import LaterChanges
from memoryapp.changes import finding, fingerprints, plan
from memoryapp.changes.apply import apply_change
from memoryapp.changes.finding import Found, Question
from memoryapp.changes.matches import Basis, Match
from memoryapp.changes.plan import Cause, ChangePlan, plan_change
from memoryapp.common.choices import Status
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.forgetting import destroy, erase, receipts
from memoryapp.forgetting.clear import new_epoch
from memoryapp.forgetting.destroy import ENTIRE_SCOPES, Removal
from memoryapp.forgetting.finishing import remove_identity
from memoryapp.forgetting.holds import finish_erasures
from memoryapp.forgetting.queries import all_of, holds_on_person
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import (
    KINDS,
    ActiveSet,
    Barred,
    Blanked,
    Changed,
    Entry,
    Erased,
    GrantRevoked,
    HoldLifted,
    HoldPlaced,
    ImportDiscarded,
    KeysRevoked,
    Named,
    PersonRemoved,
    ProofsSet,
    Released,
    Restored,
    RetentionSet,
    Revised,
    RowAdded,
    RowsChanged,
    ScopeCleared,
    Sentence,
    Unbarred,
)
from memoryapp.ledger.file import StoredEntry
from memoryapp.models import (
    Context,
    Grant,
    Hold,
    Import,
    ImportChunk,
    Job,
    LedgerEntry,
    PrivateConversation,
    Purpose,
    Receipt,
    Record,
    Scope,
)
from memoryapp.records.queries import by_ids
from memoryapp.retention import enforce
from memoryapp.slices import changes
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.spans import enclosing

POLICIES = "gate.policy"
HOLD_REASON = "Placed again after a restore. Its reason was not in the backup."


@dataclass
class Replayed:
    """The entries by kind, and what someone must now set again."""

    entries: Counter[str] = field(default_factory=Counter)
    # The people and webhooks whose password, secret or address is lost.
    voided: set[UUID] = field(default_factory=set)
    policies: set[str] = field(default_factory=set)


def covers_database(path: Path) -> bool:
    """Say whether a ledger file has this database's latest entry, and so is its own and not too old."""
    latest = LedgerEntry.objects.order_by("-number").values_list("id", flat=True)[:1]
    return bool(list(ledger_file.read(path, list(latest))))


def replay_ledger(path: Path, now: datetime) -> Replayed:
    """Apply all that the database lacks of a ledger file, or none of it."""
    done = Replayed()
    # A dump can catch a large change half way. Its slices make the entries here that they made there.
    changes.finish_all()
    with writing(), ledger.replaying(), changes.whole():
        later = None
        for line in ledger_file.read(path, ledger.unapplied(path)):
            later = later or LaterChanges(line.noted_at)
            _apply(entry := _parsed(line), line, later)
            LedgerEntry.objects.create(**line._asdict() | {"number": None})
            done.entries[line.kind] += 1
            if isinstance(entry, RowsChanged) and entry.lost:
                done.voided |= entry.rows
            if isinstance(entry, ProofsSet) and replay_rows.set_proofs(entry, line, later):
                done.voided.add(cast(UUID, entry.person))
            if isinstance(entry, RowAdded) and entry.table == POLICIES:
                done.policies.add(entry.fields["name"])
        enforce.expire_leftovers(now)
        # The files of the imports just dropped, and any upload that the backup caught half way.
        ImportChunk.objects.exclude(upload__in=Import.objects.values("id")).delete()
        # These may have been ended, or used, since.
        Session.objects.all().delete()
        SignInLink.objects.all().delete()
    return done


def _parsed(line: StoredEntry) -> Entry:
    try:
        return KINDS[line.kind].model_validate(line.data | {"tenant": line.tenant, "person": line.person})
    except (KeyError, TypeError, ValidationError):
        raise Invalid(f"Entry {line.id} of the ledger is damaged, or from a newer Wellkept.") from None


def _apply(entry: Entry, line: StoredEntry, later: LaterChanges) -> None:
    at, tenant_id = line.at, line.tenant
    assert tenant_id
    person = Person.objects.filter(id=entry.person).first() if entry.person else None
    whose_is_here = person is not None or entry.person is None
    match entry:
        case Erased():
            _erase(entry, tenant_id, person, at)
        case Barred() if entry.scope and Scope.objects.filter(id=entry.scope).exists():
            fingerprints.keep(dict.fromkeys(entry.fingerprints, entry.scope), at, for_good=entry.for_good)
            for name in entry.conversations:
                PrivateConversation.objects.get_or_create(
                    conversation=name, scope_id=entry.scope, defaults={"since": at}
                )
        case Unbarred():
            fingerprints.drop(entry.fingerprints)
            PrivateConversation.objects.filter(conversation__in=in_ids(entry.conversations)).delete()
        case Changed() | Revised() | ScopeCleared() | Restored() | Released():
            replay_records.replay(entry, line)
        case Named():
            replay_rows.name_again(entry, tenant_id, at)
        case RowsChanged():
            replay_rows.change_rows(entry, line, later)
        case RowAdded():
            replay_rows.add_row(entry)
        case Blanked():
            enforce.blank(entry.messages, at)
        case ImportDiscarded():
            _drop(Import.objects.filter(id=entry.upload))
        case PersonRemoved() if person:
            _remove(person, entry.receipt, at)
        case HoldPlaced() if whose_is_here:
            # What had gone by its age before the hold must not come back under it.
            for purpose in Purpose.objects.filter(tenant_id=tenant_id).exclude(retention={}):
                enforce.expire_contexts_of(purpose, at)
            fields = {"owner": person, "purpose": entry.purpose, "reason": HOLD_REASON, "created_at": at}
            Hold.objects.create(id=entry.hold, tenant_id=tenant_id, **fields)
        case HoldLifted():
            Hold.objects.filter(id=entry.hold).delete()
            # An account goes only where the ledger says that it went.
            finish_erasures(at, removing_people=False)
        case RetentionSet():
            for purpose in Purpose.objects.filter(tenant_id=tenant_id, slug=entry.purpose):
                enforce.expire_contexts_of(purpose, at)
            Purpose.objects.update_or_create({"retention": entry.days}, tenant_id=tenant_id, slug=entry.purpose)
        case KeysRevoked():
            end_keys(tenant_id, Key.objects.filter(id__in=in_ids(entry.keys)), at)
        case GrantRevoked():
            Grant.objects.filter(id=entry.grant).delete()
        case ActiveSet() if person:
            _set_active(person, entry.active, at)


def _drop(imports: QuerySet[Import]) -> None:
    Job.objects.filter(id__in=in_ids(imports.values_list("job_id", flat=True))).delete()


def _set_active(person: Person, active: bool, at: datetime) -> None:
    Person.objects.filter(id=person.id).update(is_active=active)
    if not active:
        end_access(person, at)


def _remove(person: Person, receipt_id: UUID, at: datetime) -> None:
    receipt = Receipt.objects.filter(id=receipt_id).first()
    if receipt is None:
        raise Invalid(f"The ledger lacks the erasure with the receipt {receipt_id}. Pass every machine's ledger.")
    receipts.settle(receipt, [], at)
    receipt.save()
    remove_identity(person, receipt, at)


def _erase(entry: Erased, tenant_id: UUID, owner: Person | None, at: datetime) -> None:
    """Erase what it reached then, and whatever the same request reaches in this data."""
    roots = {scope: set(entry.roots[scope.id]) for scope in Scope.objects.filter(id__in=in_ids(entry.roots))}
    entire = Q(id__in=in_ids(entry.whole))
    if owner and entry.target in ENTIRE_SCOPES:
        erase.drop_shared_drafts(owner, entry.purpose)
        entire |= Q(given_filters(purpose=entry.purpose), owner=owner, created_at__lte=at)
        theirs = all_of(owner, entry.purpose).filter(created_at__lte=at).exclude(id__in=in_ids(entry.left.shared))
        for scope, ids in _by_scope(theirs).items():
            roots.setdefault(scope, set()).update(ids)
    receipt = _receipt(entry, tenant_id, owner, at)
    doomed = _apply_plans(entry, roots, receipt)
    jobs.cancel(Job.objects.filter(id__in=in_ids(entry.jobs)), at)
    # A preview may have been accepted since, and then it holds the words of records that are not here.
    _drop(Import.objects.filter(scope_id__in=in_ids({*entry.scopes, *entry.roots}), created_at__lte=at))
    contexts = destroy.contexts_reached(receipt, roots, doomed, entire)[1] | entry.contexts
    of_a_newcomer = entry.person and not owner and entry.target != "identity"
    if of_a_newcomer and not (doomed or Context.objects.filter(id__in=in_ids(contexts)).exists()):
        # With no owner, its receipt would be shown to admins.
        return
    destroy.carry_out(receipt, roots, doomed, contexts, entire, entry.left)
    if entry.target in ENTIRE_SCOPES:
        for scope in (scope for scope in roots if scope.owner_id):
            new_epoch(scope, at)
    if owner and entry.target == "identity":
        _set_active(owner, False, at)
        if holds := holds_on_person(owner):
            receipts.settle(receipt, holds, at)
            receipt.save()


def _apply_plans(entry: Erased, roots: dict[Scope, set[UUID]], receipt: Receipt) -> set[UUID]:
    """Plan and apply the request again, then what it reached by links that this data lacks. Return what is to go."""
    cause, doomed = destroy.cause_of(entry.target), set[UUID]()

    def apply(scope: Scope, change: ChangePlan) -> None:
        apply_change(change, scope, receipt.created_at, receipt)
        doomed.update(change.changing)

    for scope, ids in _by_scope(_live(entry.withheld)).items():
        apply(scope, plan_change(Cause.EXPIRED, (), plan.entire(_live(ids), Basis.SOURCE)))
    for scope, ids in _by_scope(_live(sentence.record for sentence in entry.sentences)).items():
        records = by_ids(ids)
        found = [(_match(records[s.record], s), s.erased) for s in entry.sentences if s.record in records]
        matches = [match for match, _ in found]
        apply(
            scope,
            plan_change(Cause.EXPIRED, (), matches, [m for m, erased in found if erased and m.basis != Basis.UNSURE]),
        )
    for scope, ids in roots.items():
        # The ledger has what was found by meaning, and the person may have chosen to leave some of that.
        question = Question.about(cause, _live(ids), wide=False)
        linked = Found(question) if entry.target in ENTIRE_SCOPES else finding.settle(scope, question)
        listed = {sentence.record for sentence in entry.sentences}
        linked = replace(linked, matches=[match for match in linked.matches if match.record not in listed])
        apply(scope, Removal.of(linked, sources=entry.sources).plan(cause))
    for scope, ids in _by_scope(_live(entry.drawn - doomed)).items():
        apply(scope, plan_change(Cause.EXPIRED, ids))
    return doomed


def _match(record: Record, sentence: Sentence) -> Match:
    """Find a sentence again by its place or its digest. In a text that lacks it, all is withheld and none destroyed."""
    text = record.current.text
    for start, end in [(sentence.start, sentence.end), *sentence_spans(text)]:
        if end <= len(text) and fingerprints.digest(record.scope_id, enclosing(text, start, end)) == sentence.digest:
            return Match(record.id, record.version, start, end, None, Basis(sentence.basis))
    return Match(record.id, record.version, 0, len(text), None, Basis.UNSURE)


def _live(ids: Iterable[UUID]) -> QuerySet[Record]:
    return Record.objects.filter(id__in=in_ids(ids)).exclude(status=Status.ERASED)


def _by_scope(records: QuerySet[Record]) -> dict[Scope, set[UUID]]:
    ids = defaultdict(set)
    for record_id, scope_id in records.values_list("id", "scope_id"):
        ids[scope_id].add(record_id)
    return {scope: ids[scope.id] for scope in Scope.objects.filter(id__in=in_ids(ids))}


def _receipt(entry: Erased, tenant_id: UUID, owner: Person | None, at: datetime) -> Receipt:
    """Make again the receipt that was given at the time, under the same id."""
    return Receipt(
        id=entry.receipt,
        tenant_id=tenant_id,
        owner=owner,
        purpose=entry.purpose,
        target=entry.target,
        person=Person.objects.filter(id__in=[entry.asked_by]).first(),
        key=Key.objects.filter(id__in=[entry.key]).first(),
        erased=entry.erased,
        sentences=entry.sentences_erased,
        cancelled_jobs=entry.cancelled_jobs,
        stores=entry.stores,
        created_at=at,
    )

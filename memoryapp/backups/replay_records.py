"""Replaying corrections, clears and their undoing. The ledger has no words, so most new wordings are lost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from accounts.actor import Actor
from accounts.errors import Conflict
from memoryapp.changes import withholding
from memoryapp.changes.apply import apply_change
from memoryapp.changes.matches import Basis, Match
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import Kind, Origin, ProposalStatus, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting.clear import new_epoch
from memoryapp.forgetting.large_clears import mark_cleared
from memoryapp.forgetting.restore import restore_locked
from memoryapp.ledger.entries import Changed, Place, Released, Restored, Revised, ScopeCleared
from memoryapp.ledger.file import StoredEntry
from memoryapp.models import Proposal, Recipe, Record, Scope
from memoryapp.records.noting import write_again
from memoryapp.scopes.queries import find_scopes
from memoryapp.search.updates import update_records

RecordEntry = Changed | Revised | ScopeCleared | Restored | Released


def replay(entry: RecordEntry, line: StoredEntry) -> None:
    scope = Scope.objects.filter(id=entry.scope).first()
    if scope is None:
        return
    match entry:
        case Changed():
            _change(entry, scope, line)
        case Revised():
            _revise(entry, scope, line)
        case ScopeCleared():
            _older(entry.records, line).filter(status=Status.CLEARED).update(cleared_with_scope=True)
            new_epoch(scope, line.at)
        case Restored():
            _restore(entry, scope, line)
        case Released():
            _release(entry, scope, line)


def _older(ids: Iterable[UUID], line: StoredEntry) -> QuerySet[Record]:
    """Return the records, less any that were written again after the entry, as they may be if a ledger comes late."""
    records = Record.objects.filter(id__in=in_ids(ids), head__created_at__lte=max(line.at, line.noted_at))
    return records.exclude(status=Status.ERASED).select_related("head")


def _change(entry: Changed, scope: Scope, line: StoredEntry) -> None:
    """Plan the change again in this data, and add what it reached then by links that this data lacks."""
    cause = Cause[entry.cause.upper()]
    changing = ids_of(_older(entry.records, line).exclude(status=Status.CLEARED))
    cut = {record.id: record for record in _older((place.record for place in entry.places), line)}
    matches = [_match(cut[place.record], place) for place in entry.places if place.record in cut]
    stale = ids_of(_older(entry.stale, line).filter(status=Status.ACTIVE))
    if not (changing or matches or stale):
        return
    plan = plan_change(cause, changing, matches)
    apply_change(replace(plan, stale=plan.stale | stale), scope, line.at)
    if cause in (Cause.CLEARED, Cause.DROPPED):
        mark_cleared(changing, line.at)
    elif cause == Cause.CORRECTED:
        _ask_through_turns(matches, line)


def _ask_through_turns(matches: Sequence[Match], line: StoredEntry) -> None:
    """List the person's latest turn for each corrected memory that this data lacks, as only turns are left of it."""
    causes = {match.because for match in matches if match.because}
    missing = causes - ids_of(Record.objects.filter(id__in=in_ids(causes)))
    turns = Record.objects.filter(kind=Kind.MESSAGE, head__origin=Origin.PERSON).order_by("position")
    for memory_id in missing:
        stating = in_ids(match.record for match in matches if match.because == memory_id)
        if turn := turns.filter(id__in=stating).last():
            update_records([turn.id], change_lost_at=line.at)


def _match(record: Record, place: Place) -> Match:
    """Find a sentence again by its place. In another wording of the record, all is withheld."""
    length = len(record.current.text)
    if (record.version, length) == (place.version, place.length):
        return Match(record.id, record.version, place.start, place.end, place.because, Basis(place.basis))
    return Match(record.id, record.version, 0, length, place.because, Basis.UNSURE)


def _revise(entry: Revised, scope: Scope, line: StoredEntry) -> None:
    """Write again each version whose words the backup has, and take the other records out of use."""
    records = {record.id: record for record in _older((version.record for version in entry.versions), line)}
    found = [(records[version.record], version) for version in entry.versions if version.record in records]
    if not found:
        return
    lost = records.keys() - write_again(scope, found, line.at)
    by_status = defaultdict(list)
    for record_id in lost:
        # What a reviewer reworded was never a memory, so it does not become a stale one.
        unreviewed = records[record_id].status in (Status.PROPOSED, Status.REJECTED)
        by_status[Status.REJECTED if unreviewed else Status.STALE].append(record_id)
    for status, ids in by_status.items():
        fields = {"revivable": False, "cleared_from": None, "cleared_with_scope": False}
        update_records(ids, status=status, change_lost_at=line.at, updated_at=line.at, **fields)
    # As when they were reworded: no rebuild writes over them, and nothing proposed for the old words is approved.
    Recipe.objects.filter(record_id__in=in_ids(records)).delete()
    waiting = Proposal.objects.filter(record_id__in=in_ids(lost), status=ProposalStatus.PENDING)
    waiting.update(status=ProposalStatus.OUTDATED)


def _restore(entry: Restored, scope: Scope, line: StoredEntry) -> None:
    records = list(_older(entry.records, line).filter(status=Status.CLEARED).order_by("position"))
    if not records:
        return
    actor = Actor(tenant_id=scope.tenant_id, person=scope.owner, via="job")
    # If the restored data has a rival for their key, they stay cleared.
    with suppress(Conflict), transaction.atomic():
        restore_locked(actor, find_scopes(scope.tenant_id, scope.owner, scope.purpose), scope, records, line.at)


def _release(entry: Released, scope: Scope, line: StoredEntry) -> None:
    sentences = set(entry.sentences)
    rows = withholding.present().filter(record_id__in=in_ids({sentence[0] for sentence in sentences}))
    earlier = rows.filter(created_at__lte=max(line.at, line.noted_at))
    ids = [row.id for row in earlier if (row.record_id, row.start, row.end, row.cause) in sentences]
    withholding.release(rows.filter(id__in=in_ids(ids)), scope, line.at)

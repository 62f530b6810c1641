"""Keeping sentences from every model, and giving them back."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from accounts.rows import update
from memoryapp.access import graph
from memoryapp.access.usable import links_with
from memoryapp.changes import fingerprints
from memoryapp.changes.matches import Match
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Released
from memoryapp.models import Dependency, Job, Receipt, Recipe, Record, Scope, Withholding
from memoryapp.search.updates import update_records
from memoryapp.text import spans


def add(
    matches: Sequence[Match],
    cause: str,
    now: datetime,
    *,
    destroyed: Collection[Match] = (),
    receipt: Receipt | None = None,
) -> dict[UUID, UUID]:
    """Withhold these sentences. Return the fingerprints of those that are to be destroyed, each with its scope's id."""
    if not matches:
        return {}
    records = _with_heads({match.record for match in matches})
    causes = Record.objects.filter(id__in=in_ids({match.because for match in matches if match.because}))
    versions: dict[UUID | None, int] = dict(causes.values_list("id", "version"))
    rows = []
    barred: dict[UUID, UUID] = {}
    for match in matches:
        record = records[match.record]
        text, erased = record.current.text, match in destroyed
        words = text[match.start : match.end]
        start = match.start + len(words) - len(words.lstrip())
        digest = fingerprints.digest(record.scope_id, spans.enclosing(text, match.start, match.end))
        rows.append(
            Withholding(
                record=record,
                version=match.version,
                start=start,
                end=start + len(words.strip()),
                digest=digest,
                cause=cause,
                basis=match.basis,
                because_id=match.because if match.because in versions else None,
                because_version=versions.get(match.because),
                erased=erased,
                receipt=receipt,
                created_at=now,
            )
        )
        if erased and record.kind != Kind.SUMMARY:
            barred |= dict.fromkeys([digest, fingerprints.digest(record.scope_id, words)], record.scope_id)
    Withholding.objects.bulk_create(rows)
    sum_up(records.values())
    return barred


def present() -> QuerySet[Withholding]:
    """Return the withholdings of records' present versions. Those of a version that was reworded have lapsed."""
    return Withholding.objects.filter(version=F("record__version"))


def sum_up(records: Collection[Record]) -> None:
    """Bring these records' `withheld` and `withheld_spans` into line with their withholdings."""
    taken = defaultdict(list)
    rows = present().filter(record_id__in=in_ids(record.id for record in records))
    for record_id, start, end in rows.values_list("record_id", "start", "end"):
        taken[record_id].append((start, end))
    for record in records:
        head, theirs = record.current, taken[record.id]
        # A memory's value says in short what its text does, and cannot be cut.
        valued = head.value is not None and record.kind != Kind.MESSAGE
        record.withheld = bool(theirs) and (valued or not spans.without(head.text, theirs))
        record.withheld_spans = spans.encode(theirs)
    update(list(records), ["withheld", "withheld_spans"])
    update_records([record.id for record in records])


def _with_heads(ids: Collection[UUID]) -> dict[UUID, Record]:
    records = Record.objects.filter(id__in=in_ids(ids), head__isnull=False).select_related("head")
    return {record.id: record for record in records}


def release(rows: QuerySet[Withholding], scope: Scope, now: datetime, restored: Collection[UUID] = ()) -> None:
    """Give these sentences back, and put in use again what went stale with them or with the `restored` records."""
    rows = rows.filter(erased=False)
    records = _with_heads(set(rows.values_list("record_id", flat=True)))
    if not (records or restored):
        return
    if sentences := list(rows.values_list("record_id", "start", "end", "cause")):
        ledger.note(now, Released(tenant=scope.tenant_id, scope=scope.id, sentences=sentences))
    rows.delete()
    sum_up(records.values())
    _relink({*records, *restored}, now)
    # Given a join, SQLite would go through every record, and not through the few recipes.
    here = Record.objects.filter(id=OuterRef("record_id"), purpose=scope.purpose, tenant_id=scope.tenant_id)
    if Recipe.objects.filter(Exists(here)).exists():
        jobs.enqueue_once(scope, "repair", now)


def _relink(roots: set[UUID], now: datetime) -> None:
    """Make each of these records and their descendants active or stale, by whether all that it rests on holds."""
    open_to_it = Q(status=Status.ACTIVE) | Q(status=Status.STALE, revivable=True)
    statuses = dict(
        Record.objects.filter(open_to_it, id__in=in_ids(roots | graph.descendants(roots))).values_list("id", "status")
    )
    edges = Dependency.objects.filter(revision__head_of__in=in_ids(statuses))
    children, broken = defaultdict(list), []
    for link, (child, parent) in links_with(edges, "record_id", "parent_id"):
        # A reply that went stale with a shared record needs everything that it was given.
        if link.loose and statuses[child] == Status.ACTIVE:
            continue
        link = link._replace(child_kind=Kind.REPORT, withheld=False) if link.loose else link
        children[parent].append(child)
        if not (link._replace(status=Status.ACTIVE) if parent in statuses else link).holds:
            broken.append(child)
    stale: set[UUID] = set()
    while broken:
        if (record_id := broken.pop()) not in stale:
            stale.add(record_id)
            broken += children[record_id]
    revived = [record_id for record_id, status in statuses.items() if status == Status.STALE and record_id not in stale]
    newly_stale = [record_id for record_id in stale if statuses[record_id] == Status.ACTIVE]
    update_records(revived, status=Status.ACTIVE, updated_at=now)
    update_records(newly_stale, status=Status.STALE, revivable=True, updated_at=now)
    jobs.cancel(Job.objects.filter(kind="rebuild", record_id__in=in_ids(revived)), now)

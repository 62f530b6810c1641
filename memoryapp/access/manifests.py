"""Storing a context, and finding the contexts that held a record.

A context's entries are packed into its own row, so a recall writes no row for each record. To find them again, each
person's contexts are filed in numbered sheets, and a record's Holding lists the sheets in which it occurs.
A person's own records are listed once a sheet is full, so their last sheet is always read too. A shared record is
listed at once: otherwise changing it would mean reading everyone's last sheet.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery

from accounts.locks import lock
from accounts.models import Person
from accounts.prepared import execute, select
from accounts.rows import db_id, insert, update
from memoryapp.common.sql import id_list, in_ids
from memoryapp.models import Context, ContextEntry, Holding, Record

SHEET_CONTEXTS = 32
SHEETS_AT_ONCE = 500

Sheet = tuple[UUID | None, int]


def save_context(context: Context, entries: Sequence[ContextEntry]) -> None:
    """Store a new context with its entries. Call it under its owner's lock."""
    owner_id = context.owner_id
    if owner_id is None:
        lock("contexts of no person")
    whose, named = _is("owner_id", owner_id)
    newest = f"SELECT sheet FROM memoryapp_context WHERE {whose} ORDER BY owner_id DESC, sheet DESC"
    sheets = [sheet for [sheet] in select(f"{newest} LIMIT {SHEET_CONTEXTS}", *named)]
    context.sheet = sheets[0] if sheets else 0
    if sheets.count(context.sheet) == SHEET_CONTEXTS:
        if owner_id:
            full = select(f"SELECT record_ids FROM memoryapp_context WHERE {whose} AND sheet = %s", *named, sheets[0])
            _list(
                {record_id for [packed] in full for record_id in Context.ids_in(packed)},
                None,
                context.sheet,
                shared=False,
            )
        context.sheet += 1
    context.pack(entries)
    insert([context])
    _list([entry.record_id for entry in entries if entry.record.shared], owner_id, context.sheet, shared=True)


def _list(record_ids: Collection[UUID], reader_id: UUID | None, sheet: int, *, shared: bool) -> None:
    """Add the sheet to the holdings of those of these records that are shared, or of those that are not."""
    if not record_ids:
        return
    (listed, ids), (whose, named), mark = id_list(record_ids), _is("reader_id", reader_id), f" {sheet}"
    # Given a bare `owner_id IS NULL`, SQLite would go through every shared record.
    records = f"memoryapp_record r WHERE r.id IN ({listed}) AND (r.owner_id IS NULL) = {shared}"
    execute(
        f"UPDATE memoryapp_holding SET sheets = sheets || %s "
        f"WHERE record_id IN (SELECT r.id FROM {records}) AND {whose} AND sheets NOT LIKE %s",
        [[mark, ids, *named, f"%{mark}"]],
    )
    execute(
        f"INSERT INTO memoryapp_holding (record_id, reader_id, sheets) SELECT r.id, %s, %s FROM {records} "
        f"AND NOT EXISTS (SELECT 1 FROM memoryapp_holding WHERE record_id = r.id AND {whose})",
        [[db_id(reader_id), mark, ids, *named]],
    )


def _is(column: str, person_id: UUID | None) -> tuple[str, list[object]]:
    return (f"{column} = %s", [db_id(person_id)]) if person_id else (f"{column} IS NULL", [])


def holding(record_ids: Collection[UUID]) -> dict[UUID, list[UUID]]:
    """Map the id of each context that held any version of these records to those of them that it held."""
    wanted = set(record_ids)
    return {
        context.id: [record_id for record_id in Context.ids_in(context.record_ids) if record_id in wanted]
        for context in _contexts_holding(wanted)
    }


def holding_present_version(record_ids: Collection[UUID]) -> set[UUID]:
    """Return the ids of the contexts that held one of these records in the version that it has now."""
    versions = dict(Record.objects.filter(id__in=in_ids(record_ids)).values_list("id", "version"))
    return {
        context.id
        for context in _contexts_holding(versions)
        if any(versions.get(entry.record_id) == entry.version for entry in context.entries)
    }


def set_withheld_spans(record_ids: Collection[UUID], spans: str) -> None:
    """Change what every context says was left out of these records."""
    wanted = set(record_ids)
    contexts = list(_contexts_holding(wanted))
    for context in contexts:
        context.pack([replace(e, withheld_spans=spans) if e.record_id in wanted else e for e in context.entries])
    update(contexts, ["details"])


def _contexts_holding(record_ids: Collection[UUID]) -> Iterator[Context]:
    wanted = {record_id.bytes for record_id in record_ids}
    sheets = iter(sorted(_sheets_of(record_ids), key=str) if wanted else ())
    while some := list(islice(sheets, SHEETS_AT_ONCE)):
        by_owner = defaultdict(list)
        for owner_id, sheet in some:
            by_owner[owner_id].append(sheet)
        within = Q(*(Q(owner_id=owner, sheet__in=theirs) for owner, theirs in by_owner.items()), _connector=Q.OR)
        for context in Context.objects.filter(within).only("record_ids", "details"):
            if not wanted.isdisjoint(Context.id_bytes_in(context.record_ids)):
                yield context


def _sheets_of(record_ids: Collection[UUID]) -> set[Sheet]:
    # The last sheets are read first: one that fills meanwhile is then among these, or listed.
    owners = Record.objects.filter(id__in=in_ids(record_ids)).values("owner_id")
    last = Context.objects.filter(owner_id=OuterRef("id")).order_by("-sheet").values("sheet")[:1]
    people = Person.objects.filter(id__in=owners).annotate(last=Subquery(last)).values_list("id", "last")
    sheets: set[Sheet] = {(owner_id, sheet) for owner_id, sheet in people if sheet is not None}
    holdings = Holding.objects.filter(record_id__in=in_ids(record_ids))
    for owner_id, reader_id, listed in holdings.values_list("record__owner_id", "reader_id", "sheets"):
        sheets.update((owner_id or reader_id, int(sheet)) for sheet in listed.split())
    return sheets

"""Keeping a ledger file and the database in step, reading only what is new to either.

The file holds its own `Progress`. So an older copy of it, or one made anew, goes on from where it really stands.
"""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from django.db.models import Q

from memoryapp.common.sql import in_ids
from memoryapp.ledger import file as ledger_file
from memoryapp.ledger.file import Progress
from memoryapp.ledger.log import missing_from_database, stored_entries
from memoryapp.models import LedgerEntry

# No transaction lasts this long, so a number that is still unused by then was rolled back.
LONGEST_TRANSACTION = timedelta(days=1)


def catch_up(path: Path) -> None:
    """Copy into a ledger file what any process, on any machine, has committed."""
    ledger_file.add(path, [])
    _copy(path)
    _verify(path)


def _copy(path: Path) -> None:
    before = since = ledger_file.progress(path)
    if not (since.entry and LedgerEntry.objects.filter(number=since.number, id=since.entry).exists()):
        # The file is new, or a restore has numbered the entries afresh.
        since = Progress(verified=before.verified)
    unseen = LedgerEntry.objects.filter(Q(number__gt=since.number) | Q(number__in=[n for n, _ in since.skipped]))
    found = list(unseen.order_by("number").values_list("number", "id", "noted_at"))
    if not found:
        return
    skipped, last, last_id = dict(since.skipped), since.number, since.entry
    recent = (max(noted_at for _, _, noted_at in found) - LONGEST_TRANSACTION).timestamp()
    for number, entry_id, noted_at in found:
        skipped.pop(number, None)
        if number > last:
            if noted_at.timestamp() > recent:
                skipped.update(dict.fromkeys(range(last + 1, number), noted_at.timestamp()))
            last, last_id = number, str(entry_id)
    after = Progress(last, last_id, [(number, at) for number, at in skipped.items() if at > recent], before.verified)
    ids = [entry_id for _, entry_id, _ in found]
    ledger_file.advance(path, before, after, stored_entries(LedgerEntry.objects.filter(id__in=in_ids(ids))))


def _verify(path: Path) -> None:
    """Note that the database has the file's newest rows, if it has."""
    before, rows = ledger_file.progress(path), ledger_file.last_row(path)
    if rows > before.verified and not missing_from_database(ledger_file.unverified(path)):
        ledger_file.advance(path, before, replace(before, verified=rows))

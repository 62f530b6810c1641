"""Letting a reviewer go on maintaining what they kept to groups that they are not in."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.common.sql import in_ids
from memoryapp.ledger.rows import note_set
from memoryapp.models import Record


def note_keeper(actor: Actor, record_ids: Collection[UUID], now: datetime) -> None:
    """Make the actor the keeper of those records whose readers leave them out. Any earlier keeper is one no longer."""
    records = Record.objects.filter(id__in=in_ids(record_ids))
    outside = records.filter(restricted=True).exclude(reader_rows__group__user=actor.person_id)
    kept = set(outside.values_list("id", flat=True)) if actor.is_reviewer else set()
    keepers = dict(records.values_list("id", "keeper"))
    for keeper, ids in ((actor.person_id, kept), (None, keepers.keys() - kept)):
        if differing := [record_id for record_id in ids if keepers[record_id] != keeper]:
            Record.objects.filter(id__in=in_ids(differing)).update(keeper=keeper)
            note_set(actor.tenant_id, Record, differing, now, keeper=keeper)

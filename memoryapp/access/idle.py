"""Finding the active records that are nevertheless not in use, without reading all the others."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.access.usable import unusable_reasons
from memoryapp.common.choices import Omission, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Record

IDLE = (Omission.EXPIRED, Omission.NOT_YET_VALID, Omission.WITHHELD)


def idle_records(actor: Actor, records: QuerySet[Record], now: datetime) -> dict[UUID, Omission]:
    """Map each of these that is active, but has ended, has not started or is withheld, to which of those it is."""
    outside = Record.objects.filter(
        Q(head__expires_at__lte=now) | Q(head__valid_from__gt=now),
        Q(owner=None) | Q(owner_id=actor.person_id),
        tenant_id=actor.tenant_id,
    )
    dated = set(outside.values_list("id", flat=True))
    suspects = records.filter(Q(id__in=in_ids(dated | graph.descendants(dated))) | Q(withheld=True))
    reasons = unusable_reasons(actor, suspects.filter(status=Status.ACTIVE).select_related("head"), now)
    return {record_id: reason for record_id, reason in reasons.items() if reason and reason in IDLE}

from typing import Any

from django.db import models

from accounts.models import Key, Person, Team, Tenant
from memoryapp.models.base import Row, sparse_index
from memoryapp.models.fields import DigestField, PackedJSONField


class Event(Row):
    """Who read or changed whose memory. Ids only."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    purpose = models.CharField(max_length=64, null=True)
    action = models.CharField(max_length=32)
    subject = models.UUIDField(null=True)
    count = models.PositiveIntegerField(default=1)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+", db_index=False)
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+", db_index=False)
    # For a grant: the person or the group that it was given to.
    holder = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+", db_index=False)
    holder_group = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+", db_index=False)
    via = models.CharField(max_length=16)
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["owner", "created_at", "id"]),
            models.Index(fields=["tenant", "created_at", "id"], condition=models.Q(owner=None), name="shared_events"),
            models.Index(fields=["tenant", "created_at"], name="events_by_age"),
            # Without these, deleting one person would read everyone's activity.
            sparse_index("person", "events_by_people"),
            sparse_index("key", "events_by_keys"),
            sparse_index("holder", "events_for_holders"),
        ]


class Replay(models.Model):
    """What a request with an Idempotency-Key answered: its shape and ids, never its words.

    A form of the panel has one too, whose `outline` is its answer as `panel/once.py` seals it.
    """

    key_digest = DigestField(primary_key=True)
    # A form has none, since its key covers all that it sent.
    request_digest = DigestField(null=True)
    status = models.PositiveSmallIntegerField()
    outline: Any = PackedJSONField(null=True)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"replay {self.key_digest}"

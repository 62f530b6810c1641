from django.db import models

from accounts.models import Key, Person
from memoryapp.models.base import Row
from memoryapp.models.records import Record, Revision


class Proposal(Row):
    """A write that waits for review. Its words are in `revision`, so they are guarded and erased like any others."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="proposals")
    action = models.CharField(max_length=16)
    base_version = models.PositiveIntegerField()
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    # For an erasure by description: all that it would take, of which `record` is only the first.
    preview = models.ForeignKey("Preview", models.CASCADE, null=True, related_name="proposals")
    status = models.CharField(max_length=16, default="pending")
    review_by = models.CharField(max_length=16)
    epoch = models.PositiveIntegerField()
    proposer = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    proposer_key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    decided_by = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["created_at"], condition=models.Q(status="pending"), name="pending_proposals")]

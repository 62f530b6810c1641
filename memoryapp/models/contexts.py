from django.db import models
from django.db.models import Q

from accounts.models import Key, Person, Tenant
from memoryapp.models.base import Row
from memoryapp.models.records import Record


class Context(Row):
    """The manifest of one recall. It points at revisions and copies none of their text."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+", db_index=False)
    purpose = models.CharField(max_length=64)
    conversation = models.CharField(max_length=255, null=True)
    # Its conversation, or all of its scope, was erased. Nothing more may be written from it.
    forgotten = models.BooleanField(default=False, db_default=False)
    applies_to = models.CharField(max_length=255, null=True)
    query = models.TextField(null=True)
    recall = models.CharField(max_length=8)
    history = models.CharField(max_length=16, default="none")
    block = models.CharField(max_length=8, default="json", db_default="json")
    format = models.CharField(max_length=16, null=True)
    # The position and role of each withheld turn that has a placeholder.
    gaps = models.JSONField(default=list)
    # The zone that its dates were written in, so that it reads the same after the person moves.
    timezone = models.CharField(max_length=64, default="UTC")
    digest = models.CharField(max_length=64)
    tokens = models.PositiveIntegerField()
    budget_tokens = models.PositiveIntegerField(null=True)
    omitted = models.JSONField(default=list)
    # Lists of ids. The key that each list shares is someone's word, so it is read from the revisions.
    conflicts = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    epoch = models.PositiveIntegerField(default=0)
    recall_epoch = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()

    # Its notice: when something that it held last changed, and how. `owner_told_at` is set only by a personal change.
    outdated_at = models.DateTimeField(null=True)
    outdated_by = models.CharField(max_length=16, null=True)
    owner_told_at = models.DateTimeField(null=True)
    dismissed = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "created_at"]),
            models.Index(fields=["owner", "created_at"]),
            models.Index(fields=["tenant", "outdated_at"], condition=Q(outdated_at__isnull=False), name="notices"),
        ]


class ContextEntry(models.Model):
    context = models.ForeignKey(Context, models.CASCADE, related_name="entries")
    record = models.ForeignKey(Record, models.CASCADE, related_name="context_entries")
    version = models.PositiveIntegerField()
    # What was left out of that version's text.
    withheld_spans = models.TextField(default="", db_default="")
    position = models.PositiveIntegerField()
    reason = models.CharField(max_length=16)
    # It was marked as said later than another entry on its subject.
    later = models.BooleanField(default=False, db_default=False)
    score = models.FloatField(null=True)
    tokens = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.record_id} v{self.version} in {self.context_id}"


class Exchange(Row):
    """That a context was sent to a model provider and, where the purpose keeps payloads, what went and came back."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="exchanges")
    provider = models.CharField(max_length=16)
    request = models.JSONField(null=True)
    reply = models.JSONField(null=True)
    created_at = models.DateTimeField()

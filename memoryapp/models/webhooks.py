from django.db import models

from accounts.models import Tenant
from memoryapp.models.base import Row


class Webhook(Row):
    """An address that is told of a tenant's changes."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    url = models.CharField(max_length=2000)
    events = models.JSONField()
    # Encrypted with the secret key. Signing needs the secret itself, so unlike a key it cannot be kept as a digest.
    secret = models.TextField()
    # The secrets that it replaced, encrypted likewise, each with the time until which it signs too.
    old_secrets = models.JSONField(default=dict, db_default={})
    paused = models.BooleanField(default=False)
    # A worker's lease. One sends at a time, so that a slow receiver holds one connection.
    busy_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField()


class Delivery(Row):
    """The job of sending one message. Unlike a Job it has no scope, since it must outlive what it reports erased."""

    # With a constraint, deleting a webhook could fail the commit of a change that had just written to it.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False, db_index=False)
    event = models.CharField(max_length=32)
    data = models.JSONField()
    status = models.CharField(max_length=16, default="queued")
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, null=True)
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "status", "due_at"]),
            models.Index(fields=["webhook", "created_at", "id"]),
        ]

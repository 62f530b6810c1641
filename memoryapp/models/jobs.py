from typing import Any

from django.db import models

from memoryapp.models.base import Row
from memoryapp.models.fields import PackedJSONField
from memoryapp.models.records import Record
from memoryapp.models.scopes import Scope


class Job(Row):
    """Background work. This row is the truth; the broker only says when to look. `args` holds ids and numbers."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=32)
    status = models.CharField(max_length=16, default="queued")
    args = models.JSONField(default=dict)
    record = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="jobs")
    epoch = models.PositiveIntegerField()
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, null=True)
    # What it did, in ids, counts and codes.
    result: Any = PackedJSONField(null=True)
    created_at = models.DateTimeField()
    # When the sweep should next send it: soon for one that is queued, at the end of its lease for one that runs.
    # Once it has finished, pruning goes by this.
    due_at = models.DateTimeField()
    # It waits out a provider's outage, so a message that comes before `due_at` does not start it.
    put_off = models.BooleanField(default=False)
    # The seconds that outages have made it wait so far.
    waited = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"])]


class Reindex(models.Model):
    """One row: the model that the installation's records are to be embedded with, and where the workers stand."""

    model = models.CharField(max_length=255)
    # The scope and the position in it to go on after. With no scope, the next turn starts from the first.
    scope = models.UUIDField(null=True)
    after = models.BigIntegerField()
    due_at = models.DateTimeField()
    # The seconds that it has waited for the model since that last worked.
    waited = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, null=True)

    def __str__(self) -> str:
        return f"reindex with {self.model}"


class JobInput(models.Model):
    """A record that a job reads. Changing the record cancels the job."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="inputs")
    record = models.ForeignKey(Record, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.record_id} v{self.version} for {self.job_id}"

from django.db import models

from memoryapp.common.choices import JobStatus
from memoryapp.models.base import Row
from memoryapp.models.jobs import Job
from memoryapp.models.scopes import Scope


class Import(Row):
    """One uploaded file. Its job reads it into items, and nothing is a memory until those are accepted."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    # What the person chose about how to read it, and for a file of rows, how its columns were then read.
    choices = models.JSONField(default=dict)
    mapping = models.JSONField(null=True)
    conversations = models.BooleanField(default=False)
    format = models.CharField(max_length=16, null=True)
    warnings = models.JSONField(default=list)
    owners = models.JSONField(default=list)
    progress = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)

    @property
    def purpose(self) -> str:
        return self.scope.purpose

    @property
    def status(self) -> str:
        if self.job.status == JobStatus.DONE:
            return "accepted" if self.accepted_at else "ready"
        return "failed" if self.job.status in (JobStatus.FAILED, JobStatus.CANCELLED) else "reading"

    @property
    def error(self) -> str | None:
        if self.job.status == JobStatus.CANCELLED:
            return "Saving was paused, or something was cleared or erased, while the file was read. Upload it again."
        return self.job.error if self.status == "failed" else None


class ImportChunk(models.Model):
    """A piece of a file that is still to be read, or read again. Web processes and workers share no disk."""

    # No foreign key: the pieces are written first, each in a short transaction of its own.
    upload = models.UUIDField(db_index=True)
    content = models.BinaryField()
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"chunk of {self.upload}"


class ImportItem(Row):
    """An entry of the file. It has no text if that was a credential, or has been removed here."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="items", db_index=False)
    position = models.PositiveIntegerField()
    # Where it goes, if that is not the import's scope.
    scope = models.ForeignKey(Scope, models.CASCADE, null=True, related_name="+")
    text = models.TextField(null=True)
    details = models.JSONField(default=dict)
    fingerprint = models.UUIDField(null=True)
    disposition = models.CharField(max_length=8)
    code = models.CharField(max_length=32, null=True)
    reason = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "position"], name="one_item_per_position")]

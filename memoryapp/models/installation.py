"""What the processes of one installation must know of each other. They share nothing but the database."""

from django.db import models

from memoryapp.models.base import Row


class Installation(models.Model):
    """One row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    # Tells the present secret key from any other.
    key_digest = models.CharField(max_length=64, null=True)
    # The first secret key, encrypted with the present one, once they differ. Digests stay keyed with it.
    digest_key = models.TextField(null=True)
    # Webhooks have been told of the records that ended up to this time.
    endings_told_at = models.DateTimeField(null=True)
    retained_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]

    def __str__(self) -> str:
        return "the installation"


class Worker(Row):
    """A worker process, and when it last said that it was running."""

    seen_at = models.DateTimeField()

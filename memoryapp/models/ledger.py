import uuid

from django.db import models
from django.db.models.functions import Now


class LedgerEntry(models.Model):
    """An entry of the ledger that this database has taken in. It commits with the change that it describes.

    It has no foreign keys, since it outlives what it names.
    """

    number = models.BigAutoField(primary_key=True)
    id = models.UUIDField(unique=True, default=uuid.uuid4)
    kind = models.CharField(max_length=32)
    tenant = models.UUIDField(null=True)
    person = models.UUIDField(null=True, db_index=True)
    data = models.JSONField(default=dict)
    at = models.DateTimeField(db_index=True)
    # Entries are ordered by the database's clock, read under the change's locks, as machines' clocks differ.
    noted_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"ledger entry {self.id}"

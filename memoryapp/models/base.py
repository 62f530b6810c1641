"""What the models share."""

import uuid

from django.db import models


class Row(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        """Name the row by its id and never by anyone's words, so that it is safe in a log."""
        return f"{self._meta.model_name} {self.id}"


def sparse_index(field: str, name: str) -> models.Index:
    """Index a field that is often null. Look-ups by its value use this, and so do the checks of a foreign key."""
    return models.Index(fields=[field], condition=models.Q(**{f"{field}__isnull": False}), name=name)

"""What the models share."""

import uuid

from django.db import models


class Row(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        """Never anyone's words, so that a row is safe in a log."""
        return f"{self._meta.model_name} {self.id}"

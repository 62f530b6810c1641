import uuid

from django.db import models

from accounts.models import Key


class Brand(models.Model):
    """The name and logo on the pages of those who come by an app key's links. The logo is a PNG of our own making."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    key = models.OneToOneField(Key, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    logo = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"brand {self.id}"

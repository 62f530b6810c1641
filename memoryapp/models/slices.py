from django.db import models

from accounts.models import Tenant
from memoryapp.models.base import Row


class LargeChange(Row):
    """A change that has taken effect, and whose slices are still to be written. Its scopes are closed until then."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    # Who is writing its slices, and when anyone else may take over.
    writer = models.UUIDField()
    due_at = models.DateTimeField()
    created_at = models.DateTimeField()


class Slice(Row):
    """One step of a large change. Its row is deleted by the transaction that carries it out."""

    change = models.ForeignKey(LargeChange, models.CASCADE, related_name="slices", db_index=False)
    # Slices are written in the order of this. The steps that one plans begin with its own place.
    place = models.CharField(max_length=64)
    # The receipt that it works towards.
    receipt = models.UUIDField(null=True, db_index=True)
    step = models.CharField(max_length=32)
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "place"], name="one_slice_per_place")]

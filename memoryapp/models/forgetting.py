from django.db import models
from django.db.models import Q

from accounts.models import Key, Person, Tenant
from memoryapp.models.base import Row
from memoryapp.models.records import Record
from memoryapp.models.scopes import Scope


class Receipt(Row):
    """What an erasure destroyed and what remains. It is unfinished while a hold keeps some of the words."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    owner = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    purpose = models.CharField(max_length=64, null=True)
    target = models.CharField(max_length=16)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    erased = models.PositiveIntegerField(default=0)
    sentences = models.PositiveIntegerField(default=0, db_default=0)
    cancelled_jobs = models.PositiveIntegerField(default=0)
    stores = models.JSONField(default=list)
    remaining = models.JSONField(default=list)
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["created_at"], condition=Q(finished_at=None), name="unfinished_receipts")]


class Hold(Row):
    """While it stands, erased records of this person, this purpose or both are hidden but not destroyed."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    purpose = models.CharField(max_length=64, null=True)
    reason = models.CharField(max_length=255)
    placed_by = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(owner=None, purpose=None), name="hold_names_what_it_covers"),
        ]


class Fingerprint(models.Model):
    """A keyed digest of words that were corrected, cleared or erased, by which their return is refused."""

    digest = models.UUIDField(primary_key=True)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    # Cleared or erased, and not just corrected: then a replayed transcript cannot bring the words back either.
    for_good = models.BooleanField(default=False)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"fingerprint {self.digest}"


class Withholding(Row):
    """A sentence of a record that no model is given, and why. It holds offsets and a keyed digest, never words."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="withholdings")
    version = models.PositiveIntegerField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    # Of the sentences that it touches, by which they are known in a transcript that is sent again.
    digest = models.UUIDField(null=True, db_index=True)
    cause = models.CharField(max_length=16)
    basis = models.CharField(max_length=16)
    # The record that was corrected, cleared or erased, and the version that stated the fact.
    because = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="+")
    because_version = models.PositiveIntegerField(null=True)
    # An erasure took it: `destroyed` once a marker stands in place of the words, which a hold can put off.
    erased = models.BooleanField(default=False)
    destroyed = models.BooleanField(default=False)
    receipt = models.ForeignKey(Receipt, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()


class Preview(Row):
    """A correction, clear or erasure as it was shown, so that just that can be applied. `listed` holds no words."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=16)
    listed = models.JSONField()
    created_at = models.DateTimeField(db_index=True)
    applied_at = models.DateTimeField(null=True)
    receipt = models.ForeignKey(Receipt, models.SET_NULL, null=True, related_name="+")

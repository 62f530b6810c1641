from django.db import models
from django.db.models import Q

from accounts.models import Person, Tenant
from memoryapp.models.base import Row


class Purpose(Row):
    """A tenant's settings for one purpose, which its scopes inherit."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    slug = models.CharField(max_length=64)
    # A person made it, and no admin has set it up, so its name is theirs. `scopes/names.py` says who may see it.
    private = models.BooleanField(default=False, db_default=False)
    assistant_writes = models.CharField(max_length=16, default="supported")
    review_by = models.CharField(max_length=16, default="owner")
    retention = models.JSONField(default=dict)
    # No memory is drawn from what is said on these, and it is not recalled from other chats.
    excluded_topics = models.JSONField(default=list)
    keep_payloads = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "slug"], name="one_purpose_per_slug")]


class Scope(Row):
    """One person's memory for one purpose or, with no owner, the purpose's shared memory."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    purpose = models.CharField(max_length=64)
    settings = models.ForeignKey(Purpose, models.CASCADE, related_name="+")
    recall_paused = models.BooleanField(default=False)
    capture_paused = models.BooleanField(default=False)
    assistant_writes = models.CharField(max_length=16, null=True)
    # Raised when the scope is cleared or erased. Work begun under an earlier epoch is refused.
    epoch = models.PositiveIntegerField(default=0)
    # Raised when recall is paused, which outdates every earlier context.
    recall_epoch = models.PositiveIntegerField(default=0)
    # Raised by every change to a record, which takes the new value as its `seq`. Search indexes catch up by it.
    counter = models.BigIntegerField(default=0)
    # How many records were ever written, and how many of them are not erased.
    written = models.BigIntegerField(default=0)
    size = models.PositiveIntegerField(default=0)
    # The id of the large change that is being written in it. Nobody else reads or writes in it until that ends.
    closed_by = models.UUIDField(null=True)

    class Meta:
        indexes = [models.Index(fields=["closed_by"], condition=Q(closed_by__isnull=False), name="closed_scopes")]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "purpose", "owner"], name="one_scope_per_owner"),
            models.UniqueConstraint(fields=["tenant", "purpose"], condition=Q(owner=None), name="one_shared_scope"),
        ]

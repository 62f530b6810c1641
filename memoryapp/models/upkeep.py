"""Where the worker's periodic passes stand, so that none reads the same rows again, and what it has counted."""

from django.db import models

from memoryapp.models.scopes import Purpose, Scope


class Pruning(models.Model):
    """How far a purpose's contexts, or its activity, have been pruned. retention/pruning.py explains."""

    purpose = models.ForeignKey(Purpose, models.CASCADE, related_name="+", db_index=False)
    period = models.CharField(max_length=16)
    reached = models.DateTimeField(null=True)
    rechecked = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["purpose", "period"], name="one_pruning_per_period")]

    def __str__(self) -> str:
        return f"pruning of {self.period} in {self.purpose_id}"


class EmbeddedScope(models.Model):
    """When a scope's counter stood here, all its records had a vector of the installation's model."""

    # With a constraint, writing this could fail the deletion of the scope's owner.
    scope = models.OneToOneField(Scope, models.CASCADE, primary_key=True, related_name="embedded", db_constraint=False)
    counter = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.scope_id} embedded up to {self.counter}"


class TokenCount(models.Model):
    """The tokens that a provider has reported for one kind of job, in all tenants. The cached are among the input."""

    provider = models.CharField(max_length=16)
    job = models.CharField(max_length=32)
    input = models.BigIntegerField(default=0)
    cached = models.BigIntegerField(default=0)
    output = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "job"], name="one_token_count_per_job")]

    def __str__(self) -> str:
        return f"tokens of {self.provider} for {self.job}"

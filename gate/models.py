from django.db import models

from accounts.models import Key, Person, Tenant
from memoryapp.models import Context, Job, Record
from memoryapp.models.base import Row


class Policy(Row):
    """One immutable version of a policy."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=64)
    version = models.PositiveIntegerField()
    purpose = models.CharField(max_length=64)
    instructions = models.TextField()
    # Where the instructions were imported from. Null if an admin wrote them.
    provenance = models.JSONField(null=True)
    rules = models.JSONField()
    required_qualifications = models.JSONField(default=list)
    tools = models.JSONField(default=list)
    editor = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name", "version"], name="one_policy_per_version")]


class PolicyDraft(Row):
    """Imported instructions for the policy of this name. They govern nothing until an admin adopts them."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    name = models.CharField(max_length=64)
    instructions = models.TextField()
    provenance = models.JSONField()
    # How `wellkept eval` last found them against the policy's instructions.
    evaluation = models.JSONField(null=True)
    created_at = models.DateTimeField()


class Assessment(Row):
    """One question put to the gate, and its trace. Its context says whose it is."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="+")
    context = models.OneToOneField(Context, models.CASCADE, related_name="+")
    # Set only where the earlier turns were replayed.
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    applies_to = models.CharField(max_length=255, null=True)
    question = models.TextField(null=True)
    wish = models.TextField(null=True)
    # An erasure has taken its words, the subject among them, so its rules can never be checked again.
    voided = models.BooleanField(default=False)

    provider = models.CharField(max_length=16)
    model = models.CharField(max_length=255, null=True)
    settings = models.JSONField(default=dict)
    prompt_version = models.CharField(max_length=64, null=True)
    digest = models.CharField(max_length=64)
    input_tokens = models.PositiveIntegerField(null=True)
    counted_by = models.CharField(max_length=16, null=True)
    checks = models.JSONField()
    created_at = models.DateTimeField()

    valid_response = models.BooleanField(null=True)
    model_verdict = models.CharField(max_length=32, null=True)
    evidence_ids = models.JSONField(default=list)
    output_tokens = models.PositiveIntegerField(null=True)
    decision = models.CharField(max_length=32, null=True)
    reasons = models.JSONField(default=list)
    decided_at = models.DateTimeField(null=True)


class Action(Row):
    """A tool call that was asked for."""

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="actions", db_index=False)
    tool = models.CharField(max_length=64)
    arguments = models.JSONField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assessment", "tool"], name="one_action_per_tool")]


class Authorization(Row):
    """The record that code allowed an action, with the rules' checks at that moment."""

    action = models.OneToOneField(Action, models.CASCADE, related_name="authorization")
    checks = models.JSONField()
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()


class Result(Row):
    """The outcome of an action, as its caller reported it."""

    action = models.OneToOneField(Action, models.CASCADE, related_name="result")
    ok = models.BooleanField()
    detail = models.TextField(null=True)
    episode = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()

from functools import cached_property

from django.db import models
from django.db.models import Q

from accounts.models import Key, Person, Tenant
from memoryapp.models import Context, Job, Receipt, Record
from memoryapp.models.base import Row

ASKED = Q(question__isnull=False) | Q(wish__isnull=False)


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
    # The provider's own counts, over all of its calls. The cached tokens are among the input.
    reported_input_tokens = models.PositiveIntegerField(null=True)
    cached_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    decision = models.CharField(max_length=32, null=True)
    reasons = models.JSONField(default=list)
    decided_at = models.DateTimeField(null=True)

    # Whether it continued the provider's stored response or, if not, why. Null unless a chain was asked for.
    chain = models.CharField(max_length=16, null=True)
    # How the prose pass went, and each citation as offsets in `prose`, a record, and the judge's view.
    citing = models.CharField(max_length=16, null=True)
    citations = models.JSONField(default=list)
    prose = models.TextField(null=True)

    class Meta:
        # Retention reads only those that still have words.
        indexes = [
            models.Index(fields=["created_at"], condition=ASKED, name="questions"),
            models.Index(fields=["created_at"], condition=Q(prose__isnull=False), name="prose"),
        ]

    @cached_property
    def by_worker(self) -> bool:
        """Whether Wellkept makes its calls. A draft, which has no job yet, sets this itself."""
        return self.job_id is not None


class Compaction(Row):
    """A provider's summary of the turns before an assessment's own, and what its check found."""

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="compactions")
    attempt = models.PositiveIntegerField()
    finding = models.CharField(max_length=16)
    # The ids of the records whose qualifications it lost.
    lost = models.JSONField(default=list)
    # What the provider wants back, unedited. Null once rejected, erased or no longer kept.
    items = models.JSONField(null=True)
    # Of its signed or encrypted part, so that it cannot be handed in for another assessment.
    digest = models.CharField(max_length=64, null=True, unique=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assessment", "attempt"], name="one_compaction_per_attempt")]
        indexes = [models.Index(fields=["assessment"], condition=Q(items__isnull=False), name="kept_compactions")]


class StoredResponse(Row):
    """A response that OpenAI was asked to keep. The row outlives its person, and goes when the response is deleted."""

    assessment = models.ForeignKey(Assessment, models.SET_NULL, null=True, related_name="stored")
    # What its metadata says, which binds it to the assessment, and so to one person and scope.
    seal = models.CharField(max_length=64)
    # Null until a reply names it.
    response_id = models.CharField(max_length=255, null=True, unique=True)
    # A keyed digest of the address and key with which Wellkept sent it, or of the key that posted its reply.
    account = models.CharField(max_length=64, null=True)
    # It is to be deleted. `due_at` is the next try, and null if no try can succeed.
    doomed = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True, db_index=True)
    waited = models.PositiveIntegerField(default=0)
    receipts = models.ManyToManyField(Receipt, related_name="+")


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

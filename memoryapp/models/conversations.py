from django.db import models

from memoryapp.models.base import Row, sparse_index
from memoryapp.models.fields import DigestField
from memoryapp.models.records import Record
from memoryapp.models.scopes import Scope


class SeenMessage(models.Model):
    """Keyed digests of a message that was offered, stored or not, so that sending a transcript again adds nothing."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    conversation = DigestField()
    ordinal = models.PositiveIntegerField()
    content = DigestField(db_index=True)
    given_id = DigestField(null=True)
    at = models.DateTimeField(null=True)
    record = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="+")
    # What it asked of memory: not_remembered, forget while that is still to be done, or forgotten.
    request = models.CharField(max_length=16, null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "ordinal"], name="one_message_per_ordinal")]
        indexes = [sparse_index("given_id", "given_ids")]

    def __str__(self) -> str:
        return f"message {self.ordinal} of {self.conversation}"


class PrivateConversation(models.Model):
    """The keyed digest of a conversation that must not be remembered."""

    conversation = models.UUIDField(primary_key=True)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    # With no name kept, this is how its owner tells it from the others. Older rows have none.
    since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"private conversation {self.conversation}"


class ProxiedTurn(Row):
    """Where a person's turn stands in a chat that came through the proxy. An edit gives its parent a second child."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    # Keyed digests of its words, and of its conversation's name.
    words = models.UUIDField()
    conversation = models.UUIDField(db_index=True)
    # Where the client named no conversation: the id from which Wellkept made a name.
    chat = models.UUIDField(null=True)
    parent = models.UUIDField(null=True, db_index=True)
    record = models.ForeignKey(Record, models.SET_NULL, null=True, related_name="+")
    context = models.ForeignKey("Context", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["scope", "words", "created_at"])]

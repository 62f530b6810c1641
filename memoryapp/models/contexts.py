import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from uuid import UUID

from django.db import models
from django.db.models import Q
from pydantic_core import to_json

from accounts.models import Key, Person, Tenant
from memoryapp.models.base import Row, sparse_index
from memoryapp.models.records import Record

ID_BYTES = 16


@dataclass
class ContextEntry:
    """One record of a context."""

    record_id: UUID
    version: int
    # What was left out of that version's text.
    withheld_spans: str
    reason: str
    # It was marked as said later than another entry on its subject.
    later: bool
    score: float | None
    tokens: int
    # Set by `of`, and by `entries_of` for a stored context.
    record: Record = field(init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls, record: Record, reason: str, tokens: int, score: float | None = None, *, later: bool = False
    ) -> "ContextEntry":
        entry = cls(record.id, record.version, record.withheld_spans, reason, later, score, tokens)
        entry.record = record
        return entry


_DETAILS = attrgetter("version", "withheld_spans", "reason", "later", "score", "tokens")


class Context(Row):
    """The manifest of one recall. It points at revisions and copies none of their text."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+", db_index=False)
    purpose = models.CharField(max_length=64)
    conversation = models.CharField(max_length=255, null=True)
    # Its conversation, or all of its scope, was erased. Nothing more may be written from it.
    forgotten = models.BooleanField(default=False, db_default=False)
    applies_to = models.CharField(max_length=255, null=True)
    query = models.TextField(null=True)
    recall = models.CharField(max_length=8)
    history = models.CharField(max_length=16, default="none")
    block = models.CharField(max_length=8, default="json", db_default="json")
    format = models.CharField(max_length=16, null=True)
    # Its entries, in order: their ids end to end, and the rest as compressed JSON with a list for each field.
    record_ids = models.BinaryField(default=b"")
    details = models.BinaryField(default=b"")
    # Where it is filed among its owner's contexts. access/manifests.py explains.
    sheet = models.PositiveIntegerField(default=0)
    # The position and role of each withheld turn that has a placeholder.
    gaps = models.JSONField(default=list)
    # The zone that its dates were written in, so that it reads the same after the person moves.
    timezone = models.CharField(max_length=64, default="UTC")
    digest = models.CharField(max_length=64)
    tokens = models.PositiveIntegerField()
    budget_tokens = models.PositiveIntegerField(null=True)
    omitted = models.JSONField(default=list)
    # Lists of ids. The key that each list shares is someone's word, so it is read from the revisions.
    conflicts = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    epoch = models.PositiveIntegerField(default=0)
    recall_epoch = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()

    # Its notice: when something that it held last changed, and how. `owner_told_at` is set only by a personal change.
    outdated_at = models.DateTimeField(null=True)
    outdated_by = models.CharField(max_length=16, null=True)
    owner_told_at = models.DateTimeField(null=True)
    dismissed = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "created_at"]),
            models.Index(fields=["owner", "created_at"]),
            models.Index(fields=["owner", "sheet"], name="sheets"),
            sparse_index("key", "contexts_by_keys"),
            models.Index(fields=["tenant", "outdated_at"], condition=Q(outdated_at__isnull=False), name="notices"),
            models.Index(fields=["tenant", "purpose", "created_at"], condition=Q(query__isnull=False), name="queries"),
        ]

    @property
    def entries(self) -> list[ContextEntry]:
        columns = json.loads(zlib.decompress(self.details)) if self.details else []
        return [ContextEntry(*row) for row in zip(self.ids_in(self.record_ids), *columns, strict=True)]

    def pack(self, entries: Sequence[ContextEntry]) -> None:
        columns = list(zip(*map(_DETAILS, entries), strict=True))
        self.record_ids = b"".join([entry.record_id.bytes for entry in entries])
        # With its usual tables, setting zlib up would take longer than these few hundred bytes do.
        packer = zlib.compressobj(wbits=9, memLevel=2)
        self.details = packer.compress(to_json(columns)) + packer.flush()

    @staticmethod
    def id_bytes_in(packed: bytes | memoryview) -> Iterator[bytes]:
        return (bytes(packed[at : at + ID_BYTES]) for at in range(0, len(packed), ID_BYTES))

    @classmethod
    def ids_in(cls, packed: bytes | memoryview) -> list[UUID]:
        return [UUID(bytes=each) for each in cls.id_bytes_in(packed)]


class Holding(models.Model):
    """The sheets of one person's contexts in which a record occurs. Those contexts may since have been deleted."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="+", db_index=False)
    # For a shared record: the owner of the contexts. A personal record is in its own owner's alone.
    reader = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    # Their numbers, each after a space.
    sheets = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["record", "reader"], name="holdings"),
            models.Index(fields=["reader"], condition=Q(reader__isnull=False), name="holdings_of_shared"),
        ]

    def __str__(self) -> str:
        return f"holding of {self.record_id}"


class Exchange(Row):
    """That a context was sent to a model provider and, where the purpose keeps payloads, what went and came back."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="exchanges")
    provider = models.CharField(max_length=16)
    request = models.JSONField(null=True)
    reply = models.JSONField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["created_at"], condition=~Q(request__isnull=True, reply__isnull=True), name="payloads")
        ]

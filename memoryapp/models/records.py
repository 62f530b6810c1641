import copy
from datetime import tzinfo

from django.db import models
from django.db.models import Q
from guardian.models import GroupObjectPermissionBase

from accounts.models import Key, Person, Tenant
from memoryapp.common.choices import SHARED_KINDS, Kind, Status
from memoryapp.common.said import Precision, iso_date
from memoryapp.models.base import Row, sparse_index
from memoryapp.models.scopes import Scope
from memoryapp.text import secrets, spans

# What retention can still take. No other query is worded so, which keeps SQLite from choosing its index for them.
RETAINED = Q(owner__isnull=False) & ~(Q(status="erased") | Q(blanked=True))


class Record(Row):
    """A memory's identity and status. Its words are in its revisions; an erased record keeps only this row."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="records", db_index=False)
    # The scope's own three, which never change, repeated so that access checks need no join.
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+", db_index=False)
    purpose = models.CharField(max_length=64)

    kind = models.CharField(max_length=16)
    status = models.CharField(max_length=16)
    version = models.PositiveIntegerField(default=1)
    head = models.OneToOneField("Revision", models.DO_NOTHING, null=True, related_name="head_of")
    conversation = models.CharField(max_length=255, null=True)
    pinned = models.BooleanField(default=False)
    tags = models.JSONField(default=list)
    # Only the groups in `reader_rows` may read it. A flag of its own, so that losing those rows opens nothing.
    restricted = models.BooleanField(default=False)
    # First written by a source key. Source keys can maintain it whoever its readers are.
    sourced = models.BooleanField(default=False)
    # The id of the reviewer who kept it to groups that they are not in. They can still maintain it.
    keeper = models.UUIDField(null=True)
    # Its withholdings, summed up for recall: whether they leave nothing of it, and the spans that they take.
    withheld = models.BooleanField(default=False)
    withheld_spans = models.TextField(default="", db_default="")
    # A change made it stale, so undoing that change can put it back in use.
    revivable = models.BooleanField(default=False, db_default=False)
    # When it was given new words that a restore then lost. It is out of use until they are entered again.
    change_lost_at = models.DateTimeField(null=True)
    # A message whose words retention has removed. It stays active, so that what was drawn from it stays usable.
    blanked = models.BooleanField(default=False)
    # For a person's turn: off if no memory was to be drawn from it, or else who drew them: own_words or model.
    extraction = models.CharField(max_length=16, null=True)
    # For an assistant's turn: the context that it was given.
    context = models.ForeignKey("Context", models.SET_NULL, null=True, related_name="replies", db_index=False)
    # For a section of a shared document: the document's key.
    document = models.CharField(max_length=255, null=True)
    # The status that restoring gives back.
    cleared_from = models.CharField(max_length=16, null=True)
    # It was cleared with all of its scope, so restoring the scope gives it back.
    cleared_with_scope = models.BooleanField(default=False, db_default=False)
    # Set by erasure. An erased record that still has a head is waiting for a hold to be lifted.
    receipt = models.ForeignKey("Receipt", models.SET_NULL, null=True, related_name="records", db_index=False)
    # Digests for look-up within the scope: of all that makes two records the same, and of `key` with `applies_to`.
    content_digest = models.UUIDField(null=True, db_column="twin")
    key_digest = models.UUIDField(null=True, db_column="slot")
    position = models.BigIntegerField()
    seq = models.BigIntegerField()
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()

    # Set by the queries that list records for a model.
    for_model = False

    class Meta:
        indexes = [
            models.Index(fields=["scope", "seq"]),
            models.Index(fields=["owner", "created_at"]),
            models.Index(fields=["scope", "conversation", "kind", "position"]),
            models.Index(fields=["tenant", "purpose"], condition=Q(restricted=True), name="restricted_records"),
            models.Index(fields=["tenant", "purpose", "kind", "created_at"], condition=RETAINED, name="retained"),
            sparse_index("context", "replies"),
            sparse_index("receipt", "erased_records"),
            sparse_index("content_digest", "twins"),
            sparse_index("key_digest", "slots"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(kind__in=[kind.value for kind in Kind]), name="known_kind"),
            models.CheckConstraint(condition=Q(status__in=[each.value for each in Status]), name="known_status"),
            models.CheckConstraint(condition=Q(head__isnull=False) | Q(status="erased"), name="head_until_erased"),
            models.CheckConstraint(condition=Q(owner=None) | Q(restricted=False), name="readers_only_when_shared"),
            models.CheckConstraint(
                condition=Q(owner=None) | ~Q(kind__in=sorted(kind.value for kind in SHARED_KINDS)),
                name="state_and_reference_are_shared",
            ),
        ]

    @property
    def shared(self) -> bool:
        return self.owner_id is None

    @property
    def current(self) -> "Revision":
        """Return the present revision, for a record that is known not to be erased."""
        if (head := self.head) is None:
            raise LookupError(f"{self} is erased")
        return head

    @property
    def given(self) -> "Revision":
        """Return the present revision as a model may be given it."""
        return self.current.given(self.withheld_spans)


class Revision(Row):
    """One immutable version of a record, with who made it and why. It has no version while it is only proposed."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField(null=True)

    text = models.TextField()
    key = models.CharField(max_length=255, null=True)
    value = models.JSONField(null=True)
    applies_to = models.CharField(max_length=255, null=True)
    qualifications = models.JSONField(default=list)
    origin = models.CharField(max_length=16)
    source_ref = models.TextField(null=True)
    speaker = models.CharField(max_length=255, null=True)
    said_at = models.DateTimeField()
    # How much of `said_at` its source gave. If that is unknown, `said_at` is only when it was imported.
    said_precision = models.CharField(max_length=8, default=Precision.TIME.value, db_default=Precision.TIME.value)
    quote = models.TextField(null=True)
    valid_from = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    review_at = models.DateTimeField(null=True)
    metadata = models.JSONField(default=dict)
    flags = models.JSONField(default=list)
    # How likely the judge found it that a model's text follows from its sources. Null if it was not asked.
    judge_score = models.FloatField(null=True)
    model = models.CharField(max_length=255, null=True)
    prompt_version = models.CharField(max_length=255, null=True)

    # The context that its writer named. It goes with that context's conversation, if that is not to be remembered.
    context = models.ForeignKey("Context", models.SET_NULL, null=True, related_name="+", db_index=False)
    change = models.CharField(max_length=16)
    reason = models.TextField(null=True)
    editor = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+", db_index=False)
    editor_key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField()
    parent_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["record", "version"], name="one_revision_per_version")]
        indexes = [
            sparse_index("expires_at", "endings"),
            sparse_index("context", "revisions_from_contexts"),
            sparse_index("editor", "revisions_by_people"),
            sparse_index("editor_key", "revisions_by_keys"),
        ]

    @property
    def undated(self) -> bool:
        return self.said_precision == Precision.UNKNOWN

    @property
    def chat_title(self) -> str | None:
        """Return the title of an imported turn's chat. Its name stays its id, which no renaming changes."""
        is_imported = (self.source_ref or "").startswith(("chatgpt import", "claude import"))
        return title if is_imported and isinstance(title := self.metadata.get("title"), str) else None

    def said_on(self, zone: tzinfo) -> str | None:
        return iso_date(self.said_at, self.said_precision, zone)

    def given(self, withheld_spans: str = "") -> "Revision":
        """Return it less what is withheld, and with credentials masked. Never save it."""
        cut = self.without(withheld_spans)
        is_plain = cut.value is None and not (cut.quote or cut.qualifications or cut.metadata)
        if is_plain and not secrets.states_one(cut.text):
            return cut
        words = {
            name: value for name in ("text", "quote", "qualifications", "metadata") if (value := getattr(cut, name))
        }
        masked, value = secrets.mask(words), secrets.mask(cut.value, cut.key)
        if (masked, value) != (words, cut.value):
            cut = copy.copy(cut)
            vars(cut).update(masked, value=value)
        return cut

    def without(self, withheld_spans: str) -> "Revision":
        """Return a copy less these spans of its text, and less the fields that could repeat them. Never save it."""
        if not withheld_spans:
            return self
        cut = copy.copy(self)
        cut.text, cut.quote, cut.metadata = spans.without(self.text, spans.decode(withheld_spans)), None, {}
        cut.qualifications = [note for note in self.qualifications if note in cut.text or note not in self.text]
        return cut


class Dependency(models.Model):
    """A revision rests on one version of another record."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="dependencies", db_index=False)
    # The revision's own, repeated to spare walks a join. It has no index: find a record's rows through its revisions.
    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    parent = models.ForeignKey(Record, models.CASCADE, related_name="+")
    parent_revision = models.ForeignKey(Revision, models.DO_NOTHING, related_name="+")
    parent_version = models.PositiveIntegerField()
    # What was withheld of the parent when this was written.
    parent_spans = models.TextField(default="", db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "parent"], name="one_dependency_per_parent"),
            models.CheckConstraint(condition=~Q(record=models.F("parent")), name="no_record_rests_on_itself"),
        ]

    def __str__(self) -> str:
        return f"{self.record_id} on {self.parent_id} v{self.parent_version}"


class RecordReader(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Record, models.CASCADE, related_name="reader_rows")


class Embedding(models.Model):
    """The vector of a record's present text, and its terms. Search uses only the vectors of the configured model."""

    record = models.OneToOneField(Record, models.CASCADE, primary_key=True, related_name="embedding")
    model = models.CharField(max_length=255)
    vector = models.BinaryField()
    # In the form of `search/analysis.py`. Without it, each process works it out again.
    analysis = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"embedding of {self.record_id}"


class Recipe(models.Model):
    """What a summary that Wellkept keeps current is made from."""

    record = models.OneToOneField(Record, models.CASCADE, primary_key=True, related_name="recipe")
    sources = models.ManyToManyField(Record, related_name="wanted_by")
    max_tokens = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"recipe of {self.record_id}"

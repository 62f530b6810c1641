"""A draft: a revision that is ready to be committed, with the record that it belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.changes.finding import Found
from memoryapp.common.choices import KINDS_THAT_REPEAT, Kind, Origin, Status
from memoryapp.models import Dependency, Record, Revision, Scope
from memoryapp.records.inputs import Content
from memoryapp.text import normalise

# The fields of an input that a revision stores under the same name, and those of its `source`.
PLAIN_FIELDS = (
    "text",
    "key",
    "value",
    "applies_to",
    "qualifications",
    "valid_from",
    "expires_at",
    "review_at",
    "metadata",
    "model",
    "prompt_version",
)
SOURCE_FIELDS = {"ref": "source_ref", "speaker": "speaker", "at": "said_at", "quote": "quote"}


@dataclass
class Draft:
    """A new record, or the next version of one that has a head already."""

    record: Record
    revision: Revision
    parents: Sequence[Record] = ()
    readers: Sequence[str] = ()
    vector: bytes | None = None
    # The status that a next version gives its record.
    status: str = Status.ACTIVE
    # It waits for review whatever the settings; or it is a model's, and waits where those are all reviewed.
    waits: bool = False
    by_model: bool = False
    # What a caller sent, where one did, and its place in their batch.
    request: Content | None = None
    path: str = ""
    # For a record that comes with a history: its earlier versions, and what all its versions rest on.
    past: Sequence[Revision] = ()
    edges: list[Dependency] | None = None
    content_digest: UUID | None = None
    # For a correction: where the old words were found to be stated, before the lock was taken.
    found: Found | None = None

    @property
    def is_new(self) -> bool:
        return self.record.head_id is None

    def dependencies(self) -> list[Dependency]:
        if self.edges is None:
            self.edges = [
                edge(self.revision, parent.current, parent.version, parent.withheld_spans) for parent in self.parents
            ]
        return self.edges


def edge(revision: Revision, parent: Revision, version: int, spans: str) -> Dependency:
    fields = {"parent_id": parent.record_id, "parent_version": version, "parent_spans": spans}
    return Dependency(revision=revision, parent_revision=parent, **fields)


def new_record(scope: Scope, *, kind: str, now: datetime, status: str = Status.ACTIVE, **fields: object) -> Record:
    return put_in_scope(Record(kind=kind, status=status, created_at=now, updated_at=now, **fields), scope)


def put_in_scope(record: Record, scope: Scope) -> Record:
    record.scope, record.tenant_id = scope, scope.tenant_id
    record.owner_id, record.purpose = scope.owner_id, scope.purpose
    return record


def new_revision(actor: Actor | None, change: str, now: datetime, **fields: object) -> Revision:
    editor = {"editor_id": actor.person_id, "editor_key_id": actor.key_id} if actor else {}
    return Revision(change=change, created_at=now, **editor, **fields)


def default_speaker(actor: Actor, origin: str) -> str:
    if actor.key and (actor.is_agent or actor.is_source):
        return actor.key.name
    return "assistant" if origin == Origin.MODEL else actor.require_person().handle


def content_of(revision: Revision) -> dict[str, object]:
    """Return what a revision says, to carry into the next."""
    return {
        name: getattr(revision, name)
        for name in (*PLAIN_FIELDS, *SOURCE_FIELDS.values(), "origin", "flags", "judge_score", "said_precision")
    }


def content_digest(draft: Draft) -> UUID | None:
    """Digest all but `source.ref`, `source.at`, tags, metadata and the text's case and spacing."""
    record, revision = draft.record, draft.revision
    if record.kind in KINDS_THAT_REPEAT:
        return None
    # A working note's default expiry moves with the clock, and would make each repeat a new record.
    expires_at = None if record.kind == Kind.WORKING else revision.expires_at
    return normalise.digest(
        [record.scope_id, record.kind, record.conversation, normalise.plain(revision.text)],
        [revision.origin, revision.key, revision.value, revision.applies_to, revision.qualifications],
        [revision.speaker, revision.quote, revision.valid_from, expires_at, revision.review_at],
        sorted((link.parent_id, link.parent_version) for link in draft.dependencies() if link.revision is revision),
    )

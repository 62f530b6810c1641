"""The entries of the ledger: what was erased, changed or withdrawn, in ids, so that a restore can do it again.

They are a stored format. A later release may add a kind, or a field with a default, and must go on reading these.
"""

from datetime import datetime
from typing import Any, ClassVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    # What this release does not understand, it cannot apply.
    model_config = ConfigDict(extra="forbid")


class Entry(Strict):
    """`tenant` and `person` say whose it is."""

    kind: ClassVar[str]
    tenant: UUID | None = None
    person: UUID | None = None


class Begun(Entry):
    """A database's first entry, by which its ledger is told from any other."""

    kind = "begun"


class Unreached(Strict):
    """What an erasure could not reach."""

    messages: set[UUID] = set()
    shared: set[UUID] = set()
    providers: list[str] = []
    recalled: bool = False
    fingerprinted: bool = False


class Sentence(Strict):
    """Where a sentence was, and its keyed digest."""

    record: UUID
    version: int
    start: int
    end: int
    digest: UUID | None
    basis: str
    erased: bool


class Erased(Entry):
    kind = "erased"
    # What was asked for: the records named, by scope. Their reach is worked out again in the restored data.
    roots: dict[UUID, set[UUID]]
    sources: bool
    # What else it reached at the time, through links that a backup may be too old to have.
    drawn: set[UUID]
    scopes: set[UUID]
    withheld: set[UUID]
    sentences: list[Sentence] = []
    contexts: set[UUID]
    jobs: set[UUID]
    # The contexts and grants of a scope or a conversation that went altogether.
    whole: set[UUID]
    # Its receipt.
    receipt: UUID
    target: str
    purpose: str | None
    asked_by: UUID | None
    key: UUID | None
    erased: int
    sentences_erased: int = 0
    cancelled_jobs: int
    stores: list[str]
    left: Unreached


class Barred(Entry):
    """The keyed digests that keep removed words, or a private conversation, out of a scope. They go with the person."""

    kind = "barred"
    scope: UUID | None = None
    fingerprints: set[UUID] = set()
    for_good: bool = True
    conversations: set[UUID] = set()


class Blanked(Entry):
    kind = "blanked"
    messages: set[UUID]


class ImportDiscarded(Entry):
    kind = "import_discarded"
    upload: UUID


class PersonRemoved(Entry):
    kind = "person_removed"
    receipt: UUID


class HoldPlaced(Entry):
    kind = "hold_placed"
    hold: UUID
    purpose: str | None


class HoldLifted(Entry):
    kind = "hold_lifted"
    hold: UUID


class RetentionSet(Entry):
    kind = "retention_set"
    purpose: str
    days: dict[str, int | None]


class KeysRevoked(Entry):
    kind = "keys_revoked"
    keys: set[UUID]


class GrantRevoked(Entry):
    kind = "grant_revoked"
    grant: UUID


class ActiveSet(Entry):
    kind = "active_set"
    active: bool


class ProofsSet(Entry):
    """A person's second factors and provider accounts after a change, each by the time when it was made."""

    kind = "proofs_set"
    factors: set[datetime] = set()
    provider_accounts: set[datetime] = set()
    used_codes: int = 0


class Named(Entry):
    """What it takes to make again a person or a scope that a backup is too old to have. It goes with the person."""

    kind = "named"
    # The person's `awaited_handle`, which is a digest.
    handle: str | None = None
    scope: UUID | None = None
    purpose: str | None = None
    # The id of the purpose's own row, and whether its name is private.
    settings: UUID | None = None
    private: bool = False


class Unbarred(Entry):
    """Private conversations to be remembered from now on, and words that were put back. It goes with the person."""

    kind = "unbarred"
    fingerprints: set[UUID] = set()
    conversations: set[UUID] = set()


class RowsChanged(Entry):
    """The new values of the fields that changed. Of a field that holds words or a secret, only its name is `lost`."""

    kind = "rows_changed"
    table: str
    rows: set[UUID]
    fields: dict[str, Any] = {}
    lost: set[str] = set()
    deleted: bool = False


class RowAdded(Entry):
    kind = "row_added"
    table: str
    row: UUID
    fields: dict[str, Any]


class Place(Strict):
    """A span of one version of a record, whose whole text had this length."""

    record: UUID
    version: int
    length: int
    start: int
    end: int
    because: UUID | None
    basis: str


class Changed(Entry):
    """The plan of a change that erases nothing: a correction, a newer report, a clear or a request to forget."""

    kind = "changed"
    scope: UUID
    cause: str
    records: set[UUID] = set()
    stale: set[UUID] = set()
    places: list[Place] = []


class Version(Strict):
    """A record's next revision. It has `dates` only if nothing else is new, so that a restore can write it again."""

    record: UUID
    revision: UUID
    dates: dict[str, datetime | None] | None = None


class Revised(Entry):
    kind = "revised"
    scope: UUID
    versions: list[Version]


class ScopeCleared(Entry):
    kind = "scope_cleared"
    scope: UUID
    records: set[UUID]


class Restored(Entry):
    """Cleared records were put back."""

    kind = "restored"
    scope: UUID
    records: set[UUID]


class Released(Entry):
    """Withheld sentences were given back. Each is its record, its start and end, and why it had been withheld."""

    kind = "released"
    scope: UUID
    sentences: list[tuple[UUID, int, int, str]]


KINDS = {entry.kind: entry for entry in Entry.__subclasses__()}
# These hold digests and names of one person's, and are emptied when that person is deleted.
PERSONAL = (Barred.kind, Unbarred.kind, Named.kind)

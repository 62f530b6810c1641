"""What a fault run records: each operation as its client saw it, and the database as it was left.

Every text that a client writes opens with a mark, a word that no other operation uses.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Outcome = Literal["done", "refused", "unknown"]
MARK = re.compile(r"\bm\d+x\d+\b")
NO_ANSWER, DISK_FULL = "no answer", "507 disk_full"


class Place(NamedTuple):
    """A scope. The shared one has no owner."""

    tenant: str
    owner: str | None
    purpose: str

    @property
    def shared(self) -> "Place":
        return self._replace(owner=None)


class Version(NamedTuple):
    id: str
    number: int


class Entry(NamedTuple):
    """A record in a context, with the marks in its text. A summary only quotes: it has no mark of its own."""

    version: Version
    marks: tuple[str, ...] = ()
    parents: tuple[Version, ...] = ()
    summary: bool = False


@dataclass(slots=True)
class Operation:
    """One request, with its retries. One whose outcome is unknown never ends: it could take effect at any time."""

    number: int
    kind: str
    place: Place
    began: float = 0
    ended: float = math.inf
    outcome: Outcome = "unknown"
    # What each attempt got: a status with its code, or "no answer".
    answers: list[str] = field(default_factory=list)
    # The mark of each text that it wrote and, once acknowledged, the version that holds each.
    marks: list[str] = field(default_factory=list)
    made: list[Version] = field(default_factory=list)
    parents: list[Version] = field(default_factory=list)
    # The records that it corrects, clears, erases or summarises.
    targets: list[str] = field(default_factory=list)
    job: str | None = None
    # For a recall: what it gave, the marks in its block of text, and the ids that it named as left out.
    # For a call through the proxy, `block` has the marks in all that the model was sent.
    entries: list[Entry] = field(default_factory=list)
    block: list[str] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    # The conversation that it adds to or reads, or the build that it reports on or asks the gate about.
    subject: str | None = None
    # The mark of a note that its turn says again.
    restates: str | None = None
    # What it reported, or was told: a test's result, a decision, or the status of an import or a record.
    verdict: str | None = None
    # The id of the import, assessment or action that it made, and the number of the operation that it follows up.
    result: str | None = None
    follows: int | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


@dataclass
class Revision:
    marks: tuple[str, ...] = ()
    parents: list[Version] = field(default_factory=list)
    parent_count: int = 0


@dataclass
class Record:
    place: Place
    status: str = "active"
    version: int = 1
    head_version: int | None = 1
    revisions: dict[int, Revision] = field(default_factory=dict)
    # Equal for the records of one batch, and kept by an erased one.
    created_at: str = ""
    embedded: bool = True
    receipt: bool = False
    audited_corrections: int = 0
    withheld: bool = False
    summary: bool = False
    turn: bool = False
    # Evidence for the gate, whose versions are reports and not corrections.
    evidence: bool = False
    # For a summary: the records that it is kept current from.
    sources: list[str] = field(default_factory=list)


@dataclass
class Job:
    kind: str
    status: str
    record: str | None = None
    attempts: int = 1
    # From when it was queued until it ended.
    seconds: float = 0
    inputs: list[str] = field(default_factory=list)


class Message(NamedTuple):
    """A request that a tenant's webhook receiver answered with a 2xx."""

    tenant: str
    id: str
    type: str
    records: tuple[str, ...]
    version: int | None = None
    marks: tuple[str, ...] = ()
    signed: bool = True


@dataclass
class State:
    records: dict[str, Record] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    # Each scope's own count of the records ever written in it, and of those not erased.
    counts: dict[Place, tuple[int, int]] = field(default_factory=dict)
    # What the database's own integrity checks report.
    damage: list[str] = field(default_factory=list)
    embeds: bool = True
    # The assessment that each authorized action rests on.
    actions: dict[str, str] = field(default_factory=dict)
    # What the webhooks' receiver had taken by then.
    messages: list[Message] = field(default_factory=list)


@dataclass
class Restore:
    """After the run, a backup from the middle of it is restored with the ledger, and the clients look again."""

    backup_began: float
    history: list[Operation]
    state: State

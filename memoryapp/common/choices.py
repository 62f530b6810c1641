"""The product's fixed words."""

from enum import StrEnum


class Kind(StrEnum):
    PREFERENCE = "preference"
    REPORT = "report"
    EPISODE = "episode"
    WORKING = "working"
    MESSAGE = "message"
    INFERENCE = "inference"
    SUMMARY = "summary"
    REFERENCE = "reference"
    STATE = "state"


class Status(StrEnum):
    PROPOSED = "proposed"
    ACTIVE = "active"
    STALE = "stale"
    REJECTED = "rejected"
    CLEARED = "cleared"
    ERASED = "erased"


class Origin(StrEnum):
    PERSON = "person"
    MODEL = "model"
    SOURCE = "source"
    IMPORT = "import"


class Change(StrEnum):
    """How a revision came about."""

    CREATED = "created"
    CORRECTED = "corrected"
    REPORTED = "reported"
    REBUILT = "rebuilt"
    RESTORED = "restored"
    EDITED = "edited"


class Reason(StrEnum):
    """Why a record is in a context."""

    REQUIRED = "required"
    PINNED = "pinned"
    PREFERENCE = "preference"
    PROFILE = "profile"
    LATER = "later"
    RELEVANT = "relevant"
    RECENT = "recent"
    HISTORY = "history"


class Omission(StrEnum):
    """Why a record that would have been chosen is not in a context."""

    STALE = "stale"
    PROPOSED = "proposed"
    EXPIRED = "expired"
    NOT_YET_VALID = "not_yet_valid"
    OTHER_SUBJECT = "other_subject"
    OUTRANKED = "outranked"
    WITHHELD = "withheld"
    OVER_BUDGET = "over_budget"


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


DERIVED_KINDS = frozenset({Kind.INFERENCE, Kind.SUMMARY})
SHARED_KINDS = frozenset({Kind.REFERENCE, Kind.STATE})
PERSONAL_KINDS = frozenset({Kind.PREFERENCE, Kind.WORKING, Kind.MESSAGE})
KINDS_THAT_REPEAT = frozenset({Kind.MESSAGE, Kind.EPISODE, Kind.STATE})
OPEN_JOBS = (JobStatus.QUEUED, JobStatus.RUNNING)
# In place of a history policy: the context is what one of our own jobs sent to a model, and no answer to anyone.
FOR_A_JOB = "job"


class ProposalAction(StrEnum):
    CREATE = "create"
    CORRECT = "correct"
    ERASE = "erase"


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    OUTDATED = "outdated"

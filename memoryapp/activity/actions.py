"""The names of the reads in the activity log."""

from typing import Literal

CONTEXT_VIEWED = "context.viewed"
CONTEXT_READ = "context.read"
CONTEXTS_LISTED = "contexts.listed"
RECORD_READ = "record.read"
RECORDS_LISTED = "records.listed"
HISTORY_READ = "history.read"
EXPORTED = "memory.exported"
# Every other action in the log is a change.
READS = frozenset(
    {
        "context.made",
        "proposal.read",
        CONTEXT_VIEWED,
        CONTEXT_READ,
        CONTEXTS_LISTED,
        RECORD_READ,
        RECORDS_LISTED,
        HISTORY_READ,
        EXPORTED,
    }
)

ActivityKind = Literal["read", "change"]


def kind_of(action: str) -> ActivityKind:
    return "read" if action in READS else "change"

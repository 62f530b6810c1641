"""What keeps an entry of an import out. It is asked when the file is read, and again when it is accepted."""

from collections.abc import Sequence
from functools import cache
from uuid import UUID

from accounts.inputs import parse
from memoryapp.changes import fingerprints
from memoryapp.common.choices import Status
from memoryapp.imports.inputs import REMOVED, ImportEntry
from memoryapp.imports.queries import identities_in
from memoryapp.imports.readers.base import Candidate
from memoryapp.models import Scope
from memoryapp.scopes.guards import is_private
from memoryapp.text.secrets import refuse_secrets


def entry_of(candidate: Candidate) -> ImportEntry:
    """Raises a Problem for one that no record could hold."""
    fields = vars(candidate).copy()
    del fields["disposition"], fields["reason"], fields["location"]
    fields["places"] = [candidate.location[:200]] if candidate.location else []
    refuse_secrets(fields)
    return parse(ImportEntry, fields)


class Screen:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.counter = scope, scope.counter
        self.known: dict[UUID, str] = identities_in(scope)
        self._is_private = cache(lambda conversation: is_private(scope, conversation))

    def catch_up(self, scope: Scope) -> None:
        """Take in what has changed, from the scope as read under its lock. Only that is read while others wait."""
        self.known |= identities_in(scope, self.counter)
        self.counter = scope.counter
        self._is_private.cache_clear()

    def obstacles(self, entries: Sequence[ImportEntry]) -> list[str | None]:
        """For each entry, the code of what keeps it out, if anything does."""
        removed = fingerprints.removed_at(self.scope.id, {entry.text for entry in entries})
        return [self._obstacle(entry, removed=entry.text in removed) for entry in entries]

    def _obstacle(self, entry: ImportEntry, *, removed: bool) -> str | None:
        status = self.known.get(entry.identity)
        if removed and status != Status.ACTIVE:
            return REMOVED
        if status:
            return "known"
        return "not_remembered" if self._is_private(entry.conversation) else None

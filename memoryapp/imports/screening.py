"""Decides which entries of a file are skipped, for a preview and for the command alike."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from accounts.errors import Problem
from accounts.inputs import parse
from memoryapp.changes import fingerprints
from memoryapp.common.choices import Status
from memoryapp.imports.inputs import REASONS, REMOVED, ImportEntry
from memoryapp.imports.queries import identities_in
from memoryapp.imports.readers.base import SKIPPED, Candidate
from memoryapp.models import Scope
from memoryapp.scopes.guards import is_private
from memoryapp.text.secrets import refuse_secrets


@dataclass
class Verdict:
    """What becomes of one entry of a file. It has no `entry` if no record could hold it."""

    position: int
    location: str | None
    disposition: str
    reason: str | None
    code: str | None = None
    entry: ImportEntry | None = None

    def skip(self, code: str, reason: str | None = None) -> None:
        self.disposition, self.code, self.reason = SKIPPED, code, reason or REASONS[code]


def validate(candidate: Candidate, position: int) -> Verdict:
    """Check an entry for credentials and against the limits of a record. This is slow, and needs no lock."""
    fields = vars(candidate).copy()
    verdict = Verdict(position, fields.pop("location"), fields.pop("disposition"), fields.pop("reason"))
    fields["whole"] = fields.pop("exported")
    fields["places"] = [verdict.location[:200]] if verdict.location else []
    try:
        refuse_secrets(fields)
        verdict.entry = parse(ImportEntry, fields)
    except Problem as problem:
        if problem.code in REASONS:
            verdict.skip(problem.code)
        elif verdict.disposition != SKIPPED:
            verdict.skip(problem.code, f"It cannot be stored. {problem.detail}")
    return verdict


class Screen:
    """Compares entries with a scope: when the file is read, and again when they are accepted."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.counter = scope, scope.counter
        self.known: dict[UUID, str] = identities_in(scope)
        self._is_private = cache(lambda conversation: is_private(scope, conversation))
        self._first_positions: dict[tuple[UUID, str], int] = {}
        # For the position of an entry that the file repeats, the locations of its repeats.
        self.repeats: dict[int, list[str]] = defaultdict(list)

    def sift(self, verdicts: Sequence[Verdict]) -> None:
        """Skip each entry that the scope keeps out, or that repeats one sifted before."""
        valid = [(verdict, verdict.entry) for verdict in verdicts if verdict.entry]
        for (verdict, entry), code in zip(valid, self.obstacles([entry for _, entry in valid]), strict=True):
            if code == REMOVED or (code and verdict.disposition != SKIPPED):
                verdict.skip(code)
            elif verdict.disposition != SKIPPED and entry.whole is None:
                first = self._first_positions.setdefault((entry.identity, verdict.disposition), verdict.position)
                if first != verdict.position:
                    self.repeats[first] += entry.places
                    verdict.skip("duplicate")

    def catch_up(self, scope: Scope) -> None:
        """Read only the records that changed since the last look. Give it the scope as read under its lock."""
        self.known |= identities_in(scope, self.counter)
        self.counter = scope.counter
        self._is_private.cache_clear()

    def obstacles(self, entries: Sequence[ImportEntry]) -> list[str | None]:
        """Return, for each entry, the code of what keeps it out of the scope, or None."""
        removed = fingerprints.removed_at(self.scope.id, {entry.text for entry in entries})
        return [self._obstacle(entry, removed=entry.text in removed) for entry in entries]

    def _obstacle(self, entry: ImportEntry, *, removed: bool) -> str | None:
        status = self.known.get(entry.identity)
        if removed and status != Status.ACTIVE:
            return REMOVED
        if status:
            return "known"
        return "not_remembered" if self._is_private(entry.conversation) else None

"""Decides which entries of a file are skipped, for a preview and for the command alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from accounts.errors import Problem
from accounts.inputs import parse
from memoryapp.changes import fingerprints
from memoryapp.common.choices import Kind, Status
from memoryapp.imports.inputs import REASONS, REMOVED, ImportEntry
from memoryapp.imports.queries import identities_in
from memoryapp.imports.readers.base import SKIPPED, Candidate
from memoryapp.models import Scope
from memoryapp.scopes.guards import is_private
from memoryapp.text import spans
from memoryapp.text.secrets import mask, masked_spans, redact, refuse_secrets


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
    fields["earlier"] = list(filter(_can_be_stored, fields["earlier"]))
    try:
        verdict.entry = parse(ImportEntry, _without_secrets(fields))
    except Problem as problem:
        if problem.code in REASONS:
            verdict.skip(problem.code)
        elif verdict.disposition != SKIPPED:
            verdict.skip(problem.code, f"It cannot be stored. {problem.detail}")
    return verdict


def _can_be_stored(text: str) -> bool:
    """Check an earlier wording by itself, so that a fault in it does not cost the present one."""
    try:
        refuse_secrets(parse(ImportEntry, {"text": text}).model_dump(include={"text"}))
    except Problem:
        return False
    return True


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    """Refuse an entry that holds a credential. A turn only loses it, and so does what an earlier release stored."""
    try:
        refuse_secrets(fields)
    except Problem:
        if whole := fields["whole"]:
            taken = masked_spans(fields["text"], spans.decode(whole.get("withheld_spans", "")))
            versions = {name: [_masked(version) for version in whole.get(name, ())] for name in ("versions", "waiting")}
            fields |= {
                "text": mask(fields["text"]),
                "whole": whole | versions | {"withheld_spans": spans.encode(taken)},
            }
        elif fields["kind"] == Kind.MESSAGE:
            fields["text"] = redact(fields["text"])
        refuse_secrets(fields)
    return fields


def _masked(version: dict[str, Any]) -> dict[str, Any]:
    return {name: mask(part, version.get("key") if name == "value" else None) for name, part in version.items()}


def by_purpose(verdicts: Iterable[Verdict], usual: str, allowed: Collection[str] | None) -> dict[str, list[Verdict]]:
    """Group entries by the purpose that they go into. One whose purpose is not allowed is skipped."""
    groups = defaultdict(list)
    for verdict in verdicts:
        purpose = (verdict.entry and verdict.entry.purpose) or usual
        if allowed is not None and purpose not in allowed:
            verdict.skip("forbidden")
            verdict.entry, purpose = None, usual
        groups[purpose].append(verdict)
    return groups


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
        removed = fingerprints.removed_at(self.scope.id, {text for entry in entries for text in entry.wordings})
        return [self._obstacle(entry, removed=any(text in removed for text in entry.wordings)) for entry in entries]

    def _obstacle(self, entry: ImportEntry, *, removed: bool) -> str | None:
        status = self.known.get(entry.identity)
        if removed and status != Status.ACTIVE:
            return REMOVED
        if status:
            return "known"
        return "not_remembered" if self._is_private(entry.conversation) else None

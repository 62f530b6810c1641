"""An operator's import: straight from a file into someone's memory, with no preview."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Problem, TooLarge
from memoryapp.activity import log as activity
from memoryapp.common import limits
from memoryapp.imports.accept import add_entries
from memoryapp.imports.inputs import REASONS, ImportEntry
from memoryapp.imports.readers.base import OFFERED, SKIPPED, Candidate, Reading
from memoryapp.imports.screening import Screen, entry_of
from memoryapp.models import Scope
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes


@dataclass(frozen=True)
class LeftOut:
    """An entry that was held or skipped. Like a log, this holds none of its words."""

    disposition: str
    location: str | None
    reason: str | None


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    left: list[LeftOut] = field(default_factory=list)


def import_directly(
    *, actor: Actor, purpose: str, candidates: Iterable[Candidate], reading: Reading, dry_run: bool, now: datetime
) -> Imported:
    """Add all the offered entries or none. A new guest is made only if something is added."""
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    refuse_if_capture_paused(pair)
    moved = Imported()
    entries = _wanted(Screen(pair.own or Scope()), candidates, moved)
    if len(entries) + (pair.own.size if pair.own else 0) > limits.SCOPE_RECORDS:
        raise TooLarge(f"A scope holds at most {limits.SCOPE_RECORDS:,} records.")
    moved.added = len(entries)
    if entries and not dry_run:
        with locked(actor, purpose) as pair:
            refuse_if_capture_paused(pair)
            screen = Screen(pair.scope(shared=False))
            moved.added = add_entries(actor, pair, screen, entries, reading.format or "", now)
            moved.known += len(entries) - moved.added
            activity.log(actor, "import.accepted", pair.scope(shared=False), now, count=moved.added)
    return moved


def _wanted(screen: Screen, candidates: Iterable[Candidate], moved: Imported) -> list[ImportEntry]:
    offered: list[tuple[str | None, ImportEntry]] = []
    for candidate in candidates:
        if candidate.disposition != OFFERED:
            moved.left.append(LeftOut(candidate.disposition, candidate.location, candidate.reason))
            continue
        try:
            offered.append((candidate.location, entry_of(candidate)))
        except Problem as problem:
            moved.left.append(LeftOut(SKIPPED, candidate.location, REASONS.get(problem.code, problem.detail)))
    wanted: list[ImportEntry] = []
    firsts: dict[UUID, ImportEntry] = {}
    for (location, entry), code in zip(offered, screen.obstacles([entry for _, entry in offered]), strict=True):
        if code == "known":
            moved.known += 1
        elif code:
            moved.left.append(LeftOut(SKIPPED, location, REASONS[code]))
        elif entry.whole is None and (first := firsts.setdefault(entry.identity, entry)) is not entry:
            first.places.extend(entry.places)
            moved.left.append(LeftOut(SKIPPED, location, REASONS["duplicate"]))
        else:
            wanted.append(entry)
    return wanted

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
from memoryapp.imports.inputs import REASONS, Entry
from memoryapp.imports.readers.base import OFFERED, SKIPPED, Candidate, Reading
from memoryapp.imports.screening import Screen, entry_of
from memoryapp.models import Scope
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_place


@dataclass(frozen=True)
class Left:
    """An entry that was held or skipped. Like a log, this holds none of its words."""

    disposition: str
    place: str | None
    reason: str | None


@dataclass
class Moved:
    added: int = 0
    known: int = 0
    left: list[Left] = field(default_factory=list)


def move_in(
    *, actor: Actor, purpose: str, candidates: Iterable[Candidate], reading: Reading, dry_run: bool, now: datetime
) -> Moved:
    """Add all the offered entries or none. A new guest is made only if something is added."""
    place = find_place(actor.tenant_id, actor.person, purpose)
    refuse_if_capture_paused(place)
    moved = Moved()
    entries = _wanted(Screen(place.own or Scope()), candidates, moved)
    if len(entries) + (place.own.size if place.own else 0) > limits.SCOPE_RECORDS:
        raise TooLarge(f"A scope holds at most {limits.SCOPE_RECORDS:,} records.")
    moved.added = len(entries)
    if entries and not dry_run:
        with locked(actor, purpose) as place:
            refuse_if_capture_paused(place)
            screen = Screen(place.scope(shared=False))
            moved.added = add_entries(actor, place, screen, entries, reading.format or "", now)
            moved.known += len(entries) - moved.added
            activity.log(actor, "import.accepted", place.scope(shared=False), now, count=moved.added)
    return moved


def _wanted(screen: Screen, candidates: Iterable[Candidate], moved: Moved) -> list[Entry]:
    offered: list[tuple[str | None, Entry]] = []
    for candidate in candidates:
        if candidate.disposition != OFFERED:
            moved.left.append(Left(candidate.disposition, candidate.place, candidate.reason))
            continue
        try:
            offered.append((candidate.place, entry_of(candidate)))
        except Problem as problem:
            moved.left.append(Left(SKIPPED, candidate.place, REASONS.get(problem.code, problem.detail)))
    wanted: list[Entry] = []
    firsts: dict[UUID, Entry] = {}
    for (place, entry), code in zip(offered, screen.obstacles([entry for _, entry in offered]), strict=True):
        if code == "known":
            moved.known += 1
        elif code:
            moved.left.append(Left(SKIPPED, place, REASONS[code]))
        elif entry.whole is None and (first := firsts.setdefault(entry.identity, entry)) is not entry:
            first.places.extend(entry.places)
            moved.left.append(Left(SKIPPED, place, REASONS["duplicate"]))
        else:
            wanted.append(entry)
    return wanted

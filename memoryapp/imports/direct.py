"""Imports a file straight into someone's memory, with no preview."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from accounts.actor import Actor
from accounts.errors import TooLarge
from memoryapp.activity import log as activity
from memoryapp.common import limits
from memoryapp.imports.accept import add_entries
from memoryapp.imports.inputs import ImportEntry
from memoryapp.imports.readers.base import OFFERED, Candidate, Reading
from memoryapp.imports.screening import Screen, Verdict, by_purpose, validate
from memoryapp.models import Scope
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.locks import locked_purposes
from memoryapp.scopes.queries import find_scopes


@dataclass
class Imported:
    # By kind.
    added: Counter[str]
    known: int
    # The entries that were held or skipped.
    left_out: list[Verdict]


def import_directly(
    *, actor: Actor, purpose: str, candidates: Iterable[Candidate], reading: Reading, dry_run: bool, now: datetime
) -> Imported:
    """Add all the offered entries or none. A new guest is made only if something is added."""
    verdicts = [validate(candidate, position) for position, candidate in enumerate(candidates, 1)]
    groups = by_purpose(verdicts, purpose, actor.purposes) or {purpose: []}
    offered = {name: entries for name, theirs in groups.items() if (entries := _offered(actor, name, theirs))}
    added = Counter[str](entry.kind for entries in offered.values() for entry in entries)
    if added and not dry_run:
        with locked_purposes(actor, dict.fromkeys(offered, False)) as pairs:
            added = Counter()
            for name, pair in pairs.items():
                refuse_if_capture_paused(pair)
                scope = pair.scope(shared=False)
                count = add_entries(actor, pair, Screen(scope), offered[name], reading.format or "", now)
                activity.log(actor, "import.accepted", scope, now, count=count.total())
                added += count
    left_out = [verdict for verdict in verdicts if verdict.disposition != OFFERED and verdict.code != "known"]
    return Imported(added, len(verdicts) - len(left_out) - added.total(), left_out)


def _offered(actor: Actor, purpose: str, verdicts: list[Verdict]) -> list[ImportEntry]:
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    refuse_if_capture_paused(pair)
    screen = Screen(pair.own or Scope())
    screen.sift(verdicts)
    entries = []
    for verdict in verdicts:
        if verdict.entry and verdict.disposition == OFFERED:
            verdict.entry.places.extend(screen.repeats.get(verdict.position, []))
            entries.append(verdict.entry)
    if len(entries) + (pair.own.size if pair.own else 0) > limits.SCOPE_RECORDS:
        raise TooLarge(f"A scope holds at most {limits.SCOPE_RECORDS:,} records.")
    return entries

"""Finding pairs of a person's memories, under no common key, whose words suggest that only one is true."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.access.records import readable
from memoryapp.access.usable import usable
from memoryapp.common.choices import Kind
from memoryapp.common.sql import in_ids
from memoryapp.models import BothTrue, Record, Scope
from memoryapp.search.indexes import index_of
from memoryapp.search.statements import Stated, Statements
from memoryapp.text import marks
from memoryapp.text.succession import Reading, may_replace

# Each memory is compared with this many of the latest that tell of the same attribute.
_COMPARED = 5
_NOT_FACTS = (Kind.MESSAGE, Kind.WORKING, Kind.SUMMARY)


def unsure_pairs(actor: Actor, where: Q, now: datetime) -> list[list[Record]]:
    """Return the pairs, each in the order of saying, in the person's scopes that `where` allows."""
    scopes = Scope.objects.filter(where, owner_id=actor.require_owner().id)
    pairs = [pair for scope in scopes if actor.may_use(scope.purpose) for pair in _pairs_in(scope)]
    return _still_open(actor, pairs, now)


def unsure_pair(actor: Actor, ids: set[UUID], now: datetime) -> list[Record]:
    """Return these two memories if they are such a pair, or else nothing. It needs no index."""
    own = readable(actor).filter(id__in=in_ids(ids), owner_id=actor.require_owner().id, head__isnull=False)
    records = sorted(own.exclude(kind__in=_NOT_FACTS), key=lambda record: (record.current.said_at, record.position))
    if len(ids) != 2 or len(records) != 2:
        return []
    return next(iter(_still_open(actor, [(records[0].id, records[1].id)], now)), [])


def _still_open(actor: Actor, pairs: list[tuple[UUID, UUID]], now: datetime) -> list[list[Record]]:
    """Keep the pairs that are usable, disagree as they now read, and were not said to be both true."""
    if not pairs:
        return []
    ids = in_ids({record_id for pair in pairs for record_id in pair})
    records = {record.id: record for record in usable(actor, list(readable(actor).filter(id__in=ids)), now)}
    answers = BothTrue.objects.filter(earlier_id__in=ids)
    answered = set(answers.values_list("earlier_id", "earlier_version", "later_id", "later_version"))
    found = ((records[earlier], records[later]) for earlier, later in pairs if earlier in records and later in records)
    return [
        [earlier, later]
        for earlier, later in found
        if (earlier.id, earlier.version, later.id, later.version) not in answered and _disagree(earlier, later)
    ]


def _disagree(earlier: Record, later: Record) -> bool:
    old, new = earlier.given, later.given
    comparable = earlier.scope_id == later.scope_id and old.applies_to == new.applies_to and not (old.key and new.key)
    return comparable and may_replace(Reading(old.text), Reading(new.text))


def _pairs_in(scope: Scope) -> list[tuple[UUID, UUID]]:
    index = index_of(scope)
    statements = index.statements
    with index.lock:
        # A memory with no mark leaves the cache as it is, and may yet be half of a pair.
        known, size = statements.worked_out(), len(statements)
        if known.get(_pairs_in, (None,))[0] != size:
            ordered = {tuple(sorted(pair, key=_when)) for pair in _candidates(statements)}
            pairs = [pair for pair in ordered if not pair[0].episode and may_replace(pair[0].reading, pair[1].reading)]
            known[_pairs_in] = size, sorted(pairs, key=lambda pair: _when(pair[0]))
        return [(earlier.id, later.id) for earlier, later in known[_pairs_in][1]]


def _candidates(statements: Statements) -> Iterator[tuple[Stated, Stated]]:
    telling: dict[tuple[str, str], list[Stated]] = defaultdict(list)
    grouped = {stated for group in marks.GROUPS for stated in statements.marked(group) if not stated.turn}
    for stated in sorted((stated for stated in grouped if not stated.episode), key=_when):
        for attribute in {told[:2] for told in stated.reading.told}:
            yield from ((earlier, stated) for earlier in telling[attribute][-_COMPARED:])
            telling[attribute].append(stated)
    for stated in statements.marked(marks.DENIAL):
        if not stated.turn:
            yield from ((other, stated) for other in statements.sharing_words(stated.terms) if other is not stated)


def _when(stated: Stated) -> tuple[datetime, int]:
    return stated.said_at, stated.position

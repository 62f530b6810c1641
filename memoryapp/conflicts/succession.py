"""Finding the memories that a person's new statement replaces, may replace, or follows on the same subject."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from memoryapp.common.choices import Kind, Status
from memoryapp.models import Record, Scope
from memoryapp.records.queries import by_ids
from memoryapp.search import embedder, topics
from memoryapp.search.indexes import index_of
from memoryapp.text.marks import GROUPS, marks_of
from memoryapp.text.succession import Reading, Verdict, verdict
from memoryapp.text.terms import terms

_ON_ONE_SUBJECT = 0.6
_IN_THE_SAME_BREATH = timedelta(minutes=10)
# "We moved to Bristol" is worded like "We moved to Postgres", and a town may lie in the country that was named before.
_KINDS_OF_NAME = {
    "town": "a town; a city; Manchester; Sheffield; Exeter; Glasgow; Chicago; Denver; Lyon; Munich; Madrid; Perth",
    "land": "a country; England; Scotland; the UK; the USA; Canada; Germany; Spain; India; Australia; Texas",
    "other": "software; a company; a department; Linux; Android; MySQL; Python; Slack; Gmail; AWS; Verizon; Barclays;"
    " Marketing; Spotify; GitHub; React; Mac; Kubernetes; Google; Notion; Vodafone; Teams",
}


@dataclass(frozen=True)
class Earlier:
    record: Record
    verdict: Verdict


def earlier_statements(scope: Scope, text: str, vector: bytes | None, said_at: datetime) -> list[Earlier]:
    """Return the active memories on the subject of a statement that were said no later, newest first. Take no lock."""
    index, later, found = index_of(scope), Reading(text), []
    statements = index.statements
    with index.lock:
        memories = statements.active(turns=False)
        before = [stated for stated in memories if stated.said_at <= said_at]
        last = max(before, key=lambda stated: (stated.said_at, stated.position), default=None)
        akin = statements.sharing_words(terms(text))
        akin.update(*(statements.marked(group) for group in marks_of(text) & GROUPS))
        near = set()
        if vector and len(vector) == index.memories.width:
            cosines = statements.vectors(before) @ topics.unit_rows([vector])[0]
            near = {before[row] for row in np.flatnonzero(cosines >= _ON_ONE_SUBJECT)}
    close = {stated.id for stated in near}
    ids = [
        stated.id
        for stated in before
        if stated is last or stated in near or (stated in akin and verdict(stated.reading, later))
    ]
    records = [record for record in by_ids(ids).values() if record.status == Status.ACTIVE and not record.withheld]
    records.sort(key=lambda record: (record.current.said_at, record.position), reverse=True)
    for record in records:
        earlier = Reading(record.given.text)
        just_before = bool(last and record.id == last.id) and said_at - record.current.said_at <= _IN_THE_SAME_BREATH
        if ruled := verdict(earlier, later, just_before=just_before):
            doubted = ruled == Verdict.REPLACED and not (_is_loose(record) and _homes_compare(earlier, later))
            found.append(Earlier(record, Verdict.UNSURE if doubted else ruled))
        elif record.id in close:
            found.append(Earlier(record, Verdict.SAME_SUBJECT))
    return found


def _is_loose(record: Record) -> bool:
    """Tell whether a memory is only words about the person, on which no program has built."""
    head = record.current
    plain = head.key is None and head.applies_to is None and head.value is None
    return plain and not record.shared and record.kind not in (Kind.SUMMARY, Kind.WORKING)


def _homes_compare(earlier: Reading, later: Reading) -> bool:
    """Tell whether a new home, if one is named, is a place that rules out the old one."""
    homes = [told.value for told in (*earlier.told, *later.told) if told.attribute == "home" and told.holds]
    if len(homes) < 2:
        return True
    examples = [(kind, name.strip()) for kind, names in _KINDS_OF_NAME.items() for name in names.split(";")]
    texts = [homes[0], homes[-1], *(name for _, name in examples)]
    vectors = [vector for vector in embedder.embed(texts) if vector]
    if len(vectors) < len(texts):
        return False
    rows = topics.unit_rows(vectors)
    old, new = (examples[nearest][0] for nearest in (rows[:2] @ rows[2:].T).argmax(axis=1))
    return new != "other" and not (old == "land" and new == "town")

"""Finds a person's standing constraints, and orders them by how much a request needs each.

The caller holds the index's lock.
"""

import re
from collections import Counter
from functools import cache

import numpy as np

from memoryapp.search import topics
from memoryapp.search.statements import Stated, Statements
from memoryapp.text import constraints
from memoryapp.text.statements import Statement
from memoryapp.text.terms import fold

_A_PREFERENCE = "preference"
# The topics of a profile, each with how much any request needs it. A statement is filed under the first that fits.
_WEIGHTS = {
    "allergy": 0.5,
    "answer style": 0.9,
    "diet": 0.4,
    "access needs": 0.4,
    "pregnancy": 0.4,
    "medication": 0.35,
    "illness": 0.35,
    "mental health": 0.3,
    "injury": 0.3,
    "language": 0.4,
    "habits": 0.2,
}
# What a request on a topic needs more than others do.
_NEEDED_FOR = {
    "food": {"allergy", "diet", "illness", "pregnancy"},
    "diet": {"allergy", "diet", "illness", "pregnancy"},
    "health": {"allergy", "medication", "illness", "pregnancy", "mental health", "injury"},
    "travel": {"access needs", "injury", "pregnancy"},
    "exercise": {"access needs", "injury", "illness", "pregnancy"},
}
_FOR_THE_REQUEST = 0.3
# How far a vector leans to a topic, for a request to be on it and for a statement to be worth sorting.
_ON_IT, _WORTH_SORTING = 0.12, 0.15
_LONGEST_TURN = 300
_COLUMNS = [topics.TOPICS.index(topic) for topic in _WEIGHTS]
_OPENING = re.compile(r"\b[^\W\d]{1,4}")
_AT_ONCE = 2000
_FIRST_TO_TELL = frozenset({"name", "home", "work", "partner", "children", "pets", "age", "education"})
ONESELF = re.compile(r"\b(?:i|i'?m|my|we|our)\b", re.IGNORECASE)


def needed(index: Statements, vector: bytes | None) -> tuple[list[Stated], list[Stated]]:
    """Return the profile's memories, and the turns that state a constraint for this very request; most needed first."""
    _sort(index)
    if not index.constraints:
        return [], []
    statements = list(index.constraints)
    rows, cosines, wanted = index.vectors(statements), np.zeros(len(statements)), set[str]()
    if vector and len(vector) == rows.shape[1]:
        request = topics.unit_rows([vector])
        cosines, leanings = rows @ request[0], topics.leanings(request)[0]
        wanted.update(*(needs for on, needs in _NEEDED_FOR.items() if leanings[topics.TOPICS.index(on)] >= _ON_IT))
    need = {
        stated: _WEIGHTS.get(topic, 0.1) + _FOR_THE_REQUEST * (topic in wanted) + cosine
        for (stated, topic), cosine in zip(index.constraints.items(), cosines.tolist(), strict=True)
    }
    statements.sort(key=lambda stated: (need[stated], stated.said_at, stated.position), reverse=True)
    turns = [stated for stated in statements if stated.turn and index.constraints[stated] in wanted]
    return [stated for stated in statements if not stated.turn], turns


def spread(index: Statements, *, turns: bool) -> list[Stated]:
    """Order the memories, or the turns that tell of the person: the latest of each topic, then the next of each."""
    statements = [stated for stated in index.by_id.values() if stated.active and stated.turn == turns]
    statements.sort(key=lambda stated: (stated.said_at, stated.position), reverse=True)
    if turns:
        statements = [stated for stated in statements if _tells_of_oneself(stated.text)]
    leanings = topics.leanings(index.vectors(statements))
    leanings[:, [topics.is_broad(topic) for topic in topics.TOPICS]] = 0
    seen: Counter[int] = Counter()
    places = {}
    for stated, topic, leaning in zip(statements, leanings.argmax(axis=1), leanings.max(axis=1), strict=True):
        clear = leaning >= 2 * _WORTH_SORTING
        seen[topic if clear else -1] += 1
        places[stated] = seen[topic if clear else -1], not (clear and topics.TOPICS[topic] in _FIRST_TO_TELL)
    return sorted(statements, key=places.__getitem__)


def _tells_of_oneself(text: str) -> bool:
    return "?" not in text and ONESELF.search(text) is not None and not constraints.asks_for_everything(text)


def _sort(index: Statements) -> None:
    """File each new statement that is a constraint under its topic."""
    waiting = [
        stated
        for stated in index.unsorted.values()
        if stated.active and not (stated.turn and len(stated.text) > _LONGEST_TURN) and not stated.episode
    ]
    for start in range(0, len(waiting), _AT_ONCE):
        batch = waiting[start : start + _AT_ONCE]
        rows = index.vectors(batch)
        leaning = topics.leanings(rows)[:, _COLUMNS].max(axis=1) >= _WORTH_SORTING
        places = [place for place, stated in enumerate(batch) if _may_bind(stated, leaning=bool(leaning[place]))]
        found = topics.among(_WEIGHTS, [batch[place].text for place in places], rows[places])
        index.constraints.update((stated, _A_PREFERENCE) for stated in batch if stated.captured_preference)
        for place, its_topics in zip(places, found, strict=True):
            if topic := _topic(batch[place], its_topics):
                index.constraints[batch[place]] = topic
    index.unsorted.clear()


def _may_bind(stated: Stated, *, leaning: bool) -> bool:
    if stated.turn:
        return leaning and _tells_of_oneself(stated.text)
    return leaning or not _openings().isdisjoint(_OPENING.findall(fold(stated.text)))


def _topic(stated: Stated, found: list[str]) -> str | None:
    worded = constraints.worded_as(stated.text)
    topic = next((topic for topic in _WEIGHTS if topic == worded or topic in found), None)
    if topic is None or constraints.is_of_an_outsider(stated.text):
        return None
    said = Statement(stated.text)
    return None if said.asks or (stated.turn and said.unreal) else topic


@cache
def _openings() -> frozenset[str]:
    """Return the first letters of the words that may show a constraint."""
    cues = (max(_OPENING.findall(cue), key=len) for topic in _WEIGHTS for cue in topics.cues_of(topic))
    return constraints.OPENINGS.union(cues)

"""Finds a person's standing constraints, and orders them by how much a request needs each.

The caller holds the index's lock.
"""

import re
from collections import Counter

import numpy as np

from memoryapp.search import topics
from memoryapp.search.analysis import MAY_BIND, UNWORDED
from memoryapp.search.arrays import AT_ONCE, Slots
from memoryapp.search.corpus import Corpus
from memoryapp.search.profile_topics import WEIGHTS
from memoryapp.search.statements import Stated, Statements
from memoryapp.text import constraints
from memoryapp.text.statements import Statement

_A_PREFERENCE = "preference"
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
_COLUMNS = [topics.TOPICS.index(topic) for topic in WEIGHTS]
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
        stated: WEIGHTS.get(topic, 0.1) + _FOR_THE_REQUEST * (topic in wanted) + cosine
        for (stated, topic), cosine in zip(index.constraints.items(), cosines.tolist(), strict=True)
    }
    statements.sort(key=lambda stated: (need[stated], stated.said_at, stated.position), reverse=True)
    turns = [stated for stated in statements if stated.turn and index.constraints[stated] in wanted]
    return [stated for stated in statements if not stated.turn], turns


def spread(index: Statements, *, turns: bool) -> list[Stated]:
    """Order the memories, or the turns that tell of the person: the latest of each topic, then the next of each."""
    statements = index.active(turns=turns)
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
    for corpus, waiting in index.unsorted():
        for start in range(0, len(waiting), AT_ONCE):
            slots = waiting[start : start + AT_ONCE]
            captured = index.at(corpus, slots[corpus.column("captured")[slots]])
            index.constraints.update(dict.fromkeys(captured, _A_PREFERENCE))
            worth_reading = _worth_reading(corpus, slots, memories=corpus is index.memories)
            batch = [stated for stated in index.at(corpus, worth_reading) if _may_bind(stated)]
            found = topics.among(WEIGHTS, [stated.text for stated in batch], index.vectors(batch))
            for stated, its_topics in zip(batch, found, strict=True):
                if topic := _topic(stated, its_topics):
                    index.constraints[stated] = topic


def _worth_reading(corpus: Corpus, slots: Slots, *, memories: bool) -> Slots:
    rows, marks = corpus.unit_vectors(slots), corpus.column("marks")[slots]
    chosen = topics.leanings(rows)[:, _COLUMNS].max(axis=1) >= _WORTH_SORTING
    unworded = chosen & (marks & UNWORDED != 0)
    chosen[unworded] = topics.near_any(WEIGHTS, rows[unworded])
    return np.asarray(slots[chosen | (marks & MAY_BIND != 0) & memories])


def _may_bind(stated: Stated) -> bool:
    return not stated.turn or (len(stated.text) <= _LONGEST_TURN and _tells_of_oneself(stated.text))


def _topic(stated: Stated, found: list[str]) -> str | None:
    worded = constraints.worded_as(stated.text)
    topic = next((topic for topic in WEIGHTS if topic == worded or topic in found), None)
    if topic is None or constraints.is_of_an_outsider(stated.text):
        return None
    said = Statement(stated.text)
    return None if said.asks or (stated.turn and said.unreal) else topic

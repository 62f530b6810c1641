"""Finds a person's standing constraints, and orders them by how much a request needs each.

The caller holds the index's lock.
"""

import re
from collections import Counter

import numpy as np

from memoryapp.search import topics
from memoryapp.search.analysis import MAY_BIND, UNWORDED
from memoryapp.search.arrays import AT_ONCE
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
            worth_reading = topics.leanings(corpus.unit_vectors(slots))[:, _COLUMNS].max(axis=1) >= _WORTH_SORTING
            if corpus is index.memories:
                worth_reading |= corpus.column("marks")[slots] & MAY_BIND != 0
            _file(index, corpus, slots[worth_reading].tolist())


def _file(index: Statements, corpus: Corpus, slots: list[int]) -> None:
    """Most are no constraint, so only the text of each is read until it proves to be one."""
    turns = corpus is index.turns
    texts = {slot: index.text_at(corpus, slot) for slot in slots}
    if turns:
        texts = {slot: text for slot, text in texts.items() if len(text) <= _LONGEST_TURN and _tells_of_oneself(text)}
    slots = list(texts)
    unworded = corpus.column("marks")[slots] & UNWORDED != 0
    found = topics.among(list(WEIGHTS), list(texts.values()), index.vectors_at(corpus, slots), unworded)
    for (slot, text), its_topics, skipped in zip(texts.items(), found, unworded.tolist(), strict=True):
        if not skipped and (worded := constraints.worded_as(text)):
            its_topics.append(worded)
        if its_topics and _binds(text, turn=turns):
            index.constraints[index.one_at(corpus, slot)] = next(topic for topic in WEIGHTS if topic in its_topics)


def _binds(text: str, *, turn: bool) -> bool:
    said = Statement(text)
    return not (constraints.is_of_an_outsider(text) or said.asks or (turn and said.unreal))

"""Finds what a person said later on the subject of a statement. It embeds nothing and asks no model.

The caller holds the index's lock.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import IntEnum
from itertools import islice

import numpy as np
from django.conf import settings

from memoryapp.search import topics
from memoryapp.search.arrays import Floats, Mask
from memoryapp.search.corpus import micros
from memoryapp.search.scoring import USUAL_FLOOR
from memoryapp.search.statements import Stated, Statements
from memoryapp.text import marks
from memoryapp.text.attributes import SELF, asked_for
from memoryapp.text.succession import may_replace
from memoryapp.text.terms import terms

# Two statements' affinity is their cosine, plus these for having the same topics and for sharing a rare word.
_TOPICS, _RARE_WORD = 0.3, 0.2
# It is more by this if both have words for one attribute.
_ONE_GROUP = 0.1
# It is less by this if they speak of different people, and has this for a cosine if a vector is missing.
_OTHER_PEOPLE, _UNKNOWN = 0.25, 0.35
# The affinity from which words of change make a statement follow another, and from which two are compared at all.
_FOLLOWS, _WORTH_READING = 0.38, 0.3
# Below this it is a long shot. It is less by the other if the words of change are not plain ones.
_LIKELY, _NOT_PLAIN = 0.66, 0.15
# A change follows a question on its subject from this affinity.
_ANSWERS = 0.55
_READ, _GUESSES = 6, 2
_RARE_SHARE, _RARE_COUNT = 0.02, 6
_COMMON = frozenset(
    terms(
        "user like love go get got make take use new old day week month year time last called work live start one two"
    )
)
_ABOUT_ONESELF = re.compile(r"\b(?:i|my|me|we|our|user)\b", re.IGNORECASE)


class Bearing(IntEnum):
    """How surely a later statement bears on an earlier one."""

    LONG_SHOT = 0
    LIKELY = 1
    # The words show that it may replace the earlier one, which therefore must not be given alone.
    RIVAL = 2


class _Changes:
    """The statements that have words of change, a row for each. Only those that come into question are read."""

    def __init__(self, index: Statements) -> None:
        self._index = index
        self._slots = {corpus: index.slots_marked(corpus, marks.CHANGE) for corpus in (index.memories, index.turns)}
        self.said_at = np.concatenate([corpus.column("said_at")[slots] for corpus, slots in self._slots.items()])
        # Their products with another statement's features are affinities.
        self.features = _features(np.vstack([index.vectors_at(*part) for part in self._slots.items()]))
        self.embedded = self.features.any(axis=1)

    def at(self, row: int) -> Stated:
        memories, turns = self._slots.values()
        if row < len(memories):
            return self._index.one_at(self._index.memories, int(memories[row]))
        return self._index.one_at(self._index.turns, int(turns[row - len(memories)]))

    def holding_any(self, wanted: Collection[str]) -> Mask:
        found = []
        for corpus, slots in self._slots.items():
            holding = np.zeros(corpus.slot_count, np.bool_)
            for term in wanted:
                holding[corpus.occurrences(term)[0]] = True
            found.append(holding[slots])
        return np.concatenate(found)

    def turns_soon_after(self, turn: Stated, positions: int) -> list[Stated]:
        turns = self._index.turns
        slots = self._slots[turns]
        later = turns.column("position")[slots] - turn.position
        return self._index.at(turns, slots[(later > 0) & (later <= positions)])


def followers(index: Statements, earlier: Stated) -> dict[Stated, Bearing]:
    """Return the later statements on its subject, oldest first, with whatever may replace those in turn."""
    found = dict(_direct(index, earlier))
    waiting = list(found)
    while waiting:
        stated = waiting.pop()
        for newer, bearing in _direct(index, stated).items():
            if bearing == Bearing.RIVAL and newer not in found:
                found[newer] = found[stated]
                waiting.append(newer)
    return {stated: found[stated] for stated in _distinct(index, list(found))} if found else found


def _direct(index: Statements, earlier: Stated) -> dict[Stated, Bearing]:
    if earlier.episode:
        return {}
    known = index.worked_out()
    if earlier not in known:
        known[earlier] = _followers(index, earlier)
    found: dict[Stated, Bearing] = known[earlier]
    return found


def answering(index: Statements, question: str, vector: bytes | None) -> list[Stated]:
    """Return the latest change to what a question asks about: "Where do I live?" has no word of "We moved"."""
    if len(question) > 200 or not _ABOUT_ONESELF.search(question):
        return []
    found = []
    for attribute, group in asked_for(question):
        telling = (stated for stated in index.marked(group) if marks.CHANGE in stated.marks)
        own = [stated for stated in telling if any(told[:2] == (SELF, attribute) for told in stated.reading.told)]
        found += _distinct(index, own)[-1:]
    changes = _changes(index)
    if vector and len(changes.features) and len(vector) == (index.memories.width or index.turns.width):
        affinities = changes.features @ _features(topics.unit_rows([vector]))[0]
        best = [changes.at(row) for row in np.argsort(-affinities)[:_GUESSES] if affinities[row] >= _ANSWERS]
        found += [stated for stated in best if stated.reading.plainly_tells_of_change and not stated.reading.subject]
    return _distinct(index, found)


def _followers(index: Statements, earlier: Stated) -> dict[Stated, Bearing]:
    since = index.order(earlier)

    def is_later(stated: Stated) -> bool:
        if stated.said_at < earlier.said_at or stated.applies_to != earlier.applies_to:
            return False
        one_speaker = stated.speaker == earlier.speaker or not (stated.turn and earlier.turn)
        # Between two keyed records, their keys decide.
        comparable = one_speaker and not (stated.keyed and earlier.keyed) and stated.text != earlier.text
        return comparable and index.order(stated) > since

    if not earlier.reading.clauses:
        return {}
    near = dict(_nearest(index, earlier, is_later))
    groups = earlier.marks & marks.GROUPS if earlier.reading.told else ()
    told = {told[:2] for told in earlier.reading.told}
    same_attribute = [
        stated
        for group in groups
        for stated in index.marked(group)
        if is_later(stated) and any(other[:2] in told for other in stated.reading.told)
    ]
    rivals = [stated for stated in {*near, *same_attribute} if may_replace(earlier.reading, stated.reading)]
    rivals = _distinct(index, [*rivals, *_corrections(index, earlier)])[-_GUESSES:]
    guessed = [stated for stated, affinity in near.items() if affinity >= _FOLLOWS and stated.reading.tells_of_change]
    guessed = sorted(_distinct(index, guessed), key=near.__getitem__)[-_GUESSES:]
    found = {stated: Bearing.LIKELY if near[stated] >= _LIKELY else Bearing.LONG_SHOT for stated in guessed}
    return found | dict.fromkeys(rivals, Bearing.RIVAL)


def _nearest(index: Statements, earlier: Stated, wanted: Callable[[Stated], bool]) -> Iterator[tuple[Stated, float]]:
    """Yield the few wanted statements of change that are most akin to this one, the closest first."""
    changes = _changes(index)
    own = _features(index.vectors([earlier]))[0]
    embedded = changes.embedded & own.any()
    affinities = np.where(embedded, changes.features @ own, _UNKNOWN)
    most = max(_RARE_COUNT, _RARE_SHARE * len(index))
    rare = {term for term in earlier.terms - _COMMON if index.frequency(term) <= most}
    sharing = changes.holding_any(rare)
    affinities = (affinities + _RARE_WORD * sharing) * (embedded | sharing)
    rows = np.flatnonzero((affinities >= _WORTH_READING) & (changes.said_at >= micros(earlier.said_at)))
    ranked = (row for row in rows[np.argsort(-affinities[rows])].tolist() if wanted(changes.at(row)))
    for row in islice(ranked, _READ):
        stated = changes.at(row)
        # "My wife" is part of the person's own life, so only a later statement about someone else stands apart.
        apart = not stated.reading.subject <= earlier.reading.subject and not sharing[row]
        vague = not stated.reading.plainly_tells_of_change
        grouped = not marks.GROUPS.isdisjoint(stated.marks & earlier.marks)
        yield stated, float(affinities[row]) - _OTHER_PEOPLE * apart - _NOT_PLAIN * vague + _ONE_GROUP * grouped


def _corrections(index: Statements, earlier: Stated) -> Iterator[Stated]:
    """Yield the person's very next turn, if it takes this one back or changes "it"."""
    turn = index.source(earlier)
    # Between the two there is at most a reply, and the memories that were drawn from the first.
    for stated in _changes(index).turns_soon_after(turn, 6) if turn.turn else ():
        close = stated.conversation == turn.conversation
        takes_back = close and stated.speaker == turn.speaker and (stated.reading.corrects or stated.reading.alters)
        if takes_back and not index.has_turn_between(turn, stated):
            yield stated


def _distinct(index: Statements, statements: Sequence[Stated]) -> list[Stated]:
    """Put statements in the order of saying, less the turns that one of the memories among them comes from."""
    drawn_from = {index.source(stated) for stated in statements if not stated.turn}
    return sorted({stated for stated in statements if not (stated.turn and stated in drawn_from)}, key=index.order)


def _changes(index: Statements) -> _Changes:
    known = index.worked_out()
    if _Changes not in known:
        known[_Changes] = _Changes(index)
    changes: _Changes = known[_Changes]
    return changes


def _features(vectors: Floats) -> Floats:
    # Other models give unrelated texts a higher cosine, which their floor tells.
    scale = USUAL_FLOOR / max(settings.EMBEDDING_FLOOR, USUAL_FLOOR)
    leanings = np.maximum(topics.leanings(vectors) - 0.08, 0)
    # A statement that leans to no topic gains little from the one that it leans to most.
    leanings /= np.maximum(np.linalg.norm(leanings, axis=1, keepdims=True), 0.2)
    return np.hstack([vectors * scale**0.5, leanings * _TOPICS**0.5]).astype(np.float32, copy=False)

"""What the index works out from a text. It is stored beside the text's vector, so that a first recall need not read it.

An analysis is a header and then the terms, each followed by a space: the text's own, with repeats, then the extra ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryapp.search import profile_topics, traits
from memoryapp.search.arrays import AT_ONCE
from memoryapp.text import marks
from memoryapp.text.succession import READ_CHARACTERS
from memoryapp.text.terms import terms_of, words

# Raise it when `analyse` would contradict what is stored, which is then ignored, and worked out afresh.
RULES = 1
MARK_BITS = {mark: 1 << place for place, mark in enumerate(marks.ALL)}
ANY_MARK = sum(MARK_BITS.values())
# It only reports an event; it has a word that may show a constraint.
EPISODE, MAY_BIND = 1 << 30, 1 << 31
# It has no wording or cue of a constraint, so only its meaning can make it one. Without this bit, they are looked for.
UNWORDED = 1 << 29

_HEADER = np.dtype(
    [("rules", "u1"), ("answers", "u1"), ("asking", "<f2"), ("marks", "<u4"), ("length", "<u4"), ("extras", "<u4")]
)
_SIZE = _HEADER.itemsize


class Terms(NamedTuple):
    """The terms of several analyses: each distinct one, and for each use of one, its number and its analysis's."""

    distinct: list[str]
    numbers: NDArray[np.intp]
    places: NDArray[np.intp]


def analyse(text: str) -> bytes:
    folded, opening = words(text), text[:READ_CHARACTERS]
    own, extra = terms_of(folded), sorted(traits.extra_terms(text))
    bits = sum(MARK_BITS[mark] for mark in marks.marks_of(opening))
    bits |= _binding(opening)
    header = RULES, traits.answers_held(text, folded), traits.asking_share(text), bits, len(own), len(extra)
    return np.array(header, _HEADER).tobytes() + " ".join([*own, *extra, ""]).encode()


def _binding(text: str) -> int:
    if marks.is_episode(text):
        return EPISODE
    return MAY_BIND * profile_topics.has_an_opening(text) if profile_topics.is_worded(text) else UNWORDED


def with_words(analysis: bytes, more: str) -> bytes:
    """Add the terms of a record's key and value."""
    added = analyse(more)
    first, second = headers([analysis, added]).copy()
    first["answers"] |= second["answers"]
    first["length"] += second["length"]
    first["extras"] += second["extras"]
    return bytes(first.tobytes()) + analysis[_SIZE:] + added[_SIZE:]


def headers(analyses: Sequence[bytes]) -> NDArray[Any]:
    return np.frombuffer(b"".join([analysis[:_SIZE] for analysis in analyses]), _HEADER)


def terms_of_one(analysis: bytes) -> list[str]:
    return analysis[_SIZE:].decode().split()


def terms_in(analyses: Sequence[bytes]) -> Terms:
    their_headers, numbers = headers(analyses), []
    numbered: defaultdict[str, int] = defaultdict(count().__next__)
    for start in range(0, len(analyses), AT_ONCE):
        used = b"".join([analysis[_SIZE:] for analysis in analyses[start : start + AT_ONCE]]).decode().split()
        numbers.append(np.fromiter(map(numbered.__getitem__, used), np.intp, len(used)))
    places = np.repeat(np.arange(len(analyses)), their_headers["length"] + their_headers["extras"])
    return Terms(list(numbered), np.concatenate(numbers), places)

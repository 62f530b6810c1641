"""What the index works out from a text. It is stored beside the text's vector, so that a first recall need not read it.

An analysis is a header and then the terms, each followed by a space: the text's own, with repeats, then the extra ones.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryapp.search import profile_topics, traits
from memoryapp.text import marks
from memoryapp.text.succession import READ_CHARACTERS
from memoryapp.text.terms import terms_of, words

# Raise it when `analyse` would give another result. What older rules stored is then ignored, and worked out afresh.
RULES = 1
MARK_BITS = {mark: 1 << place for place, mark in enumerate(marks.ALL)}
ANY_MARK = sum(MARK_BITS.values())
# It only reports an event; it has a word that may show a constraint.
EPISODE, MAY_BIND = 1 << 30, 1 << 31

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
    bits |= EPISODE if marks.is_episode(opening) else MAY_BIND * profile_topics.may_show_a_constraint(opening)
    header = RULES, traits.answers_held(text, folded), traits.asking_share(text), bits, len(own), len(extra)
    return np.array(header, _HEADER).tobytes() + " ".join([*own, *extra, ""]).encode()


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


def terms_in(analyses: Sequence[bytes]) -> Terms:
    their_headers = headers(analyses)
    used = b"".join([analysis[_SIZE:] for analysis in analyses]).decode().split()
    numbered = {term: number for number, term in enumerate(dict.fromkeys(used))}
    numbers = np.fromiter(map(numbered.__getitem__, used), np.intp, len(used))
    places = np.repeat(np.arange(len(analyses)), their_headers["length"] + their_headers["extras"])
    return Terms(list(numbered), numbers, places)

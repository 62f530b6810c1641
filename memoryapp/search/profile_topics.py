"""The topics of a profile, and the words that may show one."""

import re
from functools import cache

from memoryapp.search import topics
from memoryapp.text import constraints
from memoryapp.text.terms import fold

# How much any request needs each. A statement is filed under the first that fits.
WEIGHTS = {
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
_OPENING = re.compile(r"\b[^\W\d]{1,4}")


def is_worded(text: str) -> bool:
    """Tell whether it has a constraint's wording, or a cue for one of these topics."""
    return constraints.worded_as(text) is not None or topics.has_a_cue(text, *WEIGHTS)


def has_an_opening(text: str) -> bool:
    """Tell whether a word starts as one does that may show a constraint by itself, whatever the text's meaning."""
    return not openings().isdisjoint(_OPENING.findall(fold(text)))


@cache
def openings() -> frozenset[str]:
    """Return the first letters of the words that may show a constraint."""
    cues = (max(_OPENING.findall(cue), key=len) for topic in WEIGHTS for cue in topics.cues_of(topic))
    return constraints.OPENINGS.union(cues)

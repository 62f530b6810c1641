"""Follows people, places and things from one record to another, for a question that needs both.

"Where does my sister work?" finds "My sister is Ana.", which leaves "work" open and leads on to what is said of Ana.
"""

from typing import NamedTuple
from uuid import UUID

import numpy as np

from memoryapp.search import traits
from memoryapp.search.arrays import Floats, Mask
from memoryapp.search.query import Query
from memoryapp.search.view import View


class Lead(NamedTuple):
    """The record that names something, and its score."""

    source: UUID
    strength: float


Links = dict[str, Lead]

# Links are taken from so many of the best matches, if they have at most so many terms: a longer text names too much.
SOURCES, LONGEST_SOURCE = 4, 8
# The share of what a record lacks of a full score that a link from a perfect match makes up.
GAIN = 0.4
# A name in more records than this, such as the person's own, picks out nothing.
MOST_HOLDERS = 20


def leads(view: View, query: Query, values: Floats, matched: Mask) -> Links:
    """Return what is named by the best short statements that have some of the query's words, but not all."""
    if len(query.words) < 2:
        return {}
    rows = np.flatnonzero(matched & view.usable & (view.columns["asking"] == 0))
    if len(rows) > SOURCES:
        rows = rows[np.argpartition(values[rows], -SOURCES)[-SOURCES:]]
    asked = {term for forms in query.words for term in forms}
    found: Links = {}
    for row in sorted(rows[view.columns["length"][rows] <= LONGEST_SOURCE].tolist(), key=values.__getitem__):
        held = set(view.terms_at(row))
        if any(map(held.isdisjoint, query.words)):
            named = traits.links(view.text_at(row), held) - asked
            found |= dict.fromkeys(named, Lead(view.id_at(row), values.item(row)))
    return found


def follow(view: View, links: Links, values: Floats, relevant: Mask) -> None:
    """Raise the scores of the other records that hold a link, and of its source if there are any. All are relevant."""
    gains: dict[int, float] = {}
    for term, lead in links.items():
        if view.is_common(term, MOST_HOLDERS):
            continue
        holders = view.occurrences([term])[0]
        rows = holders.tolist() if len(holders) <= MOST_HOLDERS else []
        if len(rows) > 1 or any(view.id_at(row) != lead.source for row in rows):
            gain = GAIN * lead.strength
            gains |= {row: gain for row in rows if gain >= gains.get(row, 0)}
    if gains:
        raised = np.fromiter(gains, np.intp)
        values[raised] += np.fromiter(gains.values(), values.dtype) * (1 - values[raised])
        relevant[raised] = True

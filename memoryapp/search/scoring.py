"""How well each record answers a query. docs/search.md explains the recipe."""

import math
from dataclasses import dataclass

import numpy as np
from django.conf import settings

from memoryapp.search.corpus import Floats, Mask, label
from memoryapp.search.cues import Dates
from memoryapp.search.indexes import micros
from memoryapp.search.view import View

K1, B = 1.2, 0.75
# The default model's floor. It gives unrelated texts a cosine of about zero.
USUAL_FLOOR = 0.3
PREVIOUS, NEXT, CONVERSATION = 0.2, 0.1, 0.5
SPEAKER, DATE = 0.3, 0.5
_WITHOUT_CUES = 1 + PREVIOUS + NEXT + CONVERSATION


@dataclass(frozen=True)
class Query:
    terms: list[str]
    vector: bytes | None
    speakers: set[str]
    dates: Dates


@dataclass(frozen=True)
class Scores:
    values: Floats
    relevant: Mask


def score(view: View, query: Query) -> Scores:
    """A score from 0 to 1 for each row, and whether the row has anything to do with the query at all."""
    if not view.visible.any():
        return Scores(np.zeros(view.size), view.visible)
    keywords = _bm25(view, query.terms)
    cosines = view.cosines(query.vector) if query.vector else np.full(view.size, np.nan)
    values = _with_conversation(view, _blend(view, keywords, cosines))
    relevant = (keywords > 0) | (cosines > settings.EMBEDDING_FLOOR)
    highest = _WITHOUT_CUES
    if len(query.speakers) == 1:
        values += SPEAKER * (view.columns["speaker"] == label(*query.speakers))
        highest += SPEAKER
    if query.dates.periods:
        dated = _said_during(view, query.dates)
        values += DATE * dated
        highest += DATE
        relevant |= dated & query.dates.alone
    return Scores(values / highest, relevant & view.visible)


def _bm25(view: View, terms: list[str]) -> Floats:
    lengths = view.columns["length"]
    total = np.count_nonzero(view.visible)
    average = float(lengths[view.visible].mean()) or 1.0
    scores = np.zeros(view.size)
    for term in terms:
        rows, counts = view.occurrences(term)
        rarity = math.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5))
        scores[rows] += rarity * counts / (counts + K1 * (1 - B + B * lengths[rows] / average))
    return scores


def _blend(view: View, keywords: Floats, cosines: Floats) -> Floats:
    """Half words and half meaning. A record that has no vector yet is judged by its words alone."""
    by_words = keywords / (keywords.max() or 1.0)
    embedded = view.visible & ~np.isnan(cosines)
    if not embedded.any():
        return by_words
    # The range always spans unrelated to the floor, or a few records would have slight differences blown up.
    known, floor = cosines[embedded], settings.EMBEDDING_FLOOR
    low, high = min(known.min(), (floor - USUAL_FLOOR) / (1 - USUAL_FLOOR)), max(known.max(), floor)
    return np.where(embedded, (by_words + (cosines - low) / (high - low)) / 2, by_words)


def _with_conversation(view: View, own: Floats) -> Floats:
    """An answer often lies next to the words that match. A record in no conversation stands in for its neighbours."""
    scores = own * _WITHOUT_CUES
    for rows in view.conversations():
        conversation = view.columns["conversation"][rows]
        joined = conversation[1:] == conversation[:-1]
        opens, closes = np.append(True, ~joined), np.append(~joined, True)
        mine = own[rows]
        lent = mine * view.usable[rows]
        best = np.maximum.reduceat(lent, np.flatnonzero(opens))[np.cumsum(opens) - 1]
        before, after = np.where(opens, mine, np.roll(lent, 1)), np.where(closes, mine, np.roll(lent, -1))
        scores[rows] = mine + PREVIOUS * before + NEXT * after + CONVERSATION * np.maximum(best, mine)
    return scores


def _said_during(view: View, dates: Dates) -> Mask:
    said_at = view.columns["said_at"]
    during = np.zeros(view.size, np.bool_)
    for start, end in dates.periods:
        during |= (micros(start) <= said_at) & (said_at < micros(end))
    return during

"""How well each record answers a query. docs/reference/search.md explains the recipe."""

import math
from dataclasses import dataclass

import numpy as np
from django.conf import settings

from memoryapp.search.corpus import Floats, Mask, Slots, label
from memoryapp.search.cues import Dates
from memoryapp.search.indexes import micros
from memoryapp.search.threads import Threads
from memoryapp.search.view import View

K1, B = 1.2, 0.75
WORDS, MEANING = 0.4, 0.6
# How much a word counts for the records that come so many turns after the one that holds it.
CARRIES = {-2: 0.25, -1: 0.5, 1: 0.7, 2: 0.5}
_STEPS, _SHARES = np.array(list(CARRIES)), np.array(list(CARRIES.values()))
# The default model's floor. It gives unrelated texts a cosine of about zero.
USUAL_FLOOR = 0.3
PREVIOUS, NEXT, CONVERSATION = 0.2, 0.1, 0.5
SPEAKER, DATE = 0.3, 0.5
_WITHOUT_CUES = 1 + PREVIOUS + NEXT + CONVERSATION


@dataclass(frozen=True)
class Query:
    words: list[tuple[str, ...]]
    vector: bytes | None
    speakers: set[str]
    dates: Dates


def score(view: View, query: Query | None) -> tuple[Floats | None, Mask]:
    """Return each row's score from 0 to 1, and which rows are relevant. With no query, all are, and none is scored."""
    if query is None or not view.visible.any():
        return None, view.visible
    conversations = list(view.conversations())
    threads = Threads(view, conversations) if conversations else None
    keywords, matched = _bm25(view, threads, query.words)
    cosines = view.cosines(query.vector) if query.vector else np.full(view.size, np.nan)
    own = _blend(view, keywords, cosines)
    values = own * _WITHOUT_CUES
    if threads:
        values[threads.rows] = _in_conversation(threads, own)
    relevant = matched | (cosines > settings.EMBEDDING_FLOOR)
    highest = _WITHOUT_CUES
    if len(query.speakers) == 1:
        values += SPEAKER * (view.columns["speaker"] == label(*query.speakers))
        highest += SPEAKER
    if query.dates.periods:
        dated = _said_during(view, query.dates)
        values += DATE * dated
        highest += DATE
        relevant |= dated & query.dates.alone
    return values / highest, relevant & view.visible


def _bm25(view: View, threads: Threads | None, words: list[tuple[str, ...]]) -> tuple[Floats, Mask]:
    """Return each row's keyword score, and whether it holds any of the words itself."""
    lengths = view.columns["length"]
    total = np.count_nonzero(view.visible)
    average = float(lengths[view.visible].mean()) or 1.0
    # With a spare row at the end, which takes what is carried past the edge of a conversation.
    scores, scratch = np.zeros((2, view.size + 1))
    matched = np.zeros(view.size, np.bool_)
    for forms in words:
        rows, counts = view.occurrences(forms)
        if not len(rows):
            continue
        matched[rows] = True
        rarity = math.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5))
        weights = rarity * counts / (counts + K1 * (1 - B + B * lengths[rows] / average))
        if threads:
            rows, weights = _carried(threads, rows, weights, scratch)
        # A row that is listed twice is still added to once.
        scores[rows] += weights
    return scores[:-1], matched


def _carried(threads: Threads, rows: Slots, weights: Floats, zeros: Floats) -> tuple[Slots, Floats]:
    """Count a word in part for the neighbours of the record that holds it, as a reply seldom repeats the question.

    Each takes its best claim to the word, not the sum: neighbours gain by covering more of the query between them,
    not by repeating one word of it. `zeros` is left as it was found.
    """
    lending = threads.lends[rows]
    around = threads.beside(rows[lending], _STEPS)
    zeros[rows] = weights
    np.maximum.at(zeros, around, np.multiply.outer(_SHARES, weights[lending]).ravel())
    reached = np.concatenate([rows, around])
    claims = zeros[reached]
    zeros[reached] = 0
    return reached, claims


def _blend(view: View, keywords: Floats, cosines: Floats) -> Floats:
    """Combine the keyword scores and the cosines. A record that has no vector yet is judged by its words alone."""
    by_words = keywords / (keywords.max() or 1.0)
    embedded = view.visible & ~np.isnan(cosines)
    if not embedded.any():
        return by_words
    # The range always spans unrelated to the floor, or a few records would have slight differences blown up.
    known, floor = cosines[embedded], settings.EMBEDDING_FLOOR
    low, high = min(known.min(), (floor - USUAL_FLOOR) / (1 - USUAL_FLOOR)), max(known.max(), floor)
    return np.where(embedded, WORDS * by_words + MEANING * (cosines - low) / (high - low), by_words)


def _in_conversation(threads: Threads, own: Floats) -> Floats:
    """Add a share of the neighbours' scores, as an answer often lies beside the match. At an edge, use its own."""
    mine = own[threads.rows]
    lent = mine * threads.lends[threads.rows]
    before = np.where(threads.opens, mine, np.roll(lent, 1))
    after = np.where(np.roll(threads.opens, -1), mine, np.roll(lent, -1))
    return mine + PREVIOUS * before + NEXT * after + CONVERSATION * np.maximum(threads.best(lent), mine)


def _said_during(view: View, dates: Dates) -> Mask:
    said_at = view.columns["said_at"]
    during = np.zeros(view.size, np.bool_)
    for start, end in dates.periods:
        during |= (micros(start) <= said_at) & (said_at < micros(end))
    return during

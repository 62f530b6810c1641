"""How well each record answers a query. docs/reference/search.md explains the recipe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from django.conf import settings

from memoryapp.search import traits
from memoryapp.search.arrays import Floats, Mask, Slots
from memoryapp.search.corpus import label, micros
from memoryapp.search.dates import Dates
from memoryapp.search.links import Links, follow, leads
from memoryapp.search.query import Query
from memoryapp.search.threads import Threads
from memoryapp.search.view import View

K1, B = 0.8, 0.6
WORDS = 0.42
# How much a word counts for the records that come so many turns after the one that holds it.
CARRIES = {-2: 0.25, -1: 0.5, 1: 0.7, 2: 0.5}
_STEPS, _SHARES = np.array(list(CARRIES)), np.array(list(CARRIES.values()), np.float32)
# The default model's floor. It gives unrelated texts a cosine of about zero.
USUAL_FLOOR = 0.3
# The shares that a record gains of its neighbours' scores, by how many turns before it they are.
NEIGHBOURS = {2: 0.15, 1: 0.25, -1: 0.1}
# And of its conversation's best score. The parts of a list were mostly told on different days.
CONVERSATION, CONVERSATION_FOR_A_LIST = 0.5, 0.05
SPEAKER, DATE = 0.4, 0.8
# What a record gains by holding each sort of answer, and what more if the query asks for that sort.
HELD = {traits.TIME: 0.07, traits.NAME: 0.05, traits.AMOUNT: 0.0}
WANTED = {traits.TIME: 0.35, traits.NAME: 0.15, traits.AMOUNT: 0.15}
# The share of its score that a record loses by being all questions.
ASKING = 0.4
# So many of the records that only ask keep their place. The others keep this share of their score.
BARE_QUESTIONS, REPEATED_QUESTION = 2, 0.1
# So many of the nearest statements have the query's leeway.
NEAREST = 3
# What a match with a long query counts for, beside a match with the question in it.
PASTED = 0.5


@dataclass(frozen=True)
class Scores:
    """Each row's score from 0 to 1, and which rows are relevant. With no query, all are, and none is scored."""

    values: Floats | None
    relevant: Mask
    links: Links


def score(view: View, readings: Sequence[Query], links: Links | None = None) -> Scores:
    """Score each row by the reading of the query that suits it best. `links` were found in another view."""
    if not readings or not view.visible_count:
        return Scores(None, view.visible, {})
    conversations = list(view.conversations())
    threads = Threads(view, conversations) if conversations else None
    query, *others = readings
    values, relevant, matched = _score(view, threads, query)
    links = (links or {}) | leads(view, query, values, matched)
    follow(view, links, values, relevant)
    for other in others:
        by_other, relevant_to_other, _ = _score(view, threads, other)
        values = np.maximum(values * relevant, PASTED * by_other)
        relevant |= relevant_to_other
    if not query.wants_questions:
        _put_answers_first(view, values, relevant)
    return Scores(values, relevant, links)


def own_scores(view: View, query: Query) -> tuple[Floats, Mask]:
    """Score each row by its own words and meaning alone, and tell which rows are relevant."""
    keywords, matched = _bm25(view, None, query.words)
    cosines = _cosines(view, query)
    return _blend(view, keywords, cosines), (matched | (cosines > query.floor)) & view.visible


def _score(view: View, threads: Threads | None, query: Query) -> tuple[Floats, Mask, Mask]:
    """Return the scores, the relevant rows, and those among them that hold a word of the query."""
    keywords, matched = _bm25(view, threads, query.words)
    cosines = _cosines(view, query)
    own = _blend(view, keywords, cosines)
    conversation = CONVERSATION_FOR_A_LIST if query.wants_a_list else CONVERSATION
    highest = 1 + sum(NEIGHBOURS.values()) + conversation
    values = own * highest
    if threads:
        values[threads.rows] = _in_conversation(threads, own, conversation)
    relevant = matched | (cosines > query.floor)
    if query.leeway:
        relevant[_nearest(view, cosines, query.floor - query.leeway)] = True
    if not query.dates.alone:
        gains = _gains(query.wants)
        values += gains.take(view.columns["answers"])
        highest += gains[-1]
    if len(query.speakers) == 1:
        values += np.float32(SPEAKER) * (view.columns["speaker"] == label(*query.speakers))
        highest += SPEAKER
    if query.dates.periods:
        dated = _said_during(view, query.dates)
        values += DATE * dated
        highest += DATE
        relevant |= dated & query.dates.alone
    if not query.wants_questions:
        values *= 1 - ASKING * view.columns["asking"]
    return values / highest, relevant & view.visible, matched


def _cosines(view: View, query: Query) -> Floats:
    return view.cosines(query.vector) if query.vector else np.full(view.size, np.nan, np.float32)


def _nearest(view: View, cosines: Floats, lowest: float) -> Slots:
    rows = np.flatnonzero((cosines > lowest) & view.usable & (view.columns["asking"] < 1))
    return rows if len(rows) <= NEAREST else rows[np.argpartition(cosines[rows], -NEAREST)[-NEAREST:]]


@cache
def _gains(wants: int) -> Floats:
    """Return the gain for each mix of the sorts of answer that a record may hold."""
    each_sort = {sort: HELD[sort] + WANTED[sort] * bool(sort & wants) for sort in HELD}
    mixes = [sum(gain for sort, gain in each_sort.items() if sort & mix) for mix in range(traits.SORTS)]
    return np.array(mixes, np.float32)


def _put_answers_first(view: View, values: Floats, relevant: Mask) -> None:
    """Keep earlier askings of a question, which match it best of all, from crowding out its answer."""
    bare = np.flatnonzero(relevant & (view.columns["asking"] == 1))
    if len(bare) > BARE_QUESTIONS:
        values[bare[np.argsort(values[bare], kind="stable")[:-BARE_QUESTIONS]]] *= REPEATED_QUESTION


def _bm25(view: View, threads: Threads | None, words: list[tuple[str, ...]]) -> tuple[Floats, Mask]:
    """Return each row's keyword score, and whether it holds any of the words itself."""
    lengths = view.columns["length"]
    total = view.visible_count
    average = float((lengths * view.visible).sum()) / max(total, 1) or 1.0
    # With a spare row at the end, which takes what is carried past the edge of a conversation.
    scores, scratch = np.zeros((2, view.size + 1), np.float32)
    matched = np.zeros(view.size, np.bool_)
    for forms in words:
        rows, counts = view.occurrences(forms)
        if not len(rows):
            continue
        matched[rows] = True
        rarity = math.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5))
        times = counts.astype(np.float32)
        weights = rarity * times / (times + K1 * (1 - B) + K1 * B / average * lengths[rows])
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
    return np.where(embedded, WORDS * by_words + (1 - WORDS) * (cosines - low) / (high - low), by_words)


def _in_conversation(threads: Threads, own: Floats, conversation: float) -> Floats:
    """Add a share of the neighbours' scores, as an answer often lies beside the match. At an edge, use its own."""
    mine = own[threads.rows]
    lent = mine * threads.lends[threads.rows]
    values = mine + conversation * np.maximum(threads.best(lent), mine)
    for turns, share in NEIGHBOURS.items():
        values += share * threads.earlier(lent, turns, mine)
    return values


def _said_during(view: View, dates: Dates) -> Mask:
    said_at = view.columns["said_at"]
    during = np.zeros(view.size, np.bool_)
    for start, end in dates.periods:
        during |= (micros(start) <= said_at) & (said_at < micros(end))
    return during

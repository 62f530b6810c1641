"""Decides which pairs are restatements: by their words, then by vectors, and by the judge where that leaves doubt.

Each step is a logistic model. The models are asked only about the most doubtful pairs, and search decides the rest.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from memoryapp.changes import fitted
from memoryapp.changes.claims import Claim
from memoryapp.changes.pairs import Pair, cosine
from memoryapp.llm import judge
from memoryapp.search import embedder

# How many texts each model is given: for a change of one claim, and for any change.
EMBEDDED, MOST_EMBEDDED = 12, 120
JUDGED, MOST_JUDGED = 12, 60
# Beyond these odds, either way, no model would change the answer.
SURE = 5.0


def decide(pairs: Sequence[Pair], *, models: bool) -> list[Pair]:
    """Return the pairs whose sentence states the claim, the surest first."""
    for pair in pairs:
        by_search(pair)
    if models:
        _embed(pairs)
        _judge(pairs)
    return sorted((pair for pair in pairs if pair.odds > 0), key=lambda pair: -pair.odds)


def embed_claims(claims: Sequence[Claim]) -> None:
    """Give the claims vectors of their own words. In a bulk change they keep those that were stored."""
    if len(claims) <= MOST_EMBEDDED:
        for claim, vector in zip(claims, embedder.embed([claim.statement.text for claim in claims]), strict=True):
            claim.vector = vector or claim.vector


def step_of(pair: Pair) -> str:
    """Name the model that fits what is known of a pair. Cosines count only on the scale that it was fitted to."""
    if not _measurable(pair):
        return "words"
    return "embedded" if "cosine" in pair.signs else "stored" if "record_cosine" in pair.signs else "words"


def signs_for(step: str, pair: Pair) -> dict[str, float]:
    """Return each sign twice, shared between its weight for short claims and its weight for long ones."""
    signs = {name: value for name, value in pair.signs.items() if value and not name.endswith("cosine")}
    if step != "words":
        signs["cosine"] = pair.signs["cosine" if step == "embedded" else "record_cosine"]
        signs["behind_cosine"] = pair.signs["behind_cosine"] if "record_cosine" in pair.signs else 0
    length = signs.pop("long", 0)
    signs["always"] = 1
    short = {name: value * (1 - length) for name, value in signs.items()}
    return short | {f"long_{name}": value * length for name, value in signs.items()}


def judged_signs(pair: Pair, scores: judge.Scores) -> dict[str, float]:
    follows = max(-6, min(6, math.log((scores.entailment + 1e-6) / (1 - scores.entailment + 1e-6)))) / 3
    signs = {"always": 1, "follows": follows, "entailment": scores.entailment, "contradiction": scores.contradiction}
    return {name: value * (1 - pair.signs["long"]) for name, value in signs.items()} | {"search": pair.odds}


def by_search(pair: Pair) -> None:
    step = step_of(pair)
    pair.odds = _sum(step, signs_for(step, pair))


def can_be_judged(pair: Pair) -> bool:
    """Tell whether the judge can help. It was measured to add nothing where the claim is long."""
    short = pair.sentence.span is not None and pair.signs["long"] < 0.7
    return short and pair.focus.english and pair.claim.statement.english


def _measurable(pair: Pair) -> bool:
    return pair.claim.statement.english and pair.focus.english and embedder.is_default()


def _sum(step: str, signs: dict[str, float]) -> float:
    weights = fitted.WEIGHTS[step]
    return sum(weights.get(name, 0) * value for name, value in signs.items())


def _doubtful(
    pairs: Sequence[Pair], suits: Callable[[Pair], bool], for_one: int, most: int
) -> dict[tuple[str, str], list[Pair]]:
    """Return the pairs to ask a model about, by their two texts."""
    budget = min(most, for_one * len({pair.claim for pair in pairs if not pair.claim.partial} or {None}))
    chosen: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for pair in sorted((pair for pair in pairs if abs(pair.odds) < SURE), key=lambda pair: abs(pair.odds)):
        texts = (pair.focus.text, pair.claim.statement.text)
        if (texts in chosen or len(chosen) < budget) and suits(pair):
            chosen[texts].append(pair)
    return chosen


def _embed(pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        if pair.focus.text == pair.sentence.passage.text and "record_cosine" in pair.signs:
            pair.signs["cosine"] = pair.signs["record_cosine"]
            by_search(pair)
    waiting = [pair for pair in pairs if "cosine" not in pair.signs and pair.claim.vector]
    chosen = _doubtful(waiting, _measurable, EMBEDDED, MOST_EMBEDDED)
    for same, vector in zip(chosen.values(), embedder.embed([text for text, _ in chosen]), strict=True):
        for pair in same:
            if (likeness := cosine(pair.claim.vector, vector)) is not None:
                pair.signs["cosine"] = likeness
                by_search(pair)


def _judge(pairs: Sequence[Pair]) -> None:
    chosen = _doubtful(pairs, can_be_judged, JUDGED, MOST_JUDGED)
    if chosen and judge.available():
        for same, scores in zip(chosen.values(), judge.scores(list(chosen)), strict=True):
            for pair in same:
                pair.odds = _sum("judged", judged_signs(pair, scores))

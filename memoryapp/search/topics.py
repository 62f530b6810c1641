"""Sorts sentences into the topics of a life, such as home, work and health: by their vectors, helped by cue words.

It says what a sentence is on, and not whom it is about. Without an embedding model, the cues alone decide.
"""

import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings

from memoryapp.search import embedder
from memoryapp.search.arrays import Floats, Mask
from memoryapp.text import identifiers
from memoryapp.text.terms import fold, terms, words

# The scores above which a sentence is on a topic; it is so if it has a cue; and a longer text may hold such a sentence.
_BY_MEANING, _WITH_A_CUE, _SOMEWHERE_IN = 0.37, 0.15, 0.26
# A broad topic has many more examples, which lifts its score for any text.
_BROAD_BY_MEANING = 0.41
# Where the only cue is another topic's: "my rent" is much like "my salary".
_AGAINST_A_CUE = 0.56
# A topic needs a cue unless it is this much nearer than small talk, and at most this far behind the best topic.
_OVER_SMALL_TALK, _BEHIND_THE_BEST, _NEEDS_A_CUE = 0.05, 0.08, 0.3
_SMOOTHING = 0.8
_ROUNDING = 1e-4

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TOPICS: tuple[str, ...] = tuple(_DATA["topics"])
_COVERS = {
    topic: [topic, *(narrow for narrow, entry in _DATA["topics"].items() if entry.get("under") == topic)]
    for topic in TOPICS
}
_SALARY = re.compile(
    r"\b(?:makes?|making|paid|pays \w+) (?:\w+ )?[$£€]?\d[\d,.]*(?:k\b|,000| (?:an?|per) (?:year|month|hour))"
)
_NOT_AT_HOME = re.compile(
    r"\b(?:office|work\w*|shop|store|restaurant|cafe|clinic|school|hotel|meet\w*)\b", re.IGNORECASE
)
_SHAPES: dict[str, Callable[[str], re.Match[str] | None]] = {
    "age": re.compile(r"\bturn(?:s|ed|ing)? \d\d\b|\b(?:I['\u2019]m|I am|User is) \d\d(?=[.,]?$|[.,] | and)").search,
    "salary": _SALARY.search,
    "phone": identifiers.phone_in,
    "email": identifiers.EMAIL.search,
    "home": lambda text: None if _NOT_AT_HOME.search(text) else identifiers.STREET.search(text),
}
_VAGUE = frozenset(
    terms("detail info information data stuff thing matter issue problem trouble history situation status view opinion")
    + terms("plan related personal current much")
)


class _Learnt(NamedTuple):
    """What one embedding model makes of the examples."""

    examples: Floats
    # For each example and topic, whether it is on it.
    labels: Mask
    weights: Floats

    def scores(self, rows: Floats) -> Floats:
        """Average a regression, which knows what sets a topic apart, and the cosine with its nearest example."""
        cosines, nearest, scores = self._compared(rows)
        small_talk = cosines[~self.labels.any(axis=1)].max(axis=0)[:, None]
        best = scores[:, [not is_broad(topic) for topic in TOPICS]].max(axis=1, keepdims=True)
        stands_out = (nearest > small_talk + _OVER_SMALL_TALK) & (scores >= best - _BEHIND_THE_BEST)
        return np.where(stands_out, scores, np.minimum(scores, _NEEDS_A_CUE))

    def at_most(self, rows: Floats) -> Floats:
        """Return the scores as they are before a topic is held against the others, which can only lower them."""
        return self._compared(rows)[-1]

    def _compared(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        # A row for each example, so that a topic's are taken whole.
        cosines = self.examples @ rows.T
        nearest = np.stack([cosines[own].max(axis=0) for own in self.labels.T], axis=1)
        return cosines, nearest, (rows @ self.weights + nearest) / 2


_by_model: dict[str, _Learnt] = {}


def topics_of(texts: Sequence[str], vectors: Sequence[bytes | None] | None = None) -> list[set[str]]:
    """Return each sentence's topics, with the broad ones that cover them. Without `vectors`, the texts are embedded."""
    scores = _scores(texts, embedder.embed(texts) if vectors is None else vectors)
    found = (
        {topic for topic, score in zip(TOPICS, row, strict=True) if _is_on(topic, text, score)}
        for text, row in zip(texts, scores, strict=True)
    )
    return [{topic for topic in TOPICS if not own.isdisjoint(_COVERS[topic])} for own in found]


def on_topic(topic: str, texts: Sequence[str], vectors: Sequence[bytes | None]) -> list[bool]:
    """Tell which sentences have this among their topics."""
    scores = _scores(texts, vectors)
    return [
        any(_is_on(covered, text, row[TOPICS.index(covered)]) for covered in _COVERS[topic])
        for text, row in zip(texts, scores, strict=True)
    ]


def may_touch(topic: str, texts: Sequence[str], vectors: Sequence[bytes | None]) -> list[bool]:
    """Tell which longer texts may hold a sentence on the topic, so that the others need not be taken apart."""
    scores = _scores(texts, vectors)[:, TOPICS.index(topic)]
    return [
        score >= _SOMEWHERE_IN or cue_end(topic, text) is not None for text, score in zip(texts, scores, strict=True)
    ]


def warm_up() -> None:
    """Learn the topics, so that a recall can use them. An endpoint is not asked to: a recall must not wait for that."""
    if not settings.EMBEDDING_URL and embedder.available():
        _learnt()


def compile_cues() -> None:
    for wanted in (TOPICS, *zip(TOPICS, strict=True)):
        _cues(*wanted)


def leanings(rows: Floats) -> Floats:
    """Return how far each unit vector leans to each topic. It is quick, and all zeros unless `warm_up` has learnt."""
    learnt = _ready(rows)
    return rows @ learnt.weights if learnt else np.zeros((len(rows), len(TOPICS)), np.float32)


def near_any(wanted: Collection[str], rows: Floats) -> Mask:
    """Tell which unit vectors may be on one of some narrow topics without a cue, going by their examples alone."""
    if not (learnt := _ready(rows)):
        return np.zeros(len(rows), np.bool_)
    columns = [TOPICS.index(topic) for topic in wanted]
    theirs = learnt.labels[:, columns].any(axis=1)
    own = _Learnt(learnt.examples[theirs], learnt.labels[theirs][:, columns], learnt.weights[:, columns])
    return np.asarray(own.at_most(rows).max(axis=1) >= _BY_MEANING - _ROUNDING)


def among(wanted: Collection[str], texts: Sequence[str], rows: Floats) -> list[list[str]]:
    """Return those of some narrow topics that each sentence is on, given their unit vectors. Embed nothing."""
    scores = np.full((len(texts), len(TOPICS)), np.nan, np.float32)
    read = rows.any(axis=1) & np.fromiter(map(embedder.understands, texts), bool, len(texts))
    if read.any() and (learnt := _ready(rows)):
        scores[read] = learnt.scores(rows[read])
    return [
        [topic for topic, score in zip(wanted, row, strict=True) if _is_on(topic, text, score)]
        for text, row in zip(texts, scores[:, [TOPICS.index(topic) for topic in wanted]].tolist(), strict=True)
    ]


def cues_of(topic: str) -> list[str]:
    return _listed(topic, "cues")


def _ready(rows: Floats) -> _Learnt | None:
    learnt = None if settings.EMBEDDING_URL else _by_model.get(embedder.model_name())
    return learnt if learnt and len(learnt.weights) == rows.shape[1] else None


def named(description: str) -> set[str]:
    """Return the topics that a phrase such as "my health and money" names. "My knee" names none: it is narrower."""
    found = [_names().get(_naming_terms(part)) for part in [description, *re.split(r",|\b(?:and|or)\b", description)]]
    return {found[0]} if found[0] else {topic for topic in found if topic}


def is_broad(topic: str) -> bool:
    return len(_COVERS[topic]) > 1


def cue_end(topic: str, text: str) -> int | None:
    """Return where the text's first cue for the topic ends, if it has one."""
    found = _cues(topic).search(_folded(text))
    for covered in _COVERS[topic]:
        if not found and covered in _SHAPES:
            found = _SHAPES[covered](text)
    return found.end() if found else None


def has_a_cue(text: str, *wanted: str) -> bool:
    shapes = (shape for topic, shape in _SHAPES.items() if topic in _covered(*wanted))
    return _cues(*wanted).search(_folded(text)) is not None or any(shape(text) for shape in shapes)


def is_cue(word: str) -> bool:
    return bool(named(word)) or any(_cues(topic).fullmatch(fold(word)) for topic in TOPICS)


def _is_on(topic: str, text: str, score: float) -> bool:
    if topic in ("phone", "email"):
        # A vector cannot tell "my phone number" from "my phone", and the shape of the value can.
        return cue_end(topic, text) is not None
    if score < _WITH_A_CUE:
        return False
    if cue_end(topic, text) is not None:
        return True
    if is_broad(topic):
        return score >= _BROAD_BY_MEANING
    return score >= _AGAINST_A_CUE or (score >= _BY_MEANING and not has_a_cue(text, *TOPICS))


def _folded(text: str) -> str:
    return fold(text).replace("\u2019", "'")


def _scores(texts: Sequence[str], vectors: Sequence[bytes | None]) -> Floats:
    """Return a row for each text and a column for each topic. A text that the model cannot read has NaN."""
    scores = np.full((len(texts), len(TOPICS)), np.nan, np.float32)
    read = {at: vector for at, vector in enumerate(vectors) if vector and embedder.understands(texts[at])}
    if read and (learnt := _learnt()):
        scores[list(read)] = learnt.scores(unit_rows(list(read.values())))
    return scores


def unit_rows(vectors: Sequence[bytes]) -> Floats:
    """Stack stored vectors, each scaled to a length of one."""
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _learnt() -> _Learnt | None:
    """Fit a ridge regression from the examples' vectors to their topics, once for each model."""
    model = embedder.model_name()
    if model not in _by_model:
        examples = [(text, topic) for topic, entry in _DATA["topics"].items() for text in entry["examples"]]
        examples += [(text, None) for text in _DATA["other"]]
        vectors = [vector for vector in embedder.embed([text for text, _ in examples]) if vector]
        if len(vectors) < len(examples):
            return None
        rows = unit_rows(vectors)
        labels = np.array([[own in _COVERS[topic] for topic in TOPICS] for _, own in examples])
        weights = np.linalg.solve(rows.T @ rows + _SMOOTHING * np.eye(rows.shape[1]), rows.T @ labels)
        _by_model[model] = _Learnt(rows, labels, weights.astype(np.float32))
    return _by_model[model]


def _listed(topic: str, field: str) -> list[str]:
    return [part.strip() for part in _DATA["topics"][topic][field].split(",")]


@cache
def _covered(*wanted: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(covered for topic in wanted for covered in _COVERS[topic]))


@cache
def _cues(*wanted: str) -> re.Pattern[str]:
    cues = [re.escape(cue).replace(r"\*", "[a-z]*") for topic in _covered(*wanted) for cue in _listed(topic, "cues")]
    return re.compile(rf"\b(?:{'|'.join(cues)})s?\b")


@cache
def _names() -> dict[frozenset[str], str]:
    return {key: topic for topic in TOPICS for name in _listed(topic, "names") if (key := _naming_terms(name))}


def _naming_terms(phrase: str) -> frozenset[str]:
    """Return the words that name something, in the singular. Stems would join "medical" and "medication"."""
    naming = (word for word in words(phrase) if not _VAGUE.issuperset(terms(word)))
    return frozenset(re.sub("ies$", "y", word).removesuffix("s") for word in naming)

"""Tells lasting facts and standing preferences from the rest of a chat.

A ridge regression learns it from the examples in `lasting.toml`: by a clause's words, its shape and, where there is an
embedding model, its vector.
"""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryapp.search import embedder, topics
from memoryapp.text import first_person, moods
from memoryapp.text.language import is_english
from memoryapp.text.terms import any_of

Floats = NDArray[np.float32]

# Scores run from about -1 to 1. A clause is lasting above the first, and surely not below the second.
LASTING, SURELY_NOT = 0.0, -0.4
_SMOOTHING, _SHAPE_WEIGHT, _VECTOR_WEIGHT = 0.5, 0.3, 1.2

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_EXAMPLES = {line: sign for name, sign in (("lasting", 1), ("other", -1)) for line in _DATA[name].strip().split("\n")}
PERSONAL = any_of(r"i|im|ive|my|me|mine|we|our|us")
_SHAPES = (
    PERSONAL,
    moods.STANDING,
    any_of(moods.RELATIVE),
    any_of(
        r"today|tonight|right now|at the moment|this (?:morning|afternoon|evening)|last night|later|soon|about to|yet"
        r"|a bit|in a (?:minute|sec\w*)|tomorrow|still|again|already"
    ),
    any_of(
        r"every|usually|mostly|often|rarely|daily|weekly|normally|generally|tend to|\w+days|weekends|mornings|nights"
        r"|(?:a|per|each) (?:day|week|month|year)|since|years?|yrs|these days|for a living|originally|used to"
    ),
    any_of(
        r"last (?:week\w*|month|year|spring|summer|autumn|fall|winter)|next (?:month|year)|ago|(?:19|20)\d\d|january"
        r"|february|march|april|in may|june|july|august|september|october|november|december"
    ),
    any_of(r"this|that|these|those|it|here|above|the (?:first|second|third|last|other|same)|one|another"),
    any_of(r"you|your|yours"),
    any_of(
        r"tired|exhausted|bored|hungry|starving|sleepy|annoyed|angry|upset|sad|happy|glad|sorry|sure|confused|curious"
        r"|stuck|late|busy|ready|excited|worried|frustrated|stressed|fine|feel\w*|headache|thanks?|mood"
    ),
    any_of(
        r"\w*error|exception|bug|code|script|function|file|line|output|command|tests?|button|page|link|list|step|question"
        r"|answer|version|draft|paragraph|fail\w*|crash\w*|tried|trying|clicked|attached|compile|returns?|idea"
    ),
    any_of(
        r"live[sd]?|living|based|born|grew up|moved|work(?:s|ed)? (?:as|at|for|in)|own|study\w*|teach|speak|allerg\w+"
        r"|intoleran\w+|diagnosed|married|divorced|engaged|retired|called|named?|favou?rite|prefer|fan|died|adopted"
        r"|bought|quit|started|joined|switched|promoted|no longer"
    ),
    any_of(r"love[sd]?|likes?|hates?|enjoys?|adore|dislike|can'?t stand"),
    any_of(r"would|could|should|will|\w+'ll|wish|guess|think|know|mean|hope|see|understand"),
    re.compile(r"^(?:i'?m|i am|we'?re|we are) (?:\w+ )?\w+ing\b", re.IGNORECASE),
    re.compile(r"^(?:i'?m|i am|as) (?:an?|the) ", re.IGNORECASE),
    re.compile(r"^(?:my|our) ", re.IGNORECASE),
    re.compile(r"\d"),
    re.compile(r"(?<=[a-z,] )[A-Z][\w]"),
    re.compile(r"\? \S"),
    re.compile(r"^\S+(?: \S+)?$"),
)
_SPELT_OUT = {"im": "i am", "i'm": "i am", "ive": "i have", "i've": "i have", "we're": "we are", "we've": "we have"}
_SPELT_OUT |= {"dont": "don't", "cant": "can't", "an": "a", "our": "my"}


class _Learnt(NamedTuple):
    words: dict[str, float]
    shapes: Floats
    vector: Floats | None


_by_model: dict[str | None, _Learnt] = {}


def scores(texts: Sequence[str]) -> list[float]:
    """Score how surely each text says something lasting. In other languages than English, word lists decide."""
    texts = [text.replace("\u2019", "'").rstrip(".!? ") for text in texts]
    english = [text for text in dict.fromkeys(texts) if is_english(text) and not _is_lasting_elsewhere(text)]
    learnt = dict(zip(english, map(_score, english, embedder.embed(english)), strict=True))
    return [learnt.get(text, 1.0 if first_person.is_lasting(text) else SURELY_NOT / 2) for text in texts]


def _is_lasting_elsewhere(text: str) -> bool:
    """Catch a short clause such as "Mam kota", which has too few words to tell its language by."""
    return first_person.is_lasting(text) and not re.search(r"\b(?:i|im|my|the|is|and|to|of|for|with)\b", text, re.I)


def _score(text: str, vector: bytes | None) -> float:
    learnt = (vector and _learnt(embedder.model_name())) or _learnt(None)
    if learnt is None:
        raise LookupError("The examples could not be learnt")
    score = sum(learnt.words.get(word, 0) * weight for word, weight in _words(text).items())
    score += float(_shape(text) @ learnt.shapes)
    if vector and learnt.vector is not None:
        score += float(topics.unit_rows([vector])[0] @ learnt.vector) * _VECTOR_WEIGHT
    return score


def _words(text: str) -> dict[str, float]:
    """Weigh the words and their pairs, with names and numbers masked."""
    masked = re.sub(r"\d+", "0", re.sub(r"(?<=[a-z,] )[A-Z][a-z]+", "NAME", text)).lower()
    words = " ".join(_SPELT_OUT.get(word, word) for word in re.findall(r"[\w']+", masked)).split()
    found = {*words, *(f"{one} {other}" for one, other in pairwise(["^", *words, "$"]))}
    return dict.fromkeys(found, len(found) ** -0.5)


def _shape(text: str) -> Floats:
    marks = [shape.search(text) is not None for shape in _SHAPES]
    cued, told = any(topics.cue_end(topic, text) is not None for topic in topics.TOPICS), moods.is_instruction(text)
    personal, standing, relative = marks[:3]
    joint = [cued and personal and not told, told and standing, told and not standing, relative and not told]
    return np.array([*marks, cued, told, *joint, True], np.float32) * np.float32(_SHAPE_WEIGHT)


@cache
def _example_rows() -> tuple[list[str], Floats]:
    weighed = [_words(text) for text in _EXAMPLES]
    columns = {word: column for column, word in enumerate(sorted({word for words in weighed for word in words}))}
    rows = np.zeros((len(weighed), len(columns)), np.float32)
    for row, words in zip(rows, weighed, strict=True):
        row[[columns[word] for word in words]] = list(words.values())
    return list(columns), np.hstack([rows, np.stack([_shape(text) for text in _EXAMPLES])])


def _learnt(model: str | None) -> _Learnt | None:
    """Fit the regression, once for each embedding model and once for none."""
    if model not in _by_model:
        words, rows = _example_rows()
        plain = rows.shape[1]
        if model:
            vectors = [vector for vector in embedder.embed(list(_EXAMPLES)) if vector]
            if len(vectors) < len(_EXAMPLES):
                return None
            rows = np.hstack([rows, topics.unit_rows(vectors) * np.float32(_VECTOR_WEIGHT)])
        signs = np.array(list(_EXAMPLES.values()), np.float32)
        weights = rows.T @ np.linalg.solve(rows @ rows.T + _SMOOTHING * np.eye(len(rows), dtype=np.float32), signs)
        by_word = dict(zip(words, weights[: len(words)].tolist(), strict=True))
        _by_model[model] = _Learnt(by_word, weights[len(words) : plain], weights[plain:] if model else None)
    return _by_model[model]

"""Tells which clauses are on a subject that is given in a few words, such as "my health" or "that I smoke"."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from memoryapp.llm import judge
from memoryapp.search import embedder, topics
from memoryapp.text.passages import Clause, Passage
from memoryapp.text.sentences import gist
from memoryapp.text.terms import fold
from memoryapp.text.wanted import Wanted

# Cosines with the description. A longer text is worth taking apart; a clause has its words in their sense; it says much
# the same in some of them; and it does so in none.
_WORTH_READING, _SAME_SENSE, _CLOSE, _VERY_CLOSE = 0.22, 0.3, 0.52, 0.62
_SYNONYM = 0.6
_ENTAILED = 0.7
_WORD = re.compile(r"\w+(?:-\w+)*")
_BEFORE_A_VERB = re.compile(
    r"(?:^|\b(?:i|we|you|he|she|user|am|m|is|s|are|re|was|were|been|being|be|have|ve|has|had|do|does|t|not|to|and|my|your|got|get"
    r"|still|also|only|never|always|often|sometimes|\w+ly|quit|up|of|about|(?:start|stopp?|keep)(?:s|ed)?) )$",
    re.IGNORECASE,
)

# The clauses that are on a subject, each with the offset at which its words for the subject end, if it has any.
Found = dict[Clause, int | None]


class Vectors:
    """The vectors of one search. A text is embedded once, and only if it has no stored vector."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._known = {passage.text: passage.vector for passage in passages if passage.vector}

    def of(self, texts: Sequence[str]) -> list[bytes | None]:
        missing = [text for text in dict.fromkeys(texts) if text not in self._known and embedder.understands(text)]
        self._known |= dict(zip(missing, embedder.embed(missing), strict=True))
        return [self._known.get(text) for text in texts]

    def likeness(self, wanted: str, texts: Sequence[str]) -> list[float]:
        """Return each text's cosine with the wanted one, or NaN where the model cannot say."""
        cosines = np.full(len(texts), np.nan)
        if target := self.of([wanted])[0]:
            read = {
                at: vector for at, vector in enumerate(self.of(texts)) if vector and embedder.understands(texts[at])
            }
            if read:
                cosines[list(read)] = topics.unit_rows(list(read.values())) @ topics.unit_rows([target])[0]
        return [float(cosine) for cosine in cosines]


class Aspect:
    def __init__(self, wanted: Wanted, vectors: Vectors) -> None:
        self._wanted, self._vectors = wanted, vectors
        self.topic = min(topics.named(wanted.aspect), default=None)
        self._words = {term: word[0] for word in _WORD.finditer(wanted.aspect) for term in _terms(word[0], parts=False)}
        anchored = wanted.names or wanted.relation
        self._phrase = wanted.aspect if anchored and not wanted.statement else wanted.phrase

    def candidates(self, passages: Sequence[Passage]) -> list[Clause]:
        """Return the clauses of every passage that may touch on it."""
        texts = [passage.text for passage in passages]
        if self.topic:
            touching = topics.may_touch(self.topic, texts, self._vectors.of(texts))
        else:
            near = self._vectors.likeness(self._phrase, texts)
            starts = re.compile("|".join(re.escape(fold(word)[:4]) for word in self._words.values()))
            touching = [
                cosine >= _WORTH_READING or bool(starts.search(passage.folded))
                for passage, cosine in zip(passages, near, strict=True)
            ]
        return [
            clause for passage, touches in zip(passages, touching, strict=True) if touches for clause in passage.clauses
        ]

    def among(self, clauses: Sequence[Clause]) -> Found:
        texts = [clause.text for clause in clauses]
        if self.topic:
            fits = topics.on_topic(self.topic, texts, self._vectors.of(texts))
            return {
                clause: topics.cue_end(self.topic, clause.text)
                for clause, fit in zip(clauses, fits, strict=True)
                if fit
            }
        near = self._vectors.likeness(self._phrase, texts)
        held = [self._held(text) for text in texts]
        return {
            clause: min(ends.values(), default=None)
            for clause, cosine, ends in zip(clauses, near, held, strict=True)
            if self._fits(clause.text, cosine, ends)
        }

    def not_against(self, clauses: Sequence[Clause]) -> Iterator[tuple[Clause, bool]]:
        """Of clauses that have the right name, yield those on no other subject, and whether each is surely on this one.

        So "the Lisbon trip" takes the hotel in Lisbon, and spares having been born there.
        """
        texts = [self._wanted.aspect, *(clause.text for clause in clauses)]
        own, *theirs = topics.topics_of(texts, self._vectors.of(texts))
        own |= {self.topic} if self.topic else set()
        for clause, found in zip(clauses, theirs, strict=True):
            if len(self._held(clause.text)) * 2 > len(self._words):
                yield clause, True
            elif self._wanted.statement and self._is_judged(clause.text):
                if self._follows(clause.text):
                    yield clause, True
            elif own & found or not (found or self._wanted.statement):
                yield clause, False

    def _held(self, text: str) -> dict[str, int]:
        """Return the description's terms that a text has, each with the offset at which it ends."""
        ends: dict[str, int] = {}
        for word in _WORD.finditer(text) if not self._words.keys().isdisjoint(_terms(text)) else ():
            ends = dict.fromkeys(_terms(word[0]) & self._words.keys(), word.end()) | ends
        for term, word in self._words.items() if ends else ():
            for topic in topics.named(word) if term not in ends else ():
                if not topics.is_broad(topic) and (end := topics.cue_end(topic, text)) is not None:
                    ends[term] = end
        return ends

    def _fits(self, text: str, cosine: float, held: dict[str, int]) -> bool:
        missing = [word for term, word in self._words.items() if term not in held]
        if not missing:
            return len(held) > 1 or self._in_its_sense(text, cosine, *held.values())
        if not cosine >= _SAME_SENSE or self._has_a_rival(text, held) or _has_a_near_name(text, missing):
            return False
        if cosine >= _VERY_CLOSE and not self._wanted.statement:
            return True
        if self._wanted.statement and self._is_judged(text) and self._follows(text):
            return True
        others = [word for word in _WORD.findall(text) if gist(word) - self._words.keys()]
        synonyms = all(max(self._vectors.likeness(word, others), default=0) >= _SYNONYM for word in missing)
        return synonyms or (bool(held) and cosine >= _CLOSE and not self._wanted.statement)

    def _in_its_sense(self, text: str, cosine: float, end: int) -> bool:
        """Tell "I smoke" from "smoked salmon", and "my novel" from "a novel approach"."""
        before = re.sub(r"[\w-]+$", "", text[:end])
        if not self._wanted.statement:
            owned = re.search(r"\b(?:my|your|our|['\u2019]s) (?:\w+ )?$", before, re.IGNORECASE)
            return bool(owned) or not cosine < _SAME_SENSE
        as_a_verb = _BEFORE_A_VERB.search(before) is not None or self._wanted.theirs
        if self._is_judged(text):
            return (as_a_verb and cosine >= _CLOSE) or self._follows(text)
        return cosine >= _CLOSE or (as_a_verb and not cosine < _SAME_SENSE)

    def _has_a_rival(self, text: str, held: dict[str, int]) -> bool:
        """Tell whether another word stands in a missing one's place, as "piano" does for "guitar lessons"."""
        wanted = list(self._words)
        said = [_terms(word) for word in _WORD.findall(text)]
        for at, term in enumerate(wanted):
            if at and term in held and wanted[at - 1] not in held:
                if any(term in word and earlier for earlier, word in zip(said, said[1:], strict=False)):
                    return True
        return len(wanted) > 1 and fold(self._words[wanted[0]]).startswith("favo") and wanted[-1] not in held

    def _is_judged(self, text: str) -> bool:
        return judge.reads(text) and judge.available()

    def _follows(self, text: str) -> bool:
        premise, hypothesis = (_in_first_person(said) for said in (text, self._wanted.phrase))
        return judge.scores([(premise, f"{hypothesis}.")])[0].entailment >= _ENTAILED


def _terms(text: str, *, parts: bool = True) -> set[str]:
    """Return a text's terms, the same for "Wi-Fi" and "wifi", and for "colour" and "color"."""
    text = re.sub(r"(?<=\w{3})our(?=s?\b)", "or", text)
    joined = gist(text.replace("-", ""))
    return joined | gist(text) if parts and "-" in text else joined


def _has_a_near_name(text: str, words: Sequence[str]) -> bool:
    """Tell whether the likeness comes from a name that is spelt almost the same."""
    names = [fold(word) for word in _WORD.findall(text) if word.istitle()]
    return any(SequenceMatcher(None, fold(word), name).ratio() > 0.65 for word in words for name in names)


def _in_first_person(text: str) -> str:
    for pattern, words in (
        (r"(?:the )?user['\u2019]s|your", "my"),
        (r"you(?: are|['\u2019]re)|(?:the )?user is", "I am"),
        ("you|(?:the )?user", "I"),
    ):
        text = re.sub(rf"\b(?:{pattern})\b", words, text, flags=re.IGNORECASE)
    return text

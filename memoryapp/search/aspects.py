"""Tells which clauses are on a subject that is given in a few words, such as "my health" or "that I smoke"."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from memoryapp.llm import judge
from memoryapp.search import embedder, topics
from memoryapp.text.cast import Mentions
from memoryapp.text.passages import Clause, Passage, Span
from memoryapp.text.sentences import gist
from memoryapp.text.terms import fold
from memoryapp.text.wanted import Wanted

# Cosines with the description, above which: a longer text is worth taking apart; a clause has the very word in its
# sense; it has another form of the word in that sense; and it says much the same, though words are missing.
_WORTH_READING, _SAME_WORD, _SAME_SENSE, _CLOSE = 0.25, 0.2, 0.37, 0.54
# Cosines of two words: they belong together; they may stand for each other; they surely do.
_AKIN, _SYNONYM, _SURE_SYNONYM = 0.45, 0.64, 0.78
_ENTAILED = 0.7
# Verbs that add nothing to a subject.
_LIGHT = gist("went gone take took plan thinking used old former")
# "My shoe size" is not all that is said of shoes.
_ATTRIBUTES = gist("size number password code pin colour color name price cost date address score brand id")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BEFORE_A_VERB = re.compile(
    r"(?:^|\b(?:i|we|you|he|she|user|am|m|is|s|are|re|was|were|been|being|be|have|ve|has|had|do|does|t|not|to|and|my"
    r"|your|got|get|still|also|only|never|always|often|sometimes|\w+ly|quit|up|of|about|(?:start|stopp?|keep)(?:s|ed)?"
    r") )$",
    re.IGNORECASE,
)

# The clauses that are on a subject, each with the offset at which its words for the subject end, if it has any.
Found = dict[Clause, int | None]


class Vectors:
    """The vectors of one search. A text is embedded once, and only if it has no stored vector."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._known: dict[str, bytes | None] = {passage.text: passage.vector for passage in passages if passage.vector}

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
        self._words = {term: word for term, word in self._words.items() if term not in _LIGHT} or self._words
        anchored = wanted.name or wanted.relation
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

    def among(self, clauses: Sequence[Clause], whom: Mentions | None = None) -> Found:
        """Return the clauses that are on it. Those who are mentioned are read as "I", so as not to sway the vector."""
        texts = [clause.text for clause in clauses]
        neutral = [_as_own(clause.text, whom[clause]) for clause in clauses] if whom else texts
        if self.topic:
            on_it = zip(clauses, topics.on_topic(self.topic, texts, self._vectors.of(neutral)), strict=True)
            return {clause: topics.cue_end(self.topic, clause.text) for clause, fits in on_it if fits}
        near = self._vectors.likeness(self._phrase, texts if self._wanted.statement else neutral)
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
        lenient = not (self._wanted.statement or self._wanted.relation)
        for clause, found in zip(clauses, theirs, strict=True):
            held = self._held(clause.text)
            if len(held) * 2 > len(self._words):
                yield clause, True
            elif self._wanted.statement and self._is_judged(clause.text):
                if self._follows(clause.text) or (self.topic in found and self._closeness(clause.text) >= _CLOSE):
                    yield clause, True
            elif own & found or (lenient and not found) or self._nearness(clause.text, held) >= _AKIN:
                yield clause, False

    def _held(self, text: str) -> dict[str, int]:
        """Return the description's terms that a text has, each with the offset at which it ends."""
        ends: dict[str, int] = {}
        for word in _WORD.finditer(text) if not self._words.keys().isdisjoint(_terms(text)) else ():
            ends = dict.fromkeys(_terms(word[0]) & self._words.keys(), word.end()) | ends
        for term, written in self._words.items() if ends else ():
            for topic in topics.named(written) if term not in ends else ():
                if not topics.is_broad(topic) and (end := topics.cue_end(topic, text)) is not None:
                    ends[term] = end
        return ends

    def _fits(self, text: str, cosine: float, held: dict[str, int]) -> bool:
        missing = {term: word for term, word in self._words.items() if term not in held}
        if not missing:
            return len(held) > 1 or any(self._in_its_sense(text, cosine, end) for end in held.values())
        if not cosine >= _SAME_SENSE or self._has_a_rival(text, held) or _has_a_near_name(text, missing.values()):
            return False
        if self._wanted.statement and self._is_judged(text):
            return self._follows(text) or self._nearness(text, held) >= _SURE_SYNONYM
        if self._nearness(text, held) >= _SYNONYM:
            return True
        return not self._wanted.statement and _ATTRIBUTES.isdisjoint(missing) and cosine >= _CLOSE

    def _closeness(self, text: str) -> float:
        return self._vectors.likeness(self._phrase, [text])[0]

    def _nearness(self, text: str, held: dict[str, int]) -> float:
        """Tell how well the text's words stand in for the description's missing ones: the worst of the best cosines."""
        others = [word for word in _WORD.findall(text) if gist(word) - self._words.keys()]
        missing = [word for term, word in self._words.items() if term not in held]
        return min((max(self._vectors.likeness(word, others), default=0.0) for word in missing), default=1.0)

    def _in_its_sense(self, text: str, cosine: float, end: int) -> bool:
        """Tell "I smoke" from "smoked salmon", and "my novel" from "a novel approach"."""
        start = len(re.sub(r"[\w-]+$", "", text[:end]))
        before, word = text[:start], fold(text[start:end])
        if not self._wanted.statement:
            owned = re.search(r"\b(?:my|your|our) (?:\w+ )?$", before, re.IGNORECASE)
            very_word = word.removesuffix("s") in {fold(own).removesuffix("s") for own in self._words.values()}
            return bool(owned) or not cosine < (_SAME_WORD if very_word else _SAME_SENSE)
        if self._wanted.theirs or _BEFORE_A_VERB.search(before):
            if self._is_judged(text) and cosine < _CLOSE:
                return self._follows(text)
            return not cosine < _SAME_WORD
        describes_a_noun = bool(gist("".join(_WORD.findall(text[end:])[:1]))) and text[end] == " "
        return cosine >= _CLOSE or (not describes_a_noun and self._is_judged(text) and self._follows(text))

    def _has_a_rival(self, text: str, held: dict[str, int]) -> bool:
        """Tell whether another word stands in a missing one's place, as "piano" does for "guitar lessons"."""
        wanted = list(self._words)
        bare = {head for modifier, head in pairwise(wanted) if head in held and modifier not in held}
        if any(earlier and word & bare for earlier, word in pairwise(map(_terms, _WORD.findall(text)))):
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


def _has_a_near_name(text: str, words: Iterable[str]) -> bool:
    """Tell whether the likeness comes from a name that is spelt almost the same."""
    names = [fold(word) for word in _WORD.findall(text) if word.istitle()]
    return any(SequenceMatcher(None, fold(word), name).ratio() > 0.65 for word in words for name in names)


def _as_own(text: str, spans: Sequence[Span]) -> str:
    """Put the first mention in the first person: "Tom's flat" becomes "my flat"."""
    start, end = min(spans)[0], max(end for first, end in spans if first <= min(spans)[1] + 2)
    rest = re.sub(r"^['\u2019]s", "", text[end:])
    owns = rest != text[end:] or fold(text[start:end]) in ("his", "her")
    return f"{text[:start]}{'my' if owns else 'I'} {re.sub('^has ', 'have ', rest.lstrip())}"


def _in_first_person(text: str) -> str:
    for pattern, words in (
        (r"(?:the )?user['\u2019]s|your", "my"),
        (r"you(?: are|['\u2019]re)|(?:the )?user is", "I am"),
        ("you|(?:the )?user", "I"),
    ):
        text = re.sub(rf"\b(?:{pattern})\b", words, text, flags=re.IGNORECASE)
    return text

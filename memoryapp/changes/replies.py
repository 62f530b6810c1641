"""Which parts of a reply draw on the facts that it was given."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memoryapp.changes.claims import Claim
from memoryapp.changes.pairs import Passage, cosine
from memoryapp.text import vocabulary
from memoryapp.text.sentences import sentences
from memoryapp.text.statements import Statement
from memoryapp.text.terms import any_of, terms

# For each subject: words of a fact on it, and words of a request whose answer would depend on such a fact.
_SUBJECTS = (
    (
        "live reside based address move hometown",
        "live near nearby nearest local locally weather forecast commute address area town city"
        " neighbourhood neighborhood timezone directions postcode",
    ),
    (
        "vegetarian vegan pescatarian allergic allergy intolerant coeliac celiac gluten halal kosher diet eat food"
        " meat dairy diabetes keto alcohol drink spicy",
        "eat food dinner lunch breakfast meal snack recipe cook restaurant menu dish dessert bake drink ingredient",
    ),
    (
        "diagnosed diabetes asthma pregnant surgery medication dose mg anxiety depression adhd cancer injury pain"
        " condition therapy blood migraine disease allergic",
        "health doctor symptom medication medicine dose pain painkiller exercise workout treatment safe",
    ),
    ("work job employer career manager profession", "job career cv resume employer boss promotion colleague linkedin"),
    ("earn salary debt owe rent saving budget mortgage loan", "afford budget money save spend tax loan mortgage earn"),
    ("birthday born aged", "birthday age old born zodiac horoscope retire"),
    ("wife husband partner girlfriend boyfriend married", "anniversary gift present romantic valentine"),
    ("daughter son child kid baby", "family school gift present kid child"),
    ("dog cat puppy kitten pet", "pet vet"),
    ("drive car", "car drive tyre tire fuel"),
)
_ASKED_WITH = [(frozenset(terms(told)), frozenset(terms(asked))) for told, asked in _SUBJECTS]
_ABOUT_THE_PERSON = any_of(
    r"about (?:me|myself)|who (?:am i|i am)|(?:do|did) you (?:remember|know about|recall)|remind me wh\w+"
    r"|(?:did|have) i (?:say|said|tell|told|mention\w*)|my (?:bio|profile|details)"
)
# What is the same whoever asks for it.
_IMPERSONAL = any_of("joke|riddle|poem|limerick|haiku|translate|explain|code|function|script|summari[sz]e")
_CONFIRMS = re.compile(r"\W*(?:yes|yeah|yep|no|correct|right|exactly|indeed|that's (?:right|correct))\b", re.IGNORECASE)
_REFERS_BACK = re.compile(r"(?:it|its|that|this|there|they|he|she|so|therefore|which)\b", re.IGNORECASE)
# From this likeness to the fact, a reply or its question is on the fact's subject.
_RELATED = 0.3
# A reply is compared by vector with no more claims than this. Beyond it, their words decide.
_COMPARED = 64


class Given:
    """Claims by the terms that betray them, so that reading a reply costs the same however many there are."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._compared = [claim for claim in claims if claim.vector] if len(claims) <= _COMPARED else []
        self._first = claims[0]
        self._telling: dict[str, Claim] = {}
        self._touching: dict[str, Claim] = {}
        for claim in reversed(claims):
            forms = claim.wording.forms
            telling = forms.keys() - vocabulary.LIGHT - vocabulary.CHATTER or forms.keys()
            self._telling |= {form: claim for term in telling for form, credit in forms[term].items() if credit == 1}
            subjects = [asked for told, asked in _ASKED_WITH if not told.isdisjoint(forms)]
            self._touching |= {term: claim for asked in subjects for term in asked}
        self._touching |= self._telling
        self._mentioned = {term: claim for claim in claims for term in claim.weights.keys() - vocabulary.CHATTER}

    def is_answered_by(self, reply: Passage, question: str) -> Claim | None:
        """Return a claim on whose subject the reply answers, so that all of it is in doubt."""
        asked = Statement(question)
        # "That sounds lovely." gives nothing away, unless it says yes or no to a question.
        if Statement(reply.text).trivial and not _CONFIRMS.match(reply.text):
            return None
        if claim := next((self._touching[term] for term in asked.terms if term in self._touching), None):
            return None if self._takes_up_something_else(reply, question) else claim
        if asked.asks and asked.personal and (shared := asked.terms.keys() & self._mentioned.keys()):
            return self._mentioned[min(shared)]
        unexplained = asked.trivial and (asked.asks or not asked.words) and _CONFIRMS.match(reply.text)
        return self._first if unexplained or _ABOUT_THE_PERSON.search(asked.text) else None

    def _takes_up_something_else(self, reply: Passage, question: str) -> bool:
        """Tell whether the subject came up only in passing, beside what the reply is about."""
        parts = [Statement(sentence) for sentence in sentences(question)]
        others = [part for part in parts if self._touching.keys().isdisjoint(part.terms)]
        wants = [part for part in parts if part.asks or part.requests]
        if wants:
            return all(part in others and part.requests and _IMPERSONAL.search(part.text) for part in wants)
        said = {term for sentence in reply.sentences for term in sentence.statement.terms}
        return any(said.intersection(part.terms) - vocabulary.LIGHT - vocabulary.CHATTER for part in others)

    def is_like(self, vector: bytes | None) -> Claim | None:
        return next((claim for claim in self._compared if (cosine(claim.vector, vector) or 0) >= _RELATED), None)

    def repeated_in(self, reply: Passage) -> dict[Claim, list[tuple[int, int]]]:
        """Return the sentences that have a telling term of a claim, and those that go on from one of them."""
        found = defaultdict(list)
        before = None
        for sentence in reply.sentences:
            claim = next((self._telling[term] for term in sentence.statement.terms if term in self._telling), None)
            before = claim or (before if sentence.span and _REFERS_BACK.match(sentence.text) else None)
            if before:
                found[before].append(sentence.span or (0, len(reply.text)))
        return found

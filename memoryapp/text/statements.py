"""Reads a sentence as a statement: its terms, its names and numbers, whom it is about, and whether it asserts."""

import re
from collections.abc import Collection
from functools import cached_property

from memoryapp.text import vocabulary
from memoryapp.text.language import is_english
from memoryapp.text.normalise import one_line
from memoryapp.text.terms import STOP_WORDS, any_of, is_unspaced, query_terms, terms, terms_of, words

_ADVERB = r"(?:also|still|now|never|always|often|usually|\w+ly) "
_THE_USER = re.compile(rf"\b(?:the )?user(?:('s)|(?: ((?:{_ADVERB})?)(\w+(?:'t)?))?)\b", re.IGNORECASE)
_THEIR = re.compile(r"\b(?:their|his|her)\b(?= \w)")
_VERBS = {"is": "am", "has": "have", "does": "do", "was": "was", "isn't": "am not", "doesn't": "don't", "goes": "go"}
_YOU_AND_I = {
    "you are": "I am",
    "you're": "I'm",
    "you were": "I was",
    "are you": "am I",
    "you": "I",
    "your": "my",
    "yours": "mine",
    "yourself": "myself",
    "i": "it",
    "i'm": "it's",
    "i am": "it is",
    "me": "it",
    "my": "its",
}
_PRONOUN = re.compile(rf"\b(?:{'|'.join(sorted(_YOU_AND_I, key=len, reverse=True))})\b", re.IGNORECASE)
_OBJECT = re.compile(r"\b(to|for|with|of|at|about|from|near|like|suits?|helps?|gives?|call) I\b")

_LONG_NUMBER = re.compile(r"(?<![\d-])(?!\d{4}-\d\d-\d\d)\d{2,5}(?:[ -]\d{2,6}){1,4}\b")
_THOUSANDS = re.compile(r"(?<=\d)k\b", re.IGNORECASE)
_NUMBER_TRIM = re.compile(r"(?<=\d)(?:st|nd|rd|th|s|[:.]00)\b|(?<=\d),(?=\d{3})", re.IGNORECASE)
_UNIT = re.compile(r"(?<=\d)(?=(?:[ap]m|[mk]?g|[ck]m|lbs?)\b)", re.IGNORECASE)
_CAPITALISED = re.compile(r"(?<=[\w,;:] )[^\W\d_a-z][\w-]+")
_NAME_FIRST = re.compile(r"([A-Z][a-z]+)(?: [A-Z][a-z]+)?(?:'s| (?:is|was|has|had|from|and|[a-z]+(?:s|ed))\b)")

# A letter that tells one of a kind from another: "vitamin A", "plan b".
_LETTER = re.compile(r"(?<=\w )(?:[A-HJ-Z](?![\w'./&-]\w)(?!\w)|[a-hj-w](?=[.!?]?$))")
_DETERMINERS = frozenset(words("my our the a an that this most some many"))
_NO_DOER = frozenset(words("i im me we us job role age height weight thing truth problem reason point news"))
# Chat leaves out its "I": "back home now", "been ill".
_ELIDED = re.compile(
    r"(?:back|been|just|still|got|off|here|went|took|did|forgot|can'?t|\w{3,}ed|\w{3,}ing) (?!is |are )", re.I
)
# A subject that ends as trades do: "my barber", "the postman".
_TRADE = re.compile(
    r"(?:my|our|the) (?!computer|number|order|dinner|answer|career|employer|water|letter|summer|winter|weather|folder"
    r"|browser|server|printer|paper|major|colou?r|[fd]l?oor|motor|scooter|shoulder|liver|finger|cancer|disorder|gender"
    r"|list|wrist|other|former|provider|carrier)(\w{2,}(?:er|or|ist|ian|man))\b(?= \w+(?:s|ed|nt|ot)\b)",
    re.IGNORECASE,
)
_IS = re.compile(r"i(?:'?m| am| was)\b", re.IGNORECASE)
# What comes before a role that the subject has: "as a student", "is a pupil".
_ROLE = re.compile(r"\b(?:as|being|i|im|am|is|was) an?(?: \w+)?$|\bas$")
_NOT = frozenset(words("not never no don't doesn't isn't aren't haven't hasn't wasn't didn't"))
_BETWEEN = frozenset(words("a an the really even actually have had been"))

_SELF = frozenset(words("i im ive id me we us myself mine my our ours"))
_OTHERS = frozenset(words("he she his her hes shes they their"))
_SELF_UNSPACED = re.compile("[我你您私僕]|用户|저는|나는")
_OTHERS_UNSPACED = re.compile("[他她妈爸哥姐弟妹母父兄姉彼]|朋友|同事|邻居|儿子|女儿|老婆|老公|妻|丈夫|老板|友達|친구")
_NEGATED = any_of(
    r"not|no(?![,.!])|never|cannot|\w+n't|dont|doesnt|cant|isnt|wont|didnt|nicht|keine?n?|pas|não|nunca|niet|non|не",
    "[不没]|ない|ません",
)
_ENDED = any_of(
    r"used to|no longer|any ?more|former(?:ly)?|previous(?:ly)?|(?:my|our) old|stopped|quit|gave up|given up"
    r"|(?:i|we|have|has|'ve) left|moved (?:away|out)|back when|until|antes|ya no|früher|nicht mehr|раньше",
    "以前|曾经|不再",
)
_CHANGED = any_of(r"from|instead|now|switched|changed|moved|left|was|were|before|then|ahora|jetzt", "搬|现在|改")
_UNREAL = any_of(
    r"if|might|maybe|perhaps|wish|would|\w+'d (?:love|like)|thinking (?:of|about)|considering|some ?day|one day|imagine"
    r"|suppose|pretend|dream(?:t|ed)?|hop(?:e|ing) to|wants? to|almost|nearly|whether"
)
_PASSING = any_of(
    r"visit\w*|trip|holiday|vacation|weekend in|layover|conference|flight to|(?:going|went|been) to|article|essay"
    r"|documentary|podcast|film|movie|novel|story|read(?:ing)? (?:about|that)"
)
_ASKS = re.compile(
    r"[?\uff1f]\W{0,4}$|^¿|^(?:(?:what|where|how|why|who|which|when)(?:'s| (?:is|are|do|does|did|can|should|much|many))"
    r"|(?:is|are|does|do|can|could|should|would) (?:i|you|it|there|the|a))\b",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:please |now |ok,? )?(?:tell|give|show|write|find|make|help|explain|list|suggest|recommend|translate|draft"
    r"|summari[sz]e|describe|plan|create|continue|let's)\b",
    re.IGNORECASE,
)


def in_own_words(text: str, *, to_the_person: bool = False, handle: str = "") -> str:
    """Put a sentence as the person would say it: "User lives" and an assistant's "you live" become "I live"."""
    text = one_line(text).replace("\u2019", "'")
    if to_the_person:
        text = _OBJECT.sub(r"\1 me", _PRONOUN.sub(lambda found: _YOU_AND_I.get(found[0].lower(), found[0]), text))
    if handle and text.startswith((f"{handle.title()} ", f"{handle.title()}'s ")):
        text = f"User{text[len(handle) :]}"
    text, count = _THE_USER.subn(_as_i, text)
    return _THEIR.sub("my", text) if count and vocabulary.PEOPLE.isdisjoint(terms(text)) else text


def _as_i(found: re.Match[str]) -> str:
    possessive, adverb, verb = found.groups()
    if possessive:
        return "my"
    if not verb:
        return "me"
    if verb not in _VERBS:
        verb = re.sub(r"(?<=\w\w)ies$", "y", re.sub(r"(?:(?<=ch|sh|ss)es|(?<![su])(?<!\w\wie)s)$", "", verb))
    return f"I {adverb}{_VERBS.get(verb, verb)}"


def _with_plain_numbers(text: str) -> str:
    """Write each number in one way, so that "48k" is "48,000" and a phone number is one word."""
    if not any(map(str.isdigit, text)):
        return text
    text = _LONG_NUMBER.sub(lambda found: digits if len(digits := re.sub(r"\D", "", found[0])) > 6 else found[0], text)
    return _UNIT.sub(" ", _NUMBER_TRIM.sub("", _THOUSANDS.sub("000", text)))


class Statement:
    """A sentence or clause in the person's own words. Each reading is made when it is first needed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = words(_with_plain_numbers(text))
        foreign = len(vocabulary.SMALL_ELSEWHERE.intersection(self.words)) > 1 and STOP_WORDS.isdisjoint(self.words)
        self.english = not foreign and is_english(text)
        # Each term, in order, with the place of its first word.
        self.terms: dict[str, int] = {}
        for place, word in enumerate(self.words):
            if word not in vocabulary.EMPTY_WORDS and (self.english or word not in vocabulary.SMALL_ELSEWHERE):
                for term in query_terms(word.replace("用户", "")) if is_unspaced(word) else terms_of([word]):
                    self.terms.setdefault(term, place)
            if word in self.letters:
                self.terms.setdefault(word, place)

    @cached_property
    def letters(self) -> set[str]:
        return set(map(str.lower, _LETTER.findall(self.text))) if self.english and not self.text.isupper() else set()

    @cached_property
    def names(self) -> set[str]:
        return {term for name in _CAPITALISED.findall(self.text) for term in terms(name)} & self.terms.keys()

    @cached_property
    def numbers(self) -> set[str]:
        spelt = {term for term in self.terms if any(map(str.isdigit, vocabulary.SAME.get(term, ())))}
        return spelt | self.letters & self.terms.keys() | {term for term in self.terms if any(map(str.isdigit, term))}

    @cached_property
    def people(self) -> set[str]:
        # A doctorate has the stem of a doctor.
        people = self.terms.keys() & (vocabulary.PEOPLE if self.english else vocabulary.PEOPLE_ELSEWHERE)
        people = {term for term in people if len(self.words[self.terms[term]]) <= len(term) + 2}
        trade = _TRADE.match(self.text)
        return people | set(terms(trade[1])) & self.terms.keys() if trade else people

    @cached_property
    def personal(self) -> bool:
        """Tell whether the person is mentioned."""
        implied = _SELF_UNSPACED.search(self.text) or _ELIDED.match(self.text)
        return bool(implied) or not self._selves.isdisjoint(self.words)

    @cached_property
    def negated(self) -> bool:
        return bool(_NEGATED.search(self.text))

    @cached_property
    def ended(self) -> bool:
        return bool(_ENDED.search(self.text))

    @cached_property
    def tells_of_change(self) -> bool:
        return self.ended or self.negated or bool(_CHANGED.search(self.text))

    @cached_property
    def unreal(self) -> bool:
        return bool(_UNREAL.search(self.text))

    @cached_property
    def passing(self) -> bool:
        """Tell whether it speaks of a visit, or of something read or watched."""
        return bool(_PASSING.search(self.text))

    @cached_property
    def asks(self) -> bool:
        return bool(_ASKS.search(self.text))

    @property
    def requests(self) -> bool:
        return bool(_REQUEST.match(self.text))

    @property
    def trivial(self) -> bool:
        return vocabulary.CHATTER.issuperset(self.terms)

    @property
    def _selves(self) -> frozenset[str]:
        return _SELF if self.english else vocabulary.SELF_ELSEWHERE

    def negates(self, place: int) -> bool:
        """Tell whether a negation comes shortly before the word at this place."""
        return self.negated and bool(_NEGATED.search(" ".join(self.words[max(0, place - 4) : place + 1])))

    def owns(self, place: int) -> bool:
        """Tell whether the word at this place is called the person's, as in "my old piano"."""
        return not {"my", "our"}.isdisjoint(self.words[max(0, place - 3) : place])

    def follows_self(self, place: int) -> bool:
        return not self._selves.isdisjoint(self.words[max(0, place - 3) : place])

    def opens_with(self, place: int) -> bool:
        """Tell whether the word at this place is the subject, as "nurse" is in "The nurse came"."""
        return place == 1 and self.words[0] in ("the", "a", "an")

    def denies(self, place: int) -> bool:
        """Tell whether the word at this place is itself negated, as in "not a nurse"."""
        before = [word for word in self.words[max(0, place - 3) : place] if word not in _BETWEEN]
        return bool(before) and before[-1] in _NOT

    def is_of_another(self, place: int, other: "Statement", shared: Collection[str]) -> bool:
        """Tell whether the nearest subject before this place is someone of whom the other statement does not speak."""
        if set(_OTHERS_UNSPACED.findall(self.text)) - set(_OTHERS_UNSPACED.findall(other.text)):
            return True
        if self.english and self._has_another_doer(other, shared):
            return True
        strangers = self.people.difference(shared)
        for at in range(place - 1, -1, -1):
            word = self.words[at]
            if word in self._selves:
                return False
            if strangers.intersection(terms_of([word])) and not _ROLE.search(" ".join(self.words[max(0, at - 3) : at])):
                return True
            if word in _OTHERS and self.english and _OTHERS.isdisjoint(other.words):
                # "She" may be the other statement's sister, but "her sister" is not.
                return not other.people or not other.people.isdisjoint(terms_of(self.words[at + 1 : at + 2]))
        first = _NAME_FIRST.match(self.text) if place and self.english else None
        named = set(terms(first[1])) & self.terms.keys() if first else set()
        return bool(named.difference(shared, vocabulary.LIGHT, vocabulary.CHATTER)) and not self.personal

    def _has_another_doer(self, other: "Statement", shared: Collection[str]) -> bool:
        """Tell whether "I sail" or "I am a sailor" has become "my vet sails" or "the vet is a sailor"."""
        if self.words[0] not in _DETERMINERS or other.words[0] not in ("i", "im") or len(other.words) < 2:
            return False
        verb = other.words[1]
        forms = (
            {"is", "was", "are"} if _IS.match(other.text) else {verb, f"{verb}s", f"{verb}es", f"{verb}d", f"{verb}ed"}
        )
        forms |= {"has", "had"} if verb == "have" else set()
        place = next((at for at, word in enumerate(self.words[:7]) if at > 1 and word in forms), None)
        doer = self.words[1:place] if place else []
        return bool(doer) and _NO_DOER.isdisjoint(doer) and set(terms_of(doer)).isdisjoint(shared)

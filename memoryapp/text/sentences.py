"""Cuts text into sentences and clauses, and reduces them to the terms by which two wordings are compared."""

import re

from memoryapp.text.terms import is_unspaced, query_terms, terms

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!\bMrs\.)(?<!\b[a-z]\.[a-z]\.)\s|(?<=[。\uff01\uff1f\n])"
)
_SUBJECT = r"(?:i|we|he|she|they|you|it|my|our|the|there|please)\b"
_ASKS = r"(?:what|where|how|why|any|can|could|would|should|do|does|is|are)\b"
_CLAUSE_END = re.compile(
    rf"[;\uff1b\uff0c\u2014]|\s(?=(?:but|though|although|whereas|because)\s)|\s(?=(?:and|so)\s{_SUBJECT})"
    rf"|,\s(?=and\s|so\s|{_SUBJECT}|{_ASKS})",
    re.IGNORECASE,
)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# Words that an honest retelling swaps for one another. The first of each group stands for the rest.
_ALIKE = (
    "live move based reside relocate home",
    "like love prefer preference enjoy favourite favorite fan fond want wish rather",
    "work job employed employer joined",
    "name called named",
    "buy bought purchase owns got",
    "dislike hate",
    "child children kid",
    "mother mum mom",
    "father dad",
    "colleague coworker",
    "manager boss",
    "approve approval agree",
    "short brief concise",
    "allergy allergic",
)
_STANDS_FOR = {term: terms(group)[0] for group in _ALIKE for term in terms(group)}
_STANDS_FOR |= {terms(word)[0]: str(at) for at, word in enumerate(_NUMBERS.split())}
_STANDS_FOR |= {terms(word)[0]: str(20 + 10 * at) for at, word in enumerate(_TENS.split())}
_EMPTY = frozenset(terms("user person says said really actually currently still always get go yes ok okay"))
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|am|pm)\b|(?<=\d),(?=\d{3})|用户")


def sentences(text: str) -> list[str]:
    """Each on one line, with plain apostrophes."""
    parts = _SENTENCE_END.split(text.replace("\u2019", "'"))
    return [flat for part in parts if (flat := " ".join(part.split()))]


def clauses(sentence: str) -> list[str]:
    """The parts of a sentence that could each stand as a statement."""
    return [bare for part in _CLAUSE_END.split(sentence) if (bare := part.strip(" ,"))]


def gist(text: str) -> set[str]:
    """The terms that carry meaning. In scripts without spaces these are single characters."""
    found = (term for term in query_terms(_ORDINAL.sub("", text)) if len(term) == 1 or not is_unspaced(term))
    return {_STANDS_FOR.get(term, term) for term in found} - _EMPTY

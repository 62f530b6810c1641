"""Cuts text into sentences and clauses, and reduces them to the terms by which two wordings are compared."""

import re
from collections.abc import Iterator

from memoryapp.text.normalise import one_line
from memoryapp.text.terms import is_unspaced, query_terms, terms

# A full stop ends nothing after an initial, a title, "e.g." or "vs.", or in "No. 5".
_SENTENCE_END = re.compile(
    r"[.!?](?=\s)(?<!\b[A-Z]\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\bProf\.)"
    r"(?!(?<=\bNo\.) \d)|[。\uff01\uff1f]+|\n|\Z"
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
# Words that an honest retelling swaps for one another. Each counts as the first of its group.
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
_COUNTS_AS = {term: terms(group)[0] for group in _ALIKE for term in terms(group)}
_COUNTS_AS |= {terms(word)[0]: str(at) for at, word in enumerate(_NUMBERS.split())}
_COUNTS_AS |= {terms(word)[0]: str(20 + 10 * at) for at, word in enumerate(_TENS.split())}
_EMPTY = frozenset(terms("user person says said really actually currently still always get go yes ok okay"))
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|am|pm)\b|(?<=\d),(?=\d{3})|用户")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield each sentence's start and end in the text, in linear time. Only white space lies outside them."""
    start = 0
    for ending in _SENTENCE_END.finditer(text):
        from_first_word = text[start : ending.end()].lstrip()
        if from_first_word:
            start = ending.end() - len(from_first_word)
            yield start, start + len(from_first_word.rstrip())
        start = ending.end()


def sentences(text: str) -> list[str]:
    """Return the text's sentences, each on one line and with plain apostrophes."""
    return [one_line(text[start:end]).replace("\u2019", "'") for start, end in sentence_spans(text)]


def clauses(sentence: str) -> list[str]:
    """Split a sentence into the parts that could each be a statement."""
    return [bare for part in _CLAUSE_END.split(sentence) if (bare := part.strip(" ,"))]


def gist(text: str) -> set[str]:
    """Return the terms that carry the text's meaning. In scripts without spaces these are single characters."""
    found = (term for term in query_terms(_ORDINAL.sub("", text)) if len(term) == 1 or not is_unspaced(term))
    return {_COUNTS_AS.get(term, term) for term in found} - _EMPTY

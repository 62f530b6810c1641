"""Cuts text into sentences and clauses, and reduces them to the terms by which two wordings are compared."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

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
_OPENS = r"(?:i|im|ive|we|he|she|they|you|it|my|our|your|his|her|their|user|the user|there|please)\b"
# Verbs that go on from the subject before them, as in "I live in York and keep bees".
_GOES_ON = (
    r"(?:(?:also|still|now|never|usually) )?(?:am|is|are|was|has|have|had|(?:do|does|ca)n['\u2019]?t|cannot"
    r"|(?:live|work|like|love|hate|prefer|enjoy|own|keep|take|drive|play|speak|eat|drink|use|run|earn|need|want)s?"
    r"(?= (?!(?:is|are|was|were|of|and)\b))|teach(?:es)?|stud(?:y|ies)|go(?:es)?)\b"
)
# What only says who was just named, as in "I took Rex, my labrador, to the vet". It has no verb.
_APPOSITION = (
    r"(?:my|our|your|his|her|their) [\w'\u2019-]+"
    rf"(?: (?!{_GOES_ON}|(?:can|will|did|\w+ed|\w+n['\u2019]t)\b|\w+s \w)[\w'\u2019-]+){{0,3}}"
    r"(?:,|\s?\u2014|\s[-\u2013]\s|[.!?]*$)"
)
_JOINT = re.compile(
    rf"(?<!\s)(?:\s?[;\uff1b\uff0c]\s?|,?\s(?:and|but|so|plus|though|although|whereas)\s(?={_OPENS}|{_ASKS})"
    rf"|(?:,\s|\s?\u2014\s?|\s[-\u2013]\s)(?={_OPENS}|{_ASKS})(?!{_APPOSITION})"
    rf"|(?P<shared>,?\s(?:and|but)\s(?={_GOES_ON})))",
    re.IGNORECASE,
)
_SHARED_SUBJECT = re.compile(r"(?:i|we|he|she|they|you|(?:the )?user) ", re.IGNORECASE)
# A part that opens so says nothing without the rest of its sentence.
_DEPENDS = re.compile(r"(?:if|unless|when|whenever|since|as|because|given|while|after|before|being|with|for)\b", re.I)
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


def clause_spans(sentence: str) -> list[tuple[int, int]]:
    """Return the start and end of each clause that can be cut out cleanly. Joining words lie outside them."""
    spans, start = [], 0
    for joint in _JOINT.finditer(sentence):
        part = sentence[start : joint.start()]
        stands_alone = not _DEPENDS.match(part) and (" " in part or is_unspaced(part))
        if stands_alone and gist(part) and gist(sentence[joint.end() : joint.end() + 200]):
            spans.append((start, joint.start()))
            start = joint.end()
    return [*spans, (start, len(sentence))]


def cuts(sentence: str, chosen: Collection[int]) -> list[tuple[int, int]]:
    """Return what to take from a sentence so that the chosen clauses go, with their joining words, and the rest reads.

    Clauses are numbered as in `clause_spans`.
    """
    spans = clause_spans(sentence)
    kept = [at for at in range(len(spans)) if at not in chosen]
    if not kept:
        return [(0, len(sentence))]
    found = []
    if kept[0]:
        joint = _JOINT.match(sentence, spans[kept[0] - 1][1])
        subject = _SHARED_SUBJECT.match(sentence)
        if joint and joint["shared"] and not subject:
            return [(0, len(sentence))]
        found.append((subject.end() if joint and joint["shared"] and subject else 0, spans[kept[0]][0]))
    found += [(spans[one][1], spans[other - 1][1]) for one, other in pairwise(kept) if other > one + 1]
    if kept[-1] < len(spans) - 1:
        found.append((spans[kept[-1]][1], len(sentence.rstrip(".!。"))))
    return found


def gist(text: str) -> set[str]:
    """Return the terms that carry the text's meaning. In scripts without spaces these are single characters."""
    found = (term for term in query_terms(_ORDINAL.sub("", text)) if len(term) == 1 or not is_unspaced(term))
    return {_COUNTS_AS.get(term, term) for term in found} - _EMPTY

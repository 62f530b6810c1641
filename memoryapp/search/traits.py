"""What a text offers besides its terms: whether it only asks, what sorts of answer it holds, and whom it names."""

import re
from collections.abc import Iterable, Sequence

from memoryapp.text.sentences import sentence_spans
from memoryapp.text.terms import STOP_WORDS, terms, words

# The sorts of answer that a text may hold and a question may want. They are bits of one number.
TIME, NAME, AMOUNT = 1, 2, 4
SORTS = 8

_TIME_WORDS = """
yesterday today tonight tomorrow ago recently since day days week weeks weekend month months year years
monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thurs fri
january february march april june july august september october november december summer autumn winter
"""
_TIMES = frozenset([*_TIME_WORDS.split(), *map(str, range(1900, 2100))])
_AMOUNT_WORDS = "two three four five six seven eight nine ten eleven twelve twenty hundred thousand twice second third"
_AMOUNTS = frozenset(_AMOUNT_WORDS.split())
_DIGIT = re.compile(r"\d")
_WANTS = {
    TIME: re.compile(r"\bhow long\b|(?:^|[.,?!] )when\b|\b(?:what|which) (?:year|month|day|date|time)\b", re.I),
    NAME: re.compile(r"\b(?:where|who|which|names?|called)\b", re.I),
    AMOUNT: re.compile(r"\bhow (?:many|much|old)\b", re.I),
}

_CAPITALISED = r"[A-ZÀ-ÞΑ-ΩА-Я][^\W\d_]+"
_INSIDE_A_SENTENCE = re.compile(rf" (?<=[a-zß-ÿα-ωа-я,] )[\"'\u201c]?({_CAPITALISED})")
_OPENS_AS_A_NAME = re.compile(rf"({_CAPITALISED})(?:['\u2019]s| is| was| es| ist| est|, my|\s[-\u2014])\s")
_WILL = re.compile(r"Will\b(?! (?:I|you|we|he|she|it|they|the|this|that|there|my|your|our|an?|do|be)\b)")
_ROLE = re.compile(r"\b(?:[Mm]y|[Oo]ur|User's) (\w+),? (?:is |was |[A-Z])|(?:\bis|\bwas|,) (?:my|our) (\w+)(?:[.,!]|$)")
_GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}(?:[,.'\u00a0\u202f]\d{2,3}){0,5}[,.'\u00a0\u202f]\d{3}(?!\d)")
# No stem starts so, which keeps Will apart from "willing".
_NAME_MARK = "^"

_OPENS_A_QUESTION = re.compile(
    r"(?:(?:what|where|when|who|why|how|which)(?:'?s| (?:\w+ )?(?:do|does|did|is|are|am|was|were|can|should)) "
    r"|(?:do|did|am|can|could|should) (?:i|you|we) |(?:please )?(?:tell|remind) me (?:wh|how|again|about))",
    re.I,
)
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")
# A longer question mostly tells something too: "Can you plan my week, given that the launch is on 15 March?"
_LONGEST_BARE_QUESTION = 80


def asking_share(text: str) -> float:
    """Return the share of a text that is short questions, from 0 to 1."""
    if not any(mark in text for mark in _QUESTION_MARKS) and not _OPENS_A_QUESTION.match(text):
        return 0
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    asked = sum(len(sentence) for sentence in sentences if len(sentence) <= _LONGEST_BARE_QUESTION and asks(sentence))
    return asked / sum(map(len, sentences))


def asks(sentence: str) -> bool:
    return sentence.endswith(_QUESTION_MARKS) or _OPENS_A_QUESTION.match(sentence) is not None


def answers_held(text: str, folded_words: Sequence[str]) -> int:
    has_time = not _TIMES.isdisjoint(folded_words)
    has_amount = _DIGIT.search(text) is not None or not _AMOUNTS.isdisjoint(folded_words)
    return TIME * has_time | NAME * (_INSIDE_A_SENTENCE.search(text) is not None) | AMOUNT * has_amount


def answers_wanted(query: str) -> int:
    return sum(sort for sort, pattern in _WANTS.items() if pattern.search(query))


def extra_terms(text: str) -> set[str]:
    """Return what `terms` loses: a number without its separators, and a name that is spelt like a stop word."""
    found = {re.sub(r"\D", "", number) for number in _GROUPED_NUMBER.findall(text)} if _DIGIT.search(text) else set()
    names = [*_INSIDE_A_SENTENCE.findall(text), *_WILL.findall(text)]
    return found | {as_name(name.lower()) for name in names if name.lower() in STOP_WORDS}


def without_separators(query: str) -> str:
    """Join "1,250", so that its 1 finds nothing. A full stop may be a decimal point or part of an address."""
    return _GROUPED_NUMBER.sub(lambda number: number[0].replace(",", ""), query)


def as_name(stop_word: str) -> str:
    return _NAME_MARK + stop_word


def links(text: str, held: Iterable[str]) -> set[str]:
    """Return the terms for the people, places and things that a statement introduces: "Ana", "my sister".

    `held` are the text's terms, with the extra ones.
    """
    opening = _OPENS_AS_A_NAME.match(text)
    names = " ".join([*_INSIDE_A_SENTENCE.findall(text), opening[1] if opening else ""])
    roles = " ".join(map("".join, _ROLE.findall(text)))
    named = terms(" ".join(word for word in words(f"{names} {roles}") if word not in _TIMES and word != "user"))
    return {*named, *(term for term in held if term.startswith(_NAME_MARK))}

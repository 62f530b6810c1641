"""Reads a query: which words to look for, whose words it asks for, and where a long one has its question."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from memoryapp.search import traits
from memoryapp.search.languages import Language
from memoryapp.text.names import ALSO_WORDS
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.terms import STOP_WORDS, any_of, query_terms, terms, words

# A query longer than this may hold a paste, and its question is then among so many sentences at either end.
_LONG_QUERY, _EDGE = 400, 3
_IN_PERSON = any_of("i|my|me|mine|we|our")
_ABOUT_ASKING = any_of("asked|did (?:i|we) ask|questions?")
# "Which books did I like?", "What are my hobbies?", "Where have I been?"
_FOR_A_LIST = re.compile(
    r"^(?:what|which) (?:\w+ )?\w+[^\Wsaiu]s (?:do|does|did)\b|\b(?:are|has|have|both|all|list)\b", re.IGNORECASE
)
_NAME_PART = re.compile(r"\w+(?:['\u2019]s\b)?")
_LONGEST_NAME = 3
# What a stemmer cannot join, so that "What did I buy?" finds "I bought a bicycle".
# Forms that are more often another word are left out: bit, ground, lay, left, rose, Sat.
_IRREGULAR = """
arise/arose/arisen awake/awoke/awoken become/became begin/began/begun bend/bent bite/bitten bleed/bled blow/blew/blown
break/broke/broken breed/bred bring/brought build/built burn/burnt buy/bought catch/caught choose/chose/chosen come/came
creep/crept deal/dealt dig/dug draw/drew/drawn dream/dreamt drink/drank/drunk drive/drove/driven eat/ate/eaten
fall/fell/fallen feed/fed feel/felt fight/fought find/found flee/fled fly/flew/flown forbid/forbade/forbidden
forget/forgot/forgotten forgive/forgave/forgiven freeze/froze/frozen get/got/gotten give/gave/given go/went/gone/goes
grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt lend/lent
lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden ring/rang/rung run/ran say/said see/saw/seen
seek/sought sell/sold send/sent shake/shook/shaken shoot/shot show/shown sing/sang/sung sink/sank/sunk sleep/slept
speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken teach/taught tear/tore/torn
tell/told think/thought throw/threw/thrown understand/understood wake/woke/woken wear/wore/worn win/won
write/wrote/written child/children man/men woman/women foot/feet tooth/teeth mouse/mice wife/wives knife/knives
"""
_FORMS = {term: forms for forms in (tuple(terms(group)) for group in _IRREGULAR.split()) for term in forms}


def word_forms(query: str) -> list[tuple[str, ...]]:
    """Return, for each distinct word to search for, the terms that count as it."""
    return list(dict.fromkeys(_FORMS.get(term, (term,)) for term in query_terms(query)))


def search_words(
    query: str, language: Language, starting: Callable[[tuple[str, ...]], Iterable[str]]
) -> list[tuple[str, ...]]:
    """Return `word_forms` in any language, with numbers and names. `starting` gives the terms with such starts."""
    query = traits.without_separators(query)
    found = word_forms(query)
    if language.sure:
        inflections = language.inflections(query, starting)
        meant = [word for word in dict.fromkeys(words(query)) if not language.is_stop_word(word)]
        found = [tuple(sorted({*forms, *inflections.get(word, ())})) for word in meant for forms in word_forms(word)]
    found += [(term,) for term in sorted(traits.extra_terms(query))]
    # With nothing else to look for, "who is will" is about Will.
    return list(dict.fromkeys(found or [(traits.as_name(word),) for word in words(query) if word in ALSO_WORDS]))


def question_in(query: str) -> str | None:
    """Return what a long query asks, before or after whatever was pasted into it."""
    if len(query) <= _LONG_QUERY:
        return None
    sentences = [query[start:end][-_LONG_QUERY:] for start, end in sentence_spans(query)]
    edges = [*sentences[:_EDGE], *sentences[_EDGE:][-_EDGE:]]
    asked = [part for part in edges if traits.asks(part)] or [part for part in edges if _IN_PERSON.search(part)]
    question = " ".join((asked or edges[-1:])[-2:])
    return question if terms(question) else None


def is_personal_question(query: str) -> bool:
    return traits.asks(query) and _IN_PERSON.search(query) is not None


def asks_for_a_list(query: str) -> bool:
    return _FOR_A_LIST.search(query) is not None


def is_about_asking(query: str) -> bool:
    return _ABOUT_ASKING.search(query) is not None


def possible_names(query: str) -> set[str]:
    """Return each short run of the query's words, folded."""
    return {name for name, _, _ in _phrases(query)}


def without_names(query: str, names: Collection[str]) -> str:
    """Remove speakers' names, which would draw the embedding towards everything that they said."""
    kept, at = [], 0
    for name, start, end in _phrases(query) if names else ():
        if name in names:
            kept.append(query[at:start])
            at = max(at, end)
    rest = " ".join("".join([*kept, query[at:]]).split())
    return rest if terms(rest) else query


def _phrases(query: str) -> Iterator[tuple[str, int, int]]:
    parts = [(" ".join(words(match[0])), *match.span()) for match in _NAME_PART.finditer(query)]
    for first, (_, start, _) in enumerate(parts):
        name = ""
        for word, _, end in parts[first : first + _LONGEST_NAME]:
            name = f"{name} {word}".strip()
            if name not in STOP_WORDS:
                yield name, start, end

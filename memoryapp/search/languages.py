"""Reads a query in a language other than English, going by its script and its stop words.

The index knows no language but English. So the work is all on the query's side: its stop words are dropped, and each
other word is matched with the index's terms that have the same stem.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import Stemmer

from memoryapp.text.language import is_english
from memoryapp.text.terms import STOP_WORDS, fold, words

# Snowball's name for each language whose stop words are known, by its ISO code.
_BY_STOP_WORDS = {
    "es": "spanish",
    "fr": "french",
    "de": "german",
    "pt": "portuguese",
    "it": "italian",
    "nl": "dutch",
    "sv": "swedish",
    "nb": "norwegian",
    "da": "danish",
    "tr": "turkish",
}
_STEMMERS = _BY_STOP_WORDS | {"ru": "russian", "el": "greek", "ar": "arabic", "hi": "hindi", "ta": "tamil"}
# Kana comes before the ideographs, which Japanese has too.
_SCRIPTS = {
    "ru": re.compile("[\u0400-\u04ff]"),
    "el": re.compile("[\u0370-\u03ff]"),
    "ar": re.compile("[\u0600-\u06ff]"),
    "hi": re.compile("[\u0900-\u097f]"),
    "ta": re.compile("[\u0b80-\u0bff]"),
    "ko": re.compile("[\uac00-\ud7a3]"),
    "ja": re.compile("[\u3041-\u30ff]"),
    "zh": re.compile("[\u4e00-\u9fff]"),
}
_WRITTEN_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0b82-\u0bcd])+")
_SHORTEST_STEM = 3
# The index's terms have lost their accents, which can hide an ending from a stemmer. This much is taken for one.
_ENDING = 2


@dataclass(frozen=True)
class Language:
    """`codes` has the likeliest languages, if any but English is. One stop word is not `sure`: "son", "Dan"."""

    codes: tuple[str, ...] = ()
    sure: bool = False

    def is_stop_word(self, word: str) -> bool:
        if not self.sure:
            return False
        lists = [_stop_words()[code] for code in self.codes if code in _stop_words()]
        return any(word in listed for listed in lists) if lists or not word.isascii() else len(word) <= 2

    def inflections(self, query: str, starting: Callable[[tuple[str, ...]], Iterable[str]]) -> dict[str, set[str]]:
        """Return the other forms of each of the query's words, folded. `starting` gives the terms with such starts."""
        stemmers = [Stemmer.Stemmer(_STEMMERS[code], 0) for code in self.codes if code in _STEMMERS]
        written = {word for word in _WRITTEN_WORD.findall(query.lower()) if not self.is_stop_word(fold(word))}
        stems = defaultdict(set)
        for word in written:
            for stemmer in stemmers:
                if len(stem := fold(stemmer.stemWord(word))) >= _SHORTEST_STEM:
                    stems[stem].add(fold(word))
        found = defaultdict(set)
        for term in starting(tuple(stems)) if stems else ():
            shortened = (term[:-cut] for cut in range(1, _ENDING + 1) if len(term) - cut > _SHORTEST_STEM)
            for stem in {term, *shortened, *(stemmer.stemWord(term) for stemmer in stemmers)} & stems.keys():
                for word in stems[stem]:
                    found[word].add(term)
        return found


def language_of(query: str) -> Language:
    folded, seems_english = words(query), is_english(query)
    if not seems_english:
        for code, script in _SCRIPTS.items():
            if script.search(query):
                return Language((code,), sure=True)
    english = sum(word in STOP_WORDS for word in folded)
    if seems_english and english > 1:
        return Language()
    votes = {code: sum(word in _stop_words()[code] for word in folded) for code in _BY_STOP_WORDS}
    most, accented = max(votes.values()), not query.isascii() and not seems_english
    if most <= english:
        return Language(sure=accented and not english)
    sure = accented or (1 < most < len(folded) and (most > 2 or not seems_english))
    return Language(tuple(code for code in votes if votes[code] == most), sure)


@cache
def _stop_words() -> dict[str, frozenset[str]]:
    # These lists hold only words of grammar. The larger collections would drop "wife", "work" and "Moscow".
    from bm25s import stopwords

    names = _BY_STOP_WORDS | {"ru": "russian"}
    return {code: frozenset(map(fold, getattr(stopwords, f"STOPWORDS_{name.upper()}"))) for code, name in names.items()}

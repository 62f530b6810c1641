"""How text becomes the words and terms that keyword search compares."""

import re
import threading
import unicodedata
from collections.abc import Iterable

import Stemmer

from memoryapp.text.normalise import in_form

_STOP_LIST = """
a about above after again against all also am an and any anything are arent as at be because been before being below
between both but by can cannot cant could couldnt did didnt do does doesnt doing dont down during each few for from
further had hadnt has hasnt have havent having he her here hers herself him himself his how i if in into is isnt it its
itself just me might more most much must my myself no nor not now of off on once only or other our ours ourselves out
over own please same shall she should shouldnt so some something such than that the their theirs them themselves then
there these they this those through to too under until up us very was wasnt we were werent what when where which while
who whom whose why will with wont would wouldnt you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_LIST.split())
_STOP_IDEOGRAPHS = frozenset("的了是在我你您他她它们們这這那哪有和与與也都就不吗嗎呢吧啊什么麼怎谁誰个個一很私何")

_IDEOGRAPHS = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Tibetan, Myanmar, Khmer and kana; and Hangul, whose particles are written onto the word.
_SYLLABLES = "\u0e01-\u0eff\u0f40-\u0fbc\u1000-\u1049\u1780-\u17d3\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
_UNSPACED = _IDEOGRAPHS + _SYLLABLES
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
# To `re`, a vowel sign is not part of a word, which would cut Indic words apart.
_MARKS = "".join(chr(code) for code in range(0x0900, 0x0E00) if unicodedata.category(chr(code)).startswith("M"))

_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}](?:[^\W_{_UNSPACED}]|[{_MARKS}])*|[{_EMOJI}]")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_SYLLABLE = re.compile(f"[{_SYLLABLES}]")
_CONTRACTION = re.compile(r"['\u2019](?:(?<=\w.)(?:s|d|m|ll|re|ve)\b|(?<=n.)(?=t\b))")
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, soft hyphens and joiners.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u00ad\u200c\u200d]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)


class _Stemmers(threading.local):
    """A stemmer is not thread-safe. Its cache is off, so that it keeps nobody's words."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)


_stemmers = _Stemmers()


def fold(text: str) -> str:
    """Remove case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", in_form("NFKD", text).casefold())
    return in_form("NFC", bare.translate(_PLAIN_LETTERS))


def words(text: str) -> list[str]:
    """Return every word, folded. A stretch of a script without spaces counts as one."""
    folded = _CONTRACTION.sub("", fold(text))
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _STARTS_UNSPACED.match(word) is not None


def terms(text: str) -> list[str]:
    """Return the stems that index a text, less stop words. In scripts without spaces: each character and each pair."""
    return terms_of(words(text))


def terms_of(folded_words: Iterable[str]) -> list[str]:
    stem = _stemmers.english.stemWord
    found: list[str] = []
    for word in folded_words:
        if is_unspaced(word):
            found += [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
        elif word not in STOP_WORDS:
            found.append(stem(word))
    return found


def query_terms(query: str) -> list[str]:
    """Return the distinct terms to search for. A character with no meaning of its own counts only if it is alone."""
    found = [term for word in words(query) for term in terms_of([word]) if term == word or not _is_filler(term)]
    return list(dict.fromkeys(found))


def _is_filler(term: str) -> bool:
    return _STOP_IDEOGRAPHS.issuperset(term) or _SYLLABLE.fullmatch(term) is not None


def any_of(english: str, chinese: str = "(?!)") -> re.Pattern[str]:
    """Compile a word list. Its English alternatives match entire words in any case, and its Chinese ones anywhere."""
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.IGNORECASE)

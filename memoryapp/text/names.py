"""Proper names: knows each in its other spellings and scripts, and tells it from near ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from anyascii import anyascii

from memoryapp.text.terms import STOP_WORDS, fold, is_unspaced

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])"
WORD = re.compile(rf"(?:[OoDd]['\u2019](?=\w{{3}}))?{_LETTER}+")
TITLES = {
    "dr": "dr",
    "doctor": "dr",
    "prof": "prof",
    "professor": "prof",
    "mr": "mr",
    "mrs": "ms",
    "ms": "ms",
    "miss": "ms",
}
_ALSO_WORDS = """
will may mark bill rose grace hope faith joy pat rob sue jack frank art ray dawn june april august summer holly ivy lily
daisy amber ruby penny chase hunter grant drew miles guy rich nick don carol park green brown white black young king
long wood hill bell cook baker price reading nice bath turkey china apple target slack
"""
ALSO_WORDS = frozenset(_ALSO_WORDS.split())
_OPENING = """
ask call tell email ring text meet met saw see remind invite thank thanks dear hi hello hey yesterday today tomorrow
apparently maybe send give told project poor user monday tuesday wednesday thursday friday saturday sunday
"""
# Words that may have a capital beside a name, and are no part of it.
_BESIDE = STOP_WORDS | frozenset(_OPENING.split()) | frozenset(TITLES)
# A name that starts so is never shortened to one of its words.
_INSEPARABLE = frozenset({"new", "san", "santa", "los", "las", "saint", "st", "north", "south", "east", "west", "cape"})
_NICKNAMES = """
robert/bob william/bill richard/dick james/jim john/jack michael/mike thomas/tom anthony/tony david/dave joseph/joe
elizabeth/liz/beth katherine/catherine/kate/katie margaret/maggie/peggy andrew/andy nicholas/nick
stephen/steve susan/sue mohammed/muhammad/mohamed/mohammad alexander/aleksandr/sasha sarah/sara
"""
_SAME_GIVEN = [set(group.split("/")) for group in _NICKNAMES.split()]
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SOUNDS = (
    ("kh|ch", "h"),
    ("x", "ks"),
    ("ph", "f"),
    ("w", "v"),
    ("[cq]", "k"),
    ("[yj]|ee", "i"),
    ("ou|oo", "u"),
    (r"(.)\1+", r"\1"),
)
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7a3]")
_CYRILLIC, _NO_VOWELS = re.compile(r"[\u0400-\u04ff]"), re.compile(r"[\u0590-\u06ff\u0900-\u0dff]")
# What makes a longer name of it: Atlas-2, Atlas 2, Atlas II, Eva-Lotta.
_GOES_ON = re.compile(
    r"[0-9_]|-(?!(?:based|related|like|style|bound|specific|themed|led|owned|san)\b)\w| (?:v\d|I{2,3}\b)"
    r"| \d(?:\.\d)?(?=[.,!?]?$|[.,] | (?:is|was|has|will|and|in|on|for|\w+(?<!day|eek|ear|our|ime|nth|ute)s)\b)"
)
_AS_A_WORD = re.compile(r" (?:i|you|we|he|she|it|they|the|this|that|my|your|me|a|an|\d+)\b", re.IGNORECASE)
_AFTER_ARTICLE = re.compile(r"\b(?:an?|the|my|some|new|of) $", re.IGNORECASE)


class Likeness(Enum):
    SURE = auto()
    PARTLY = auto()  # Such as a first name alone, which a namesake may share.
    NAMESAKE = auto()


@dataclass(frozen=True)
class Occurrence:
    start: int
    end: int
    likeness: Likeness
    # Which of the name's words it has, unless it is sure.
    shared: int = 0


@dataclass(frozen=True)
class Name:
    words: tuple[str, ...]
    title: str | None = None

    @classmethod
    def of(cls, written: str) -> "Name":
        first, *rest = WORD.findall(written)
        return cls(tuple(rest), TITLES[fold(first)]) if rest and fold(first) in TITLES else cls((first, *rest))

    def may_be_in(self, text: str, folded: str) -> bool:
        """Rule out most texts quickly."""
        if self._foreign or (not text.isascii() and _OTHER_SCRIPT.search(text)):
            return True
        spelt = folded if text.isascii() else f"{folded} {text.lower().translate(_UMLAUTS)}"
        return any(key[-4:] in spelt for keys in self._spellings for key in keys)

    def occurrences(self, text: str) -> Iterator[Occurrence]:
        tokens = list(WORD.finditer(text))
        if is_unspaced(self.words[0]):
            yield from self._unspaced(text, tokens)
            return
        parts = [self._part(token[0]) for token in tokens]
        reached = 0
        for at, token in enumerate(tokens):
            if token.start() < reached:
                continue
            if not token[0].isascii() and any(map(is_unspaced, token[0])):
                yield from self._in_syllables(token)
            elif len(self.words) > 1 and _key(token[0]) == _key("".join(self.words)):
                yield Occurrence(*token.span(), Likeness.SURE)
            elif len(self.words) > 2 and _key(token[0] + _neighbour(text, tokens, at, 1)) in self._run_together:
                reached = tokens[min(at + 1, len(tokens) - 1)].end()
                yield Occurrence(token.start(), reached, Likeness.SURE)
            elif parts[at] is not None and (found := self._at(text, tokens, parts, at)):
                reached = found.end
                yield found

    @cached_property
    def _spellings(self) -> list[set[str]]:
        return [_keys(word) for word in self.words]

    @cached_property
    def _run_together(self) -> set[str]:
        """Return the name with no spaces, in each order, so that Kim Min-jun is also Minjun Kim."""
        return {_key("".join(self.words[at:] + self.words[:at])) for at in range(len(self.words))}

    @cached_property
    def _foreign(self) -> bool:
        return bool(_OTHER_SCRIPT.search("".join(self.words)))

    def _part(self, token: str) -> int | None:
        """Return which of the name's words a word is."""
        keys = _keys(token)
        foreign = self._foreign or (not token.isascii() and _OTHER_SCRIPT.match(token))
        for part, word in enumerate(self.words):
            if keys & self._spellings[part] or (foreign and _sounds_like(word, token)):
                return part
        return None

    def _at(self, text: str, tokens: list[re.Match[str]], parts: list[int | None], at: int) -> Occurrence | None:
        token, last = tokens[at], len(self.words) - 1
        before, after = _neighbour(text, tokens, at, -1), _neighbour(text, tokens, at, 1)
        for other in range(at + 1, min(len(tokens), at + last + 2)) if last else ():
            between = text[token.end() : tokens[other].start()]
            shape = r",? ?" if parts[at] else r"[-._ ]+(?:[A-Z][\w.]*[- ]|(?:de|van|von|al|bin|la) )*"
            if {parts[at], parts[other]} == {0, last} and (re.fullmatch(shape, between) or None not in parts[at:other]):
                longer = not parts[at] and _GOES_ON.match(text, tokens[other].end())
                return Occurrence(token.start(), tokens[other].end(), Likeness.NAMESAKE if longer else Likeness.SURE)
        if _is_ordinary(text, token):
            return None
        if not last:
            return self._single(text, token, before, after, _neighbour(text, tokens, at - 1, -1) if before else "")
        if parts[at] not in (0, last) or fold(self.words[0]) in _INSEPARABLE or len(token[0]) == 1:
            return None
        beside, missing = (before, self.words[0]) if parts[at] else (after, self.words[-1])
        if not _is_name_word(beside):
            likeness = Likeness.PARTLY
        elif parts[at] and len(beside) == 1:
            likeness = (
                Likeness.SURE if _key(beside) in [_key(word)[:1] for word in self.words[:-1]] else Likeness.NAMESAKE
            )
        else:
            short = _short_for(beside, missing) and (parts[at] or 1 in (len(beside), len(missing)))
            likeness = Likeness.SURE if short else Likeness.NAMESAKE
        return Occurrence(*token.span(), likeness, parts[at] or 0)

    def _single(self, text: str, token: re.Match[str], before: str, after: str, earlier: str) -> Occurrence | None:
        joined_on = text[token.start() - 1 : token.start()] == "-" and _is_name_word(before)
        if joined_on or _GOES_ON.match(text, token.end()):
            return None
        if not self.title:
            return Occurrence(*token.span(), Likeness.SURE)
        title = TITLES.get(fold(earlier if _is_name_word(before) else before))
        if title == self.title:
            return Occurrence(*token.span(), Likeness.SURE)
        another = title or _is_name_word(before) or _is_name_word(after)
        return Occurrence(*token.span(), Likeness.NAMESAKE if another else Likeness.PARTLY)

    def _unspaced(self, text: str, tokens: list[re.Match[str]]) -> Iterator[Occurrence]:
        """Find a name of a script without spaces: as it is written, or in Latin letters."""
        written = "".join(self.words)
        for found in re.finditer(re.escape(written), text):
            yield Occurrence(*found.span(), Likeness.SURE)
        orders = {_sound(written), _sound(written[1:] + written[0])}
        for at, first in enumerate(tokens):
            for last in tokens[at : at + 3] if first[0].isascii() and first[0].istitle() else ():
                if _sound(text[first.start() : last.end()]) in orders:
                    yield Occurrence(first.start(), last.end(), Likeness.SURE)

    def _in_syllables(self, token: re.Match[str]) -> Iterator[Occurrence]:
        """Find a name of Latin letters in a stretch of a script without spaces."""
        for word in re.finditer("[A-Za-z]+", token[0]):
            if self._part(word[0]) == 0:
                yield Occurrence(token.start() + word.start(), token.start() + word.end(), Likeness.SURE)
        orders = {_key("".join(self.words)), _key("".join(self.words[::-1]))}
        syllables = [_key(letter) if is_unspaced(letter) else " " for letter in token[0]]
        for start in range(len(syllables)):
            for end in range(start + 2, min(start + 5, len(syllables)) + 1):
                if "".join(syllables[start:end]) in orders:
                    yield Occurrence(token.start() + start, token.start() + end, Likeness.SURE)


def _key(word: str) -> str:
    return re.sub("[^a-z]", "", anyascii(word).lower())


def _keys(word: str) -> set[str]:
    if word.isascii() and word.isalpha():
        return {word.lower()}
    return {_key(word), _key(word.lower().translate(_UMLAUTS))}


def _sound(word: str) -> str:
    """Even out the choices on which transliterations differ."""
    key = _key(word)
    for spelling, sound in _SOUNDS:
        key = re.sub(spelling, sound, key)
    return key


def _sounds_like(word: str, token: str) -> bool:
    if not (_OTHER_SCRIPT.match(word) or _OTHER_SCRIPT.match(token)) or token.islower():
        return False
    wanted, found = _sound(word), _sound(token)
    if _CYRILLIC.match(token):
        return (
            re.fullmatch(rf"{wanted}(?:a|u|e|om|em|im)?|{wanted.rstrip('ai')}i?(?:[aeiu]|[oe]i|em)", found) is not None
        )
    if bool(_NO_VOWELS.match(word)) != bool(_NO_VOWELS.match(token)):
        consonants = re.sub("[aeiou]", "", wanted)
        return wanted == found or (len(consonants) > 2 and consonants == re.sub("[aeiou]", "", found))
    return wanted == found


def _neighbour(text: str, tokens: list[re.Match[str]], at: int, step: int) -> str:
    """Return the word before or after, if nothing but a space, a hyphen or an abbreviation's stop lies between."""
    if not 0 <= at + step < len(tokens):
        return ""
    first, second = sorted((tokens[at], tokens[at + step]), key=lambda token: token.start())
    shortened = len(first[0]) == 1 or fold(first[0]) in TITLES
    gaps = (" ", "-", ". ", ".") if shortened else (" ", "-")
    return tokens[at + step][0] if text[first.end() : second.start()] in gaps else ""


def _is_name_word(word: str) -> bool:
    initial = len(word) == 1 and word != "I"
    return word[:1].isupper() and (initial or fold(word) not in _BESIDE)


def _is_ordinary(text: str, token: re.Match[str]) -> bool:
    """Tell whether a word is used as a word and not as a name, as in "mark the date" or "an atlas"."""
    also_a_word = fold(token[0]) in ALSO_WORDS
    if token[0].islower():
        return also_a_word or _AFTER_ARTICLE.search(text[max(0, token.start() - 6) : token.start()]) is not None
    return also_a_word and not token.start() and _AS_A_WORD.match(text, token.end()) is not None


def _short_for(one: str, other: str) -> bool:
    short, long = sorted((_key(one), _key(other)), key=len)
    starts = long.startswith(short) and (len(short) == 1 or len(long) > len(short) + 2)
    return starts or any({short, long} <= group for group in _SAME_GIVEN)

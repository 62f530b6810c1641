"""The rules for what a turn's words are: a statement at all, a lasting preference, a repeat or a replacement."""

import re
from collections.abc import Sequence

from memoryapp.text import relative_dates
from memoryapp.text.checks import Qualifier
from memoryapp.text.sentences import gist
from memoryapp.text.terms import STOP_WORDS, any_of, words

_PLEASANTRIES = gist(
    "hello hi hey thanks thank good great morning afternoon evening night bye goodbye cheers sure nice fine well oh lot"
    " sorry correction update btw anyway 好谢再见"
)
_LIKING = gist("prefers dislikes")
_PAST = any_of("used to|was|were|had|former(?:ly)?|previously|lived|worked|liked|loved|ago", "以前|曾经")
_FUTURE = any_of("will|ll|going to|moving|soon|next", "将|下个")
_SOMEONE_ELSE = re.compile(
    r"\b(?:my|our) (?:\w+ )?(sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son|daughter|friend"
    r"|colleague|coworker|boss|manager|neighbou?r|cousin|aunt|uncle)\b(?! and\b)",
    re.IGNORECASE,
)
_ONCE = any_of("just once|right now", "这次|这一次")
_LASTING = any_of(
    r"always|never|prefer\w*|(?<!'d )(?<!would )(?:like|love)s?|hates?|dislikes?|enjoys?|favou?rite|usually|every|all"
    r"|rather|from now on|in (?:the )?future|going forward|by default|whenever|call me|don't|do not|can't stand"
)
_FOR_GOOD = any_of("always|never|from (?:now|today) on|in (?:the )?future|going forward", "以后|总是|一直")
_CHANGE = any_of(
    "now|moved|actually|no longer|any ?more|instead|changed?|switched|again|back|correction|meant|wrong|new|stopped"
    "|quit|these days|jetzt|umgezogen|maintenant|déménagé|ahora|agora",
    "搬|现在|改|换|不再|其实",
)


def says_something(text: str) -> bool:
    return bool(gist(relative_dates.undated(text)) - _PLEASANTRIES)


def is_for_once(clauses: Sequence[str]) -> bool:
    drawn = " ".join(clauses)
    limited = Qualifier.OCCASION.stated_in(drawn) or _ONCE.search(drawn) or relative_dates.undated(drawn) != drawn
    return bool(limited) and not _FOR_GOOD.search(drawn)


def may_be_lasting(passage: str) -> bool:
    """Tell whether a passage may state a lasting preference. English must say so; elsewhere the model is believed."""
    english = passage.isascii() and not STOP_WORDS.isdisjoint(words(passage))
    return not english or bool(_LASTING.search(passage))


def says_the_same(one: str, other: str) -> bool:
    def outline(text: str) -> object:
        marks = [bool(_PAST.search(text)), bool(_FUTURE.search(text)), *(kind.stated_in(text) for kind in Qualifier)]
        return [found for word in words(text) if (found := gist(word))], marks

    return outline(one) == outline(other)


def same_matter(new: str, old: str) -> bool:
    return not gist(new).isdisjoint(gist(old)) and _others_named(new) == _others_named(old)


def _others_named(text: str) -> set[str]:
    return gist(" ".join(_SOMEONE_ELSE.findall(text)))


def shows_replacement(new: str, passage: str, old: str) -> bool:
    """Tell whether the person spoke of a change, or said the old sentence again with another value."""
    if not same_matter(new, old):
        return False
    ours, theirs = words(new), words(old)
    one_word_apart = len(ours) == len(theirs) and sum(a != b for a, b in zip(ours, theirs, strict=True)) == 1
    # Liking one more thing replaces nothing, unless the person says so.
    more_than_liking = bool(gist(new) & gist(old) - _LIKING)
    return bool(_CHANGE.search(passage)) or (one_word_apart and more_than_liking)

"""The rules for what a turn's words are: a statement at all, a lasting preference, a repeat or a replacement."""

import re
from collections.abc import Sequence

from memoryapp.llm import judge
from memoryapp.records.support import LEAST_SCORE
from memoryapp.text import checks, relative_dates, spans
from memoryapp.text.checks import Qualifier
from memoryapp.text.sentences import gist
from memoryapp.text.spans import Span
from memoryapp.text.terms import STOP_WORDS, any_of, words

_PLEASANTRIES = gist(
    "hello hi hey thanks thank good great morning afternoon evening night bye goodbye cheers sure nice fine well oh lot"
    " sorry correction update btw anyway 好谢再见"
)
LIKING = gist("prefers dislikes")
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
    "now|moved|actually|no longer|any ?more|instead|changed?|switched|correction|meant|wrong|sorry|stopped"
    "|quit|left|sold"
    "|died|passed away|split up|broke up|divorced|gave up|given up|upped|raised|lowered|increased|reduced|promoted"
    "|these days|jetzt|umgezogen|maintenant|déménagé|ahora|agora",
    "搬|现在|改|换|不再|其实",
)
_NUMBERED = re.compile(r"(?:my|our) (?:\w+ ){1,3}is (?=\d)", re.IGNORECASE)
_ADDS = any_of("also|too|as well|another|second|both|again", "也|还")
# The topics on which a person has one answer at a time.
ONE_AT_A_TIME = frozenset({"home", "work", "partner", "diet", "phone", "email", "salary", "name", "age"})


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
        return [found for word in words(text) if (found := gist(word))], _marks(text)

    return outline(one) == outline(other)


def _others_named(text: str) -> set[str]:
    return gist(" ".join(_SOMEONE_ELSE.findall(text)))


def may_be_the_same(one: str, other: str) -> bool:
    """Tell whether two texts share most terms, and agree in tense and in what limits them."""
    ours, theirs = gist(one), gist(other)
    return 2 * len(ours & theirs) >= len(ours | theirs) and _marks(one) == _marks(other)


def _marks(text: str) -> list[bool]:
    return [bool(_PAST.search(text)), bool(_FUTURE.search(text)), *(kind.stated_in(text) for kind in Qualifier)]


def is_of_others(one: str, other: str) -> bool:
    return _others_named(one) != _others_named(other)


def tells_of_change(turn: str, quote: Span) -> bool:
    """Tell whether the quoted sentence speaks of a change, and not of one more thing."""
    sentence = spans.enclosing(turn, *quote)
    return bool(_CHANGE.search(sentence)) and not _ADDS.search(sentence)


def covers(text: str, said: str) -> bool:
    """Tell whether a text holds all that was said: it has the same terms or, in the judge's view, implies it."""
    if gist(relative_dates.undated(said)) <= gist(text):
        return True
    if not (judge.reads(text) and judge.reads(said) and judge.available()):
        return False
    return judge.scores([(checks.premise(text), checks.hypothesis(said, text, "speaker"))])[0].entailment >= LEAST_SCORE


def gives_another_value(new: str, old: str) -> bool:
    """Tell "My desk is 9" after "My desk is 4"."""
    ours, theirs = _NUMBERED.match(new), _NUMBERED.match(old)
    return ours is not None and theirs is not None and words(ours[0]) == words(theirs[0])

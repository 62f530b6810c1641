"""Whether a fact follows from the words quoted for it. A real quote proves nothing about an invented text."""

import re

from memoryapp.text.checks.qualifications import Qualifier
from memoryapp.text.checks.retelling import Original, drawn_on, is_question, still_asks
from memoryapp.text.sentences import gist

_NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\d[\d,]*")
_CAPITAL_OR_NUMBER = re.compile(r"\b[A-Z]\w+|\d+")
_SOMEONE_ELSE = re.compile(
    r"\b(?:my|our) (?:\w+ )?(sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son|daughter|friend"
    r"|colleague|coworker|boss|manager|neighbou?r|cousin|aunt|uncle)\b(?! and\b)(?:,? ((?-i:[A-Z])\w+))?",
    re.IGNORECASE,
)
_FRAMING = gist("asks asked whether thinks believes feels reports according provided usually may possibly avoids")


def supports(text: str, quote: str, passage: Original, message: str, handle: str) -> bool:
    """Tell whether the text follows from a quote. `passage` is the sentences of the message that contain the quote."""
    subject = gist(handle)
    claimed = gist(text) - subject - _FRAMING
    if not gist(" ".join(_NAME_OR_NUMBER.findall(text))) - subject <= gist(message):
        return False
    said = " ".join(passage.sentences)
    if claimed.isdisjoint(gist(quote)) or 2 * len(claimed & gist(said)) <= len(claimed):
        return False
    if Qualifier.NEGATION.stated_in(text) and not Qualifier.NEGATION.kept_in(said):
        return False
    drawn = [clause.text for clause in drawn_on(text, [passage])]
    if all(map(is_question, drawn)) and not still_asks(text):
        return False
    # "My sister is a pilot" says nothing of the speaker.
    others = (other for clause in drawn if (other := _SOMEONE_ELSE.match(clause)))
    return all(claimed & gist(f"{other[1]} {other[2] or ''}") for other in others)


def keeps_order(text: str, original: str) -> bool:
    """Tell whether names and numbers come in the original's order. Swapping them changes who did what."""
    said = _CAPITAL_OR_NUMBER.findall(original)
    remaining, known = iter(said), set(said)
    told = dict.fromkeys(_CAPITAL_OR_NUMBER.findall(text))
    return all(word in remaining for word in told if word in known and gist(word))


def others_named(text: str) -> set[str]:
    """Return the relatives, friends and colleagues that the text speaks of."""
    return gist(" ".join(other[1] for other in _SOMEONE_ELSE.finditer(text)))

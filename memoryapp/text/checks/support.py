"""Whether a fact follows from the words quoted for it. A real quote proves nothing about an invented text."""

import re
from collections.abc import Sequence

from memoryapp.text.checks import retelling
from memoryapp.text.checks.qualifications import NEGATION, REQUEST
from memoryapp.text.sentences import gist

_NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\d[\d,]*")
_SOMEONE_ELSE = re.compile(
    r"\b(?:my|our) (?:\w+ )?(sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son|daughter|friend"
    r"|colleague|coworker|boss|manager|neighbou?r|cousin|aunt|uncle)\b(?! and\b)(?:,? ((?-i:[A-Z])\w+))?",
    re.IGNORECASE,
)
_FRAMING = gist("asks asked whether thinks believes feels reports according provided usually may possibly avoids")


def follows(text: str, quote: str, said: Sequence[str], message: str, handle: str) -> bool:
    """`said` are the sentences of the message in which the quote stands."""
    subject = gist(handle)
    claimed = gist(text) - subject - _FRAMING
    passage = " ".join(said)
    if not gist(" ".join(_NAME_OR_NUMBER.findall(text))) - subject <= gist(message):
        return False
    if claimed.isdisjoint(gist(quote)) or 2 * len(claimed & gist(passage)) <= len(claimed):
        return False
    if NEGATION.opens.search(text) and not NEGATION.keeps.search(passage):
        return False
    drawn = [clause.text for clause in retelling.retold(text, [retelling.Original(said, ())])]
    if all(map(retelling.is_question, drawn)) and not (REQUEST.keeps.search(text) or retelling.is_question(text)):
        return False
    # "My sister is a pilot" says nothing of the speaker.
    others = (other for clause in drawn if (other := _SOMEONE_ELSE.match(clause)))
    return all(claimed & gist(f"{other[1]} {other[2] or ''}") for other in others)


def others_named(text: str) -> set[str]:
    """The relatives, friends and colleagues that the text speaks of."""
    return gist(" ".join(other[1] for other in _SOMEONE_ELSE.finditer(text)))

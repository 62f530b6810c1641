"""Finds objections that an answer makes up. A heuristic: it compares the answer's English words with what was given."""

from collections.abc import Iterator, Sequence

from memoryapp.text.checks import Qualifier
from memoryapp.text.sentences import gist, sentences
from memoryapp.text.terms import any_of

_FAULT = any_of(
    r"fail\w*|flak\w+|unreliable|unstable|unsafe|risk\w*|concern\w*|worr\w+|doubt\w*|suspicious|inadequate"
    r"|outdated|stale|broken|bugs?|buggy|vulnerab\w+|too \w+",
    "失败|风险",
)
_RESERVATION = any_of(r"however|although|that said|nevertheless", "但是")
# The words with which any answer speaks of its evidence.
_FRAME = gist("evidence record policy condition require state report show apply offer confirm none")


def invented(qualifications: Sequence[str], explanation: str, grounds: str) -> Iterator[str]:
    """Yield each qualification, and each reservation in the explanation, that the grounds do not bear out."""
    known = gist(grounds) | _FRAME
    said = sentences(explanation)
    for text in dict.fromkeys([*qualifications, *said]):
        terms, faults = gist(text), _faults(text)
        objects = text in qualifications or bool(faults) or _RESERVATION.search(text)
        unfounded = 2 * len(terms & known) < len(terms)
        # "The smoke test failed" is made of the evidence's own words, but for the one that matters.
        alleged = faults - known and not Qualifier.CONDITION.stated_in(text)
        if (objects and unfounded) or alleged:
            yield text


def _faults(text: str) -> set[str]:
    """Return the terms that find fault, other than those denied, as in "no test failed"."""
    denied = gist(" ".join(rest for _, rest in Qualifier.NEGATION.find(text)))
    return gist(" ".join(found[0] for found in _FAULT.finditer(text))) - denied

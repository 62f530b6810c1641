"""A sentence's gist: its first few terms in no order, which a bullet, a tense or "the user" leave as they are."""

from collections.abc import Iterator, Sequence

from memoryapp.text.sentences import sentences
from memoryapp.text.terms import terms

MOST_TERMS = 6
_STAND_FOR_THE_PERSON = frozenset(terms("user person"))


def gists(text: str) -> set[str]:
    """Return the gist of each sentence."""
    return {_gist(found[:MOST_TERMS]) for found in _terms_by_sentence(text)}


def gists_within(text: str) -> set[str]:
    """Return every gist that the text holds, alone or inside a longer sentence."""
    return {
        _gist(found[start : start + size])
        for found in _terms_by_sentence(text)
        for size in range(min(2, len(found)), min(MOST_TERMS, len(found)) + 1)
        for start in range(len(found) - size + 1)
    }


def _terms_by_sentence(text: str) -> Iterator[list[str]]:
    for sentence in (sentence for line in text.splitlines() for sentence in sentences(line)):
        if found := [term for term in terms(sentence) if term not in _STAND_FOR_THE_PERSON]:
            yield found


def _gist(found: Sequence[str]) -> str:
    # No stored text starts with a NUL, so no gist has the fingerprint of a text.
    return "\0" + " ".join(sorted(set(found)))

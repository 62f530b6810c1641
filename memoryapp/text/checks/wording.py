"""What the words alone show: that a retelling is its source's own, or that it has a detail which the source lacks."""

import re
from collections.abc import Iterator

from memoryapp.text.sentences import clauses, gist
from memoryapp.text.terms import fold

_WORD_OR_SIGN = re.compile(r"'?\w+|[^\w\s,.!;:\"\u3002\uff0c\uff01]")
_FIRST_PERSON_FORM = {"'m": "am", "is": "am", "'ve": "have", "has": "have", "does": "do", "doesn": "don"}
_OF_ONESELF = re.compile(r"(?:(?:and|but|so) )?(?:i|we|my|our)\b|我", re.IGNORECASE)
_JOINING = re.compile(r"^(?:and|but|so) ", re.IGNORECASE)
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+")
_NUMBER_OR_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|\d+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_ABOUT_ANOTHER = re.compile(r"(?!It|This|That)([A-Z][a-z]+|s?he|they)(?:'s|'re| is| are| has| was| [a-z]+(?:s|ed))\b")
_ONESELF = re.compile(r"\b(?:i|me|my|we|us|our)\b", re.IGNORECASE)


def speaker_pattern(speaker: str) -> str:
    """Return the pattern of what a retelling calls the speaker. The handle "will" is not the verb."""
    names = [] if speaker == "assistant" else ["(?i:(?:the )?user)"]
    if speaker:
        name = re.escape(speaker)
        names += [f"(?i:^{name}|the {name})", re.escape(speaker.title())]
    return rf"\b(?:{'|'.join(names)})\b"


def skeleton(sentence: str) -> tuple[str, ...]:
    """Return the words in order, less what changes when "I live in York" is noted as "Lives in York"."""
    found = _WORD_OR_SIGN.findall(re.sub(r"^(?:i\b|我|用户)", "", fold(sentence)))
    if found:
        found[0] = _FIRST_PERSON_FORM.get(found[0]) or found[0].removesuffix("s")
    return tuple(found)


def skeletons_told(sentence: str, speaker: str) -> set[tuple[str, ...]]:
    """Return a retold sentence's skeletons: as it stands, and as the speaker would have put it."""
    named = speaker_pattern(speaker)
    own = re.sub(rf"{named}'s|\b(?i:her|his|their)\b", "my", sentence)
    return {skeleton(sentence), skeleton(re.sub(f"^{named}", "I", own))}


def standalone_clauses(sentence: str) -> Iterator[str]:
    """Yield the clauses up to the first that could frame the rest, as "In my novel" does."""
    for clause in clauses(sentence):
        yield _JOINING.sub("", clause)
        if " " in clause and gist(clause) and not _OF_ONESELF.match(clause):
            return


def adds_detail(text: str, said: str, speaker: str) -> bool:
    """Tell whether the text has a name, number or address that was not said. The judge is lax about those."""
    text = re.sub(speaker_pattern(speaker), "", text)
    known = gist(said) | _exact(said)
    return not gist(" ".join(_NAME.findall(text))) | _exact(text) <= known


def _exact(text: str) -> set[str]:
    return set(_NUMBER_OR_ADDRESS.findall(_THOUSANDS.sub("", text.lower())))


def subject_if_another(clause: str) -> str | None:
    """Return who a clause is about, if it opens with a name or a pronoun and leaves the speaker out."""
    about = _ABOUT_ANOTHER.match(clause)
    return about[1] if about and not _ONESELF.search(clause) else None

"""Words a source and its retelling for the judge, which must be told that "I", "the user" and no subject are one."""

import re

from memoryapp.text.checks.wording import speaker_pattern

SPEAKER = "the speaker"
_OPENS_A_SENTENCE = re.compile(
    r"(?:we|you|he|she|they|it|there|our|the|an?|this|that|these|those|if|when|in|on|at|per|according)\b|\d|\W",
    re.IGNORECASE,
)
_LACKS_AN_OWNER = re.compile(r"(?:\w+ ){1,2}(?:is|are|was|were)\b")
# "Can you remember that I live in York?" tells, but the judge would read a question.
_ASKS_TO_REMEMBER = re.compile(
    r"\b(?:can|could|will|would) you (?:please )?(?:remember|note) that ([^?]{1,500})\?", re.IGNORECASE
)
_THIRD_PERSON = {
    "I'm": f"{SPEAKER} is",
    "I am": f"{SPEAKER} is",
    "I've": f"{SPEAKER} has",
    "I have": f"{SPEAKER} has",
    "I'll": f"{SPEAKER} will",
    "I'd": f"{SPEAKER} would",
    "I": SPEAKER,
    "me": SPEAKER,
    "my": f"{SPEAKER}'s",
    "My": f"{SPEAKER}'s",
}
_FIRST_PERSON = re.compile(rf"\b(?:{'|'.join(_THIRD_PERSON)})\b")


def premise(said: str, speaker: str = "speaker") -> str:
    told = _ASKS_TO_REMEMBER.sub(r"\1.", said)
    return _capitalised(f"{speaker}: {told}")


def hypothesis(sentence: str, said: str, speaker: str) -> str:
    """Return the retold sentence with "the speaker" for whoever said it, and as its subject if it has none."""
    told = re.sub(speaker_pattern(speaker), SPEAKER, sentence)
    told = _FIRST_PERSON.sub(lambda word: _THIRD_PERSON[word[0]], told)
    told = re.sub(r"^(?:Her|His|Their)\b", f"{SPEAKER}'s", told)
    if _OPENS_A_SENTENCE.match(told):
        return _capitalised(told)
    first, rest = re.split(r"\b", told, maxsplit=2)[1], told[0].lower() + told[1:]
    if re.search(rf"\bI(?:'m| am) (?:an? )?{first}\b", said, re.IGNORECASE):
        return _capitalised(f"{SPEAKER} is {rest}")
    owned = re.search(rf"\b(?:my|our) {first}\b", said, re.IGNORECASE)
    if not owned and re.search(rf"(?<!\bI )\b{first}\b|\b(?i:the {first})\b", said):
        return _capitalised(told)
    return _capitalised(f"{SPEAKER}'s {rest}" if owned or _LACKS_AN_OWNER.match(told) else f"{SPEAKER} {rest}")


def is_about_speaker(sentence: str, said: str, speaker: str) -> bool:
    return hypothesis(sentence, said, speaker).startswith(_capitalised(f"{SPEAKER} "))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]

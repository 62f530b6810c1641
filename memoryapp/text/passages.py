"""A set of texts, read clause by clause and in the order in which they were said. Each is taken apart only if asked."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from memoryapp.text.sentences import clause_spans, cuts, sentence_spans
from memoryapp.text.terms import fold

Span = tuple[int, int]

VERB = (
    r"(?:is|was|has|had|does|did|can|will|got|went|broke|took|made|lost|said|told|grew|\w+n['\u2019]t|(?:live|work|take|earn"
    r"|make|like|love|hate|need|want|suffer|own|drive|play|use|smoke|drink|eat|get|keep|say|think|vote|owe|run|speak|pay"
    r"|prefer|start|turn|feel|attend|see)s|goes|teaches|studies)\b"
)
_NOUN_SUBJECT = re.compile(
    rf"(?<=\band |\bbut )(?!(?:I|it|he|she|that|this|my|our|your|his|her|their|there|also|now|still|never)\b)"
    rf"(?:(?:[A-Z]\w+ )?[A-Z]\w+(?:['\u2019]s \w+(?: \w+)?)? (?={VERB})|(?:\w+ ){{1,2}}(?=is\b))"
)
_NO_VERB = rf"(?!{VERB}|(?:are|have|were|\w+ed)\b)[\w-]+"
# These pronouns open no clause: "I met Dan, my ex" and "My sister and I fell out".
_NO_OPENING = re.compile(
    rf"(\b[A-Z]\w+, )(?:my|our|your|his|her)(?=(?: {_NO_VERB}){{1,5}}(?:[,.!?]|$))"
    rf"|((?:^|, |\b(?:but|so|when|that|\w*day) )(?:[Mm]y(?: {_NO_VERB}){{1,2}}|(?:[A-Z]\w+ )?[A-Z]\w+) and )(?:I|my)\b"
)
_PAST = r"(?:\w{3,}ed|got|went|bought|took|made|lost|left|quit|grew|broke|became|owes?|suffers?|smokes?|rents?|votes?)"
_NEXT_DEED = re.compile(rf"(?<= and ){_PAST}(?= \w)")
# "I'm a nurse and allergic to nuts" says two things, with one "I'm".
_TWO_QUALITIES = re.compile(
    r"(?P<subject>(?:I['\u2019]m|I am|[Yy]ou are|[Yy]ou['\u2019]re|(?:The user|[A-Z]\w+) is) )"
    r"(?:(?!(?:to|of|with|about|for|and)\b)[\w-]+ ){1,5}and "
    r"(?P<second>an? \w|[a-z-]+(?:ic|an|ed|nt|ing|al|ive|ous|free)\b)"
)
_HAS_VERB = re.compile(rf"\b(?:{VERB}|am\b|are\b|have\b|I\b|[Ww]e\b)")


@dataclass(eq=False)
class Passage:
    text: str
    speaker: str | None = None
    vector: bytes | None = None
    # In the person's own turn, "your" is not the person's.
    own_turn: bool = False
    # Its neighbours in a conversation.
    previous: "Passage | None" = None
    following: "Passage | None" = None

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def clauses(self) -> list["Clause"]:
        found: list[Clause] = []
        for sentence in sentence_spans(self.text):
            said = self.text[slice(*sentence)]
            for number, (start, end) in enumerate(clause_spans(_with_plain_subjects(said))):
                found.append(Clause(self, len(found), sentence, number, said[start:end]))
        return found

    def spans(self, chosen: Collection["Clause"]) -> list[Span]:
        """Return what to take from the text so that these clauses go and the rest reads."""
        if len(chosen) == len(self.clauses):
            return [(0, len(self.text))]
        numbers: dict[Span, set[int]] = {}
        for clause in chosen:
            numbers.setdefault(clause.sentence, set()).add(clause.number)
        return [
            (start + first, start + last)
            for (start, end), taken in sorted(numbers.items())
            for first, last in _cuts(self.text[start:end], taken)
        ]


@dataclass(eq=False)
class Clause:
    passage: Passage
    place: int
    sentence: Span
    # Its place in the sentence.
    number: int
    text: str

    @property
    def shares_subject(self) -> bool:
        """Tell whether it goes on from the subject before, as does the end of "Noor is a vet and lives in Bath"."""
        subject = r"(?i:i|im|ive|we|he|she|they|you|it|my|our|your|his|her|their|user|the|there|please)\b|[A-Z]"
        return self.number > 0 and not re.match(subject, self.text)

    def onward(self) -> Iterator["Clause"]:
        """Yield the later clauses of the conversation."""
        clauses, passage = self.passage.clauses, self.passage.following
        yield from (clauses[place] for place in range(self.place + 1, len(clauses)))
        while passage:
            yield from passage.clauses
            passage = passage.following

    def backward(self) -> Iterator["Clause"]:
        """Yield the earlier clauses of the conversation, the nearest first."""
        clauses, passage = self.passage.clauses, self.passage.previous
        yield from (clauses[place] for place in reversed(range(self.place)))
        while passage:
            yield from reversed(passage.clauses)
            passage = passage.previous


def _cuts(sentence: str, taken: Collection[int]) -> list[Span]:
    found = cuts(_with_plain_subjects(sentence), taken)
    qualities = _TWO_QUALITIES.match(sentence)
    if qualities and found[0] == (0, qualities.start("second")):
        found[0] = qualities.end("subject"), qualities.start("second")
    return found


def _with_plain_subjects(sentence: str) -> str:
    """Mask a sentence for `clause_spans`, which knows a clause by the pronoun that opens it. No offset changes."""
    sentence = _NO_OPENING.sub(lambda found: (found[1] or found[2]).ljust(len(found[0]), "x"), sentence)
    if qualities := _TWO_QUALITIES.match(sentence):
        at = qualities.start("second")
        sentence = f"{sentence[:at]}i {sentence[at + 2 :]}"
    elif re.match(r"(?:I|We|User|The user) (?!(?:am|is|are|was|were|feel|feels|felt)\b)", sentence):
        sentence = _NEXT_DEED.sub(lambda verb: "am ".ljust(len(verb[0]), "x"), sentence)
    verb = _HAS_VERB.search(sentence)
    if verb is None:
        return sentence
    return _NOUN_SUBJECT.sub(
        lambda subject: f"it {subject[0][3:]}" if subject.start() > verb.end() and len(subject[0]) > 2 else subject[0],
        sentence,
    )

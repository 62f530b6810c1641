"""Finding the lasting facts and standing preferences in a turn, in the person's own words. It needs no database."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from memoryapp.common.choices import Kind
from memoryapp.extraction import lasting
from memoryapp.text import authorship, first_person, moods
from memoryapp.text.language import is_english
from memoryapp.text.moods import Mood, Part
from memoryapp.text.normalise import one_line
from memoryapp.text.requests import request_in
from memoryapp.text.secrets import only_stated_one
from memoryapp.text.sentences import sentence_spans, sentences
from memoryapp.text.spans import Span
from memoryapp.text.terms import any_of

# An answer or a question that is longer than this is no short exchange.
ANSWER_WORDS, QUESTION_CHARS = 12, 120

_BENEFIT, _DOUBT = 0.3, 0.25

_A_RELATIVE = re.compile(rf"^(?:the {moods.RELATIVE}\b|{moods.RELATIVE}\b(?! are\b))", re.IGNORECASE)
_OF_THE_WORLD = re.compile(r"(?:an?|the|some|most|many|all|people)\b|(?:\S+ ){1,2}(?:are|were)\b", re.IGNORECASE)
_OF_MANNER = re.compile(
    r"(?:please )?(?:don'?t|do not|use|reply|respond|answer|keep|be|avoid|speak|talk|notify|contact|refer"
    r"|stick|default)\b",
    re.IGNORECASE,
)
_PASSES = any_of(
    r"right now|today|tonight|this (?:morning|afternoon|evening)|(?:is|are) (?:sitting|lying|being)|curious"
)
_NAMES_A_VALUE = re.compile(r"(?:my|our) (?:[\w'\u2019-]+ ){1,4}is ", re.IGNORECASE)
_AMENDS = re.compile(r"(?:(?:no|sorry|actually|oops|wait|correction)\W+)+it(?:['\u2019]s| is) ", re.IGNORECASE)
_LEANS = re.compile(r"(?:he|she|they|it|his|her|their|both)\b", re.IGNORECASE)
_POINTS = re.compile(r"^(?:\S+ ){1,3}(?:him|her|them|it|there)\b", re.IGNORECASE)
_QUALIFIES = re.compile(
    r"(?:(?:but|well|though),? )?(?:only|except|unless|apart from|other than|not (?:on|at|in|when|if|always)|as long as"
    r"|provided|at least|mostly|most of the time|or so|i think\W*$|probably\W*$)",
    re.IGNORECASE,
)
_UNREAL = re.compile(
    r"^if\b.{0,200}(?:\bwould|\bcould|'d)\b|^(?:i|we) wish\b|^if only|\bif i (?:were|was|had)\b"
    r"|^(?:i|we)(?: would|'d) (?!rather|prefer|like|appreciate|love (?:you|it))",
    re.IGNORECASE,
)
_ONCE = any_of(r"this time|(?:just )?this once|for now|(?:for|in|on) this(?: one)?|just once|today|tonight|tomorrow")
_OF_THE_PERSON = any_of("you|your|his|her|their|he|she|they|any")
_OFFER = any_of(r"would you like|(?:do )?you want|shall i|should i(?! call)|can i|anything else|like me to")
_NO_ANSWER = any_of(
    r"rather not|not (?:sure|telling)|no idea|don'?t know|dunno|none of your|never ?mind|why|skip|guess"
)
_PREFERS = any_of(
    r"prefer\w*|rather|(?:like|love|hate) it when|call me|pronouns|you|your|answers|replies|responses|please"
)
_HAPPENED = re.compile(
    r"(?:i|we) (?:just |finally )?(?:went|visited|ran|attended|saw|won|met|travell?ed|climbed|finished|hosted|spent)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Setting:
    """What came before a turn: whether a role play is on, the assistant's reply, and the person's last turn."""

    playing: bool = False
    reply: str = ""
    previous: str = ""


@dataclass(frozen=True)
class OwnFact:
    """`span` is the quote's place in the turn. `said` has the words such as "actually" that led up to it."""

    span: Span
    text: str
    said: str
    kind: Kind
    # It begins with a sentence of the person's turn before.
    continues: bool = False


@dataclass
class Reading:
    # The turn with all that is not the person's own blanked out.
    own: str
    facts: list[OwnFact] = field(default_factory=list)
    # Where the person states anything at all.
    statements: list[Span] = field(default_factory=list)
    # Why the rest makes no memory.
    reasons: list[str] = field(default_factory=list)


def read(text: str, setting: Setting) -> Reading:
    if request_in(text):
        return Reading("", reasons=["memory_request"])
    foreign = authorship.not_their_own(text, playing=setting.playing, pasting=authorship.asks_for_text(setting.reply))
    reader = _Reader(text, authorship.blanked(text, list(foreign)), setting)
    reading = reader.read()
    reading.facts = [fact for fact in reading.facts if not only_stated_one(fact.text)]
    reading.reasons = list(dict.fromkeys([*foreign.values(), *reading.reasons]))
    return reading


def kind_of(words: str) -> Kind:
    if moods.is_instruction(words) or _PREFERS.search(words) or first_person.is_standing(words):
        return Kind.PREFERENCE
    return Kind.EPISODE if _HAPPENED.match(words) else Kind.REPORT


class _Reader:
    def __init__(self, text: str, own: str, setting: Setting) -> None:
        self.text, self.setting, self.reading = text, setting, Reading(own)
        self.plain = own.replace("\u2019", "'")
        # The last sentence that a "he" or an "it" could point back to.
        self.anchor: Span | None = None

    def read(self) -> Reading:
        for number, (start, end) in enumerate(sentence_spans(self.plain)):
            parts = [_moved(part, start) for part in moods.parts(self.plain[start:end])]
            if self._qualifies(start, end) or (number == 0 and self._answers(start, end, parts)):
                continue
            for part in parts:
                self._read_part(part, start)
            if lasting.PERSONAL.search(self.plain[start:end]) and not (parts and self._leans(parts[0])):
                self.anchor = parts[0].start if parts else start, end
        return self.reading

    def _qualifies(self, start: int, end: int) -> bool:
        """Keep a sentence such as "Only at weekends." with the fact before it."""
        facts = self.reading.facts
        if not (facts and self._adjoins(facts[-1], start) and _QUALIFIES.match(self.plain, start, end)):
            return False
        if self.plain[end - 1] == "?":
            return False
        self._extend(end)
        return True

    def _answers(self, start: int, end: int, parts: Sequence[Part]) -> bool:
        """Keep a short answer with the assistant's question."""
        question = _question_in(self.setting.reply)
        if not question or (parts and parts[0].mood != Mood.STATEMENT):
            return False
        end = parts[0].end if parts else end
        answer = self.plain[start:end]
        whole = bool(parts and parts[0].clauses) and len(self._words(parts[0]).split()) > 2
        if whole or len(answer.split()) > ANSWER_WORDS or _NO_ANSWER.search(answer):
            return False
        self.reading.statements.append((start, end))
        if lasting.scores([f"{question} {answer}"])[0] <= lasting.LASTING:
            return False
        text = f"Asked “{question}”: {one_line(self.text[start:end])}"
        self.reading.facts.append(OwnFact((start, end), text, text, Kind.REPORT))
        for part in parts[1:]:
            self._read_part(part, start)
        return True

    def _read_part(self, part: Part, sentence_start: int) -> None:
        words = self._words(part)
        if part.mood != Mood.QUESTION and _UNREAL.search(words):
            self.reading.reasons.append("hypothetical")
            return
        if part.mood == Mood.STATEMENT:
            self.reading.statements.append((part.start, part.end))
        once = part.mood == Mood.INSTRUCTION and _ONCE.search(words) and not moods.STANDING.search(words)
        if part.mood != Mood.QUESTION and not once and lasting.scores([words])[0] > _bar(words, part.mood):
            self._keep(part, sentence_start)
        elif found := list(self._within(part)):
            self.reading.facts += [self._fact(start, start, end) for start, end in found]
        else:
            reasons = {Mood.QUESTION: "question", Mood.INSTRUCTION: "one_off_request", Mood.STATEMENT: "not_lasting"}
            self.reading.reasons.append(reasons[part.mood])

    def _within(self, part: Part) -> Iterator[Span]:
        """Find the facts that are told in passing, in a part that is not lasting as a whole."""
        if part.mood != Mood.STATEMENT:
            yield from ((part.start + start, part.start + end) for start, end in moods.mentions(self._words(part)))
            return
        for start, end in part.clauses:
            # What follows a clause may limit it, so only the last one can be cut out.
            last = end == part.end and start > part.start and not moods.is_tied(self.plain[part.start : end])
            if last and lasting.scores([self.plain[start:end]])[0] > lasting.LASTING:
                yield start, end

    def _keep(self, part: Part, sentence_start: int) -> None:
        facts, fact = self.reading.facts, self._fact(part.lead, part.start, part.end)
        leans = self._leans(part)
        if not leans and not (part.mood == Mood.STATEMENT and _POINTS.match(self._words(part))):
            facts.append(fact)
        elif facts and self._adjoins(facts[-1], part.lead) and len(sentences(facts[-1].text)) < 3:
            self._extend(fact.span[1])
        elif part.lead > sentence_start:
            facts.append(replace(self._fact(sentence_start, sentence_start, part.end), kind=fact.kind))
        elif before := one_line(self.text[slice(*self.anchor)]) if self.anchor else _anchor_in(self.setting.previous):
            text = _amended(before, fact) or f"{before}{'' if before[-1] in '.!?' else '.'} {fact.said}"
            facts.append(
                replace(
                    fact,
                    text=text,
                    said=f"Actually, {text}" if _amended(before, fact) else text,
                    continues=self.anchor is None,
                )
            )
        elif not leans or re.search(r"\b(?:my|our)\b", fact.text):
            facts.append(fact)
        else:
            self.reading.reasons.append("not_about_them")

    def _leans(self, part: Part) -> bool:
        return _LEANS.match(self.plain, part.start) is not None

    def _adjoins(self, fact: OwnFact, start: int) -> bool:
        return not self.text[fact.span[1] : start].strip()

    def _extend(self, end: int) -> None:
        fact = self.reading.facts[-1]
        more = self.text[fact.span[1] : end]
        longer = {"text": one_line(fact.text + more), "said": one_line(fact.said + more)}
        self.reading.facts[-1] = OwnFact((fact.span[0], end), kind=fact.kind, continues=fact.continues, **longer)

    def _fact(self, lead: int, start: int, end: int) -> OwnFact:
        words = self.text[start:end]
        # The marks that close a question or a bracket around the clause are no part of it.
        words = words if moods.is_instruction(words) else words.rstrip("?\uff1f")
        if words.count(")") > words.count("("):
            words = words[: words.rindex(")")]
        end = start + len(words)
        said = one_line(self.text[lead:end]).lstrip(",;:( ")
        return OwnFact((start, end), one_line(words), said, kind_of(self.plain[start:end]))

    def _words(self, part: Part) -> str:
        return self.plain[part.start : part.end]


def _moved(part: Part, by: int) -> Part:
    clauses = tuple((start + by, end + by) for start, end in part.clauses)
    return Part(part.lead + by, part.start + by, part.end + by, part.mood, clauses)


def _question_in(reply: str) -> str | None:
    """Return the question about the person with which a reply ends."""
    asked = [sentence for sentence in sentences(reply[-600:])[-2:] if sentence.endswith("?")]
    if not asked or len(asked[-1]) > QUESTION_CHARS or _OFFER.search(asked[-1]):
        return None
    return asked[-1] if _OF_THE_PERSON.search(asked[-1]) else None


def _anchor_in(turn: str) -> str | None:
    """Return the last sentence of a turn in which the person speaks of someone or something of theirs."""
    own = authorship.blanked(turn, list(authorship.not_their_own(turn)))
    theirs = [sentence for sentence in sentences(own) if re.search(r"\b(?:i|im|ive|my|we|our)\b", sentence, re.I)]
    return theirs[-1] if theirs and not request_in(turn) else None


def _bar(words: str, mood: Mood) -> float:
    """Ask more of a request that does not say that it stands, and of a statement about the world at large."""
    if not is_english(words):
        return lasting.LASTING
    if mood == Mood.INSTRUCTION:
        if moods.STANDING.search(words):
            return lasting.LASTING - _BENEFIT
        return lasting.LASTING if _OF_MANNER.match(words) else lasting.LASTING + _DOUBT
    if re.match(r"you(?: are|'re)\b", words, re.IGNORECASE):
        return lasting.LASTING + 3 * _DOUBT
    if words[:3].lower() in ("it ", "it'") or _PASSES.search(words):
        return lasting.LASTING + _DOUBT / 2
    if lasting.PERSONAL.search(words) or _LEANS.match(words) or _A_RELATIVE.search(words):
        return lasting.LASTING
    return lasting.LASTING + (2 * _DOUBT if _OF_THE_WORLD.match(words) else _DOUBT / 2)


def _amended(before: str, fact: OwnFact) -> str | None:
    """Join "My desk is 4." and "No, sorry, it's 9." into "My desk is 9."."""
    subject, value = _NAMES_A_VALUE.match(before), _AMENDS.match(fact.said)
    return subject[0] + fact.said[value.end() :] if subject and value else None

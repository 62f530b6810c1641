"""Cuts a sentence into what it states, what it tells the assistant to do and what it asks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from memoryapp.text.passages import VERB
from memoryapp.text.spans import Span


class Mood(StrEnum):
    STATEMENT = "statement"
    INSTRUCTION = "instruction"
    QUESTION = "question"


@dataclass(frozen=True)
class Part:
    """Clauses that belong together. `lead` is where words such as "actually" before them begin."""

    lead: int
    start: int
    end: int
    mood: Mood
    # Those of its clauses that could stand alone.
    clauses: tuple[Span, ...] = ()


RELATIVE = (
    r"(?:wife|husband|partner|spouse|(?:girl|boy)friend|fianc[ée]e?|ex|(?:grand|step)?(?:son|daughter|mother|father"
    r"|child|children|kid|parent)|mum|mom|dad|grandma|grandpa|nan|sister|brother|aunt|uncle|niece|nephew|cousin|twin"
    r"|baby|toddler|teenager|boy|girl|eldest|oldest|youngest|in-law|family|friend|boss|manager|colleague|coworker"
    r"|(?:room|flat|house)mate|neighbou?r|dog|cat|puppy|kitten|horse|rabbit)s?"
)
STANDING = re.compile(
    r"\b(?:always|never|ever|from (?:now|today|here) on|in (?:the )?future|going forward|by default|in general|whenever"
    r"|every time|each time|all the time|any ?more|stop \w+ing|call me|address me|your (?:answers|replies"
    r"|responses))\b",
    re.IGNORECASE,
)
_LEAD = re.compile(
    r"(?:[\s,:;!.()*•\u2013\u2014-]|(?:oh|ok(?:ay)?|hey|hi|hello|hm+|um+|ugh|wow|lol|(?:ha)+|yeah|yep|and|but"
    r"|so|also|plus"
    r"|anyway|actually|btw|by the way|fyi|ps|tbh|honestly|to be (?:honest|fair|clear)|just so you know|for the record"
    r"|for (?:context|reference|future reference)|as (?:you know|i (?:said|mentioned))|like i said|because|cos|though"
    r"|although|(?:since|as|given(?: that)?|seeing as|considering(?: that)?)(?= (?:i|im|my|we|our)\b)"
    r"|(?:please |just )?(?:remember|note|(?:bear|keep) in mind|don'?t forget|you should know"
    r"|did i (?:mention|tell you)"
    r"|have i (?:mentioned|told you)|i (?:forgot to|should) (?:say|mention))(?: that| this:)?(?=,? (?:i|im|my"
    r"|we|our)\b)"
    r"|(?:yes|no|nope|well|sorry|thanks|right|now|wait|oops|update|correction|(?:big|good|bad) news|fun fact|note"
    r"|remember|quick question|long story short|unrelated|guess what)(?=[,:!]))(?![\w'-]))*",
    re.IGNORECASE,
)
_TRAIL = re.compile(
    r"(?:[\s,;:(\u2013\u2014\uff0c-]|\b(?:btw|by the way|lol|haha|fyi|just so you know|so yeah)\b[.!]?){1,9}$", re.I
)
_SUBJECT = r"(?:i|im|ive|we|my|our|he|she|they|it|his|her|their)\b"
_AUXILIARY = r"(?:can|could|would|will|should|shall|do|does|did|is|are|am|was|were|have|has|may)(?:n?'t)?"
_ASKS = (
    rf"(?:(?:what|how|why|which|who|where)(?:'?s)?\b(?! i\b)|when {_AUXILIARY}\b|any(?:thing|one)?\b"
    rf"|{_AUXILIARY} (?:i|you|u|we|it|there|this|that|these|they|he|she|my)\b|i (?:was )?wonder)"
)
_DO = (
    r"(?:write|give|tell|explain|describe|list|suggest|recommend|find|plan|book|order|cancel|set|schedule|remind|send"
    r"|call|check|compare|calculate|create|make|add|remove|change|put|translate|fix|help|show|teach|try|stop|skip|keep"
    r"|use|be|answer|reply|respond|draft|summari[sz]e|convert|proofread|rewrite|avoid|address|refer|speak|talk|notify"
    r"|contact|include|generate|pick|go|act|let'?s|let|leave|format|default|stick|ask|assume|treat|cite)"
)
_COMMANDS = (
    rf"(?:please\b|pls\b|don'?t\b|do not\b|(?:(?:just|now|only|always|never|then) )?{_DO}\b(?! (?:is|are|was)\b))"
)
_WANTS = (
    r"(?:(?:i|we) (?:really |just |also )?(?:need|want)|(?:i|we)(?:'d| would) (?:like|love)"
    r"|(?:i'?m|i am|we'?re|we are) looking for|i was hoping)\b"
)
_JOINT = re.compile(
    r"[,;:](?=\s)|[\uff0c\uff1b\u2014(]|\s[-\u2013](?=\s)|\s(?=¿)"
    rf"|\s(?=(?:and|but|so|because|cos|since|as|given(?: that)?|although|though) (?:{_SUBJECT}|{_ASKS}|please\b))"
    rf"|\s(?=(?:so|but) {_COMMANDS})|\s(?=and (?:need|want|would like) (?:an?|some|help)\b)"
    rf"|\s(?=(?:what|how|where|which) (?:\w+ )?(?:can|should|could|do) (?:i|we|you)\b|(?:can|could) (?:you|u)\b"
    r"|any (?:tips|ideas|advice|suggestions|recommendations|recs)\b)",
    re.IGNORECASE,
)
_QUESTION, _COMMAND, _WISH = (re.compile(pattern, re.IGNORECASE) for pattern in (_ASKS, _COMMANDS, _WANTS))
_STATES = re.compile(rf"{_SUBJECT}|as (?:an?|someone)\b|being\b", re.IGNORECASE)
_CONDITION = re.compile(
    r"(?:if|when(?:ever)?|unless|(?:every|each|next) time|from now on|going forward|in (?:the )?future)\b", re.I
)
_WHOLE_CLAUSE = re.compile(
    rf"(?:i|im|ive|we)\b\S* \S|(?:my|our) (?:[\w'-]+ ){{1,4}}?(?:{VERB}|(?:are|have|were|\w+ed)\b )", re.IGNORECASE
)
# A clause with one of these leans on the clause before, or casts doubt on the clause after.
_TIED = re.compile(
    r"\b(?:it|its|he|she|him|her|his|they|them|their|there|that|this|one|too|either|then|if|unless|when|only|except"
    r"|think|maybe|might|probably|said|says|told|used to|wish|hope|would)\b",
    re.IGNORECASE,
)
_POLITELY = re.compile(r"(?:can|could|would|will) (?:you|u)\b", re.IGNORECASE)
_REMINDS = re.compile(r"did i|have i|remember|mind|given|since|because|\bas\b|considering", re.IGNORECASE)
_DESCRIBED = r"(?:\w+[- ](?:year|month)[- ]old|\d+ ?yo|vegan|vegetarian|diabetic|autistic|disabled|pregnant|co?eliac)"
_MENTION = re.compile(
    rf"\b(?:my|our) (?:(?:[\w-]+ ){{0,2}}{RELATIVE}(?: (?-i:[A-Z]\w+))?,? who(?:'s)? [^,.?!;\n]{{4,120}}"
    rf"|{_DESCRIBED}(?: {RELATIVE})?(?: (?-i:[A-Z][a-z]+))?\b|(?:\w+ )?{RELATIVE},? (?-i:[A-Z][a-z]+)\b"
    r"|(?:[\w-]+ ){1,2}(?:allergy|intolerance)|(?:type \w+ )?(?:diabetes|asthma|arthritis|epilepsy|adhd|dyslexia|ibs"
    r"|pacemaker|wheelchair|pregnancy|high blood pressure)\b)",
    re.IGNORECASE,
)


def parts(sentence: str) -> list[Part]:
    """Return the sentence's parts, in order. A condition or a qualification stays with what it limits."""
    found: list[Part] = []
    waiting: Part | None = None
    pieces = list(_pieces(sentence))
    for number, (lead, start, end) in enumerate(pieces, 1):
        words, joint, last = sentence[start:end], sentence[lead:start].lower(), number == len(pieces)
        before = found[-1] if found and not waiting else None
        mood = _mood(words, joint, before, sentence, asked=last and sentence.rstrip(")! ").endswith(("?", "\uff1f")))
        piece = Part(lead, start, end, mood, ((start, end),) if is_whole_clause(words) else ())
        if waiting:
            piece, waiting = replace(piece, lead=waiting.lead, start=waiting.start, clauses=()), None
        if (
            not last
            and (_CONDITION.match(words) or _is_half_a_subject(words, sentence[end:]))
            and not (before and before.mood == Mood.STATEMENT and _CONDITION.match(words))
        ):
            waiting = piece
        elif found and found[-1].mood == mood and not _stands_apart(found[-1], piece, sentence):
            found[-1] = replace(found[-1], end=end, clauses=found[-1].clauses + piece.clauses)
        else:
            found.append(piece)
    return found


def is_whole_clause(words: str) -> bool:
    """Tell whether the words have a verb, and the person or something of theirs as its subject."""
    return _WHOLE_CLAUSE.match(words) is not None


def is_tied(words: str) -> bool:
    return _TIED.search(words) is not None


def is_instruction(words: str) -> bool:
    return any(part.mood == Mood.INSTRUCTION for part in parts(words))


def mentions(words: str) -> list[Span]:
    """Find the phrases that tell a fact inside a request, such as "my son, who is deaf"."""
    return [found.span() for found in _MENTION.finditer(words)]


def _pieces(sentence: str) -> Iterator[tuple[int, int, int]]:
    lead = 0
    for cut in [*(joint.start() for joint in _JOINT.finditer(sentence)), len(sentence)]:
        opening = _LEAD.match(sentence, lead)
        start = opening.end() if opening else lead
        if start >= cut:
            continue
        words = sentence[start:cut]
        trail = _TRAIL.search(words, max(len(words) - 60, 0))
        if (end := start + trail.start() if trail else cut) > start:
            yield lead, start, end
        lead = cut


def _mood(words: str, joint: str, before: Part | None, sentence: str, *, asked: bool) -> Mood:
    goes_on = before is not None and bool(re.search(r"\b(?:and|so)\b", joint)) and not _REMINDS.search(joint)
    if _POLITELY.match(words) and STANDING.search(words):
        return Mood.INSTRUCTION
    relative = before is not None and not asked and re.match(r"(?:which|who|where)\b(?! \w+ (?:i|we)\b)", words)
    if (_QUESTION.match(words) and not relative) or words.startswith("¿"):
        return Mood.QUESTION
    if _WISH.match(words) or (goes_on and re.match(r"need|want|would like", words)):
        return Mood.INSTRUCTION
    listed = before is not None and before.mood == Mood.STATEMENT and "and" in joint and "please" not in words
    if _COMMAND.match(words) and not listed:
        return Mood.QUESTION if asked and not STANDING.search(words) else Mood.INSTRUCTION
    if _STATES.match(words):
        if before and goes_on and before.mood != Mood.STATEMENT and not _WISH.match(sentence, before.start):
            return before.mood
        aside = _REMINDS.search(joint) or (before is not None and before.mood != Mood.STATEMENT)
        return Mood.QUESTION if asked and not aside else Mood.STATEMENT
    return Mood.QUESTION if asked else before.mood if before else Mood.STATEMENT


def _is_half_a_subject(words: str, rest: str) -> bool:
    """Tell "My wife" in "My wife and I need a hotel"."""
    return (
        len(words.split()) <= 3 and not is_whole_clause(words) and rest[:7].lower().startswith((" and i ", " and my"))
    )


def _stands_apart(before: Part, piece: Part, sentence: str) -> bool:
    """Tell whether two statements are merely listed, so that each is true without the other."""
    listed = sentence[before.end : piece.start].strip(" ,;").lower() in ("", "and")
    whole = bool(before.clauses) and piece.clauses == ((piece.start, piece.end),)
    return piece.mood == Mood.STATEMENT and listed and whole and not is_tied(sentence[before.start : piece.end])

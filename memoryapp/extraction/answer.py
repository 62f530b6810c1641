"""What a model's answer is taken to mean. Whatever it misses or is doubted for falls back on the person's own words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from memoryapp.common.choices import Kind, Origin
from memoryapp.extraction import grounding, lasting
from memoryapp.extraction.found import MODEL, FoundFact, Outcome
from memoryapp.extraction.turns import ReadTurn
from memoryapp.llm.replies import ANY_CASE
from memoryapp.models import Record
from memoryapp.records import review_policy, support
from memoryapp.text import authorship, checks, relative_dates, spans
from memoryapp.text.normalise import one_line, plain
from memoryapp.text.sentences import gist, sentences
from memoryapp.text.spans import Span

_KINDS = {"fact": Kind.REPORT, "preference": Kind.PREFERENCE, "request": Kind.WORKING, "inference": Kind.INFERENCE}
# The model is asked for no other field, and one that it adds anyway costs nothing.
_SHAPE = ConfigDict(strict=True, json_schema_extra={"additionalProperties": False})


class Memory(BaseModel):
    model_config = _SHAPE
    quote: str
    text: str
    kind: Annotated[Literal["fact", "preference", "request", "inference"], ANY_CASE]
    relation: Annotated[Literal["new", "same", "replaces", "differs"], ANY_CASE]
    other: str | None


class Answer(BaseModel):
    model_config = _SHAPE
    memories: list[Memory]


def checked(memory: Memory, read: ReadTurn, known: Mapping[str, Record], day: date) -> FoundFact | None:
    """Check one of the model's memories against the turn. Return None if it quotes nothing that the person said."""
    span, text = _place_of(memory.quote, read.reading.own), one_line(memory.text)
    quote = read.reading.own[slice(*span)] if span else ""
    if not (span and grounding.says_something(quote) and grounding.says_something(text)):
        return None
    head = read.turn.given
    message = checks.Original(read.reading.own, head.qualifications, head.speaker or "")
    said = message.around(quote)
    passage, clauses = " ".join(said.sentences), [clause.text for clause in checks.drawn_on(text, [said])]
    kind = _kind(_KINDS[memory.kind], clauses, passage)
    if kind == Kind.WORKING:
        # A working note is never reviewed, so it holds the person's own sentence and none of the model's words.
        return FoundFact(span, relative_dates.dated(passage, day), passage, kind, Origin.MODEL)
    findings, earlier = review_policy.examine_quoted(text, (), quote, message), []
    if findings.flags and (lent := _lent(text, passage, read.before)):
        sources = [checks.Original(" ".join([*lent.values(), passage]), head.qualifications, message.speaker)]
        wider = review_policy.with_rules(support.check(text, (), sources), text, (), sources)
        if not wider.flags and gist(text) & gist(quote):
            findings, earlier = wider, [turn for turn in lent if turn.current.origin == Origin.PERSON]
    dated = relative_dates.dated(text, day)
    if dated == text and len(days := relative_dates.days_named(" ".join(clauses), day)) == 1:
        dated = f"{text.rstrip('.。')} ({days[0]})"
    replaces = known.get((memory.other or "").lower()) if memory.relation == "replaces" else None
    return FoundFact(span, dated, text, kind, Origin.MODEL, findings, earlier, replaces)


def merged(read: ReadTurn, told: Sequence[FoundFact]) -> tuple[list[FoundFact], list[Outcome]]:
    """Choose between the person's words and the model's, so that every fact is kept, and kept once."""
    kept: list[FoundFact] = []
    for own in read.facts:
        rivals = [fact for fact in told if _overlap(fact.span, own.span)]
        sound = [fact for fact in rivals if not fact.waits and fact.kind != Kind.WORKING]
        together = " ".join(f"{fact.said.rstrip('.')}." for fact in sound)
        reworded = bool(sound) and plain(sound[0].said) != plain(own.text)
        if reworded and grounding.covers(together, read.turn.given.text[slice(*own.span)]):
            # The rules are surer than a model of what is a preference.
            kept += [replace(fact, kind=own.kind) if own.kind == Kind.PREFERENCE else fact for fact in sound]
        else:
            kept.append(replace(own, replaces=next((fact.replaces for fact in rivals if fact.replaces), None)))
    dropped = []
    for fact in told:
        if any(fact.text == chosen.text and chosen.origin == Origin.MODEL for chosen in kept):
            continue
        if reason := _against(fact, read):
            dropped.append(Outcome("dropped", MODEL, reason))
        else:
            kept.append(fact)
    return sorted({plain(fact.text): fact for fact in kept}.values(), key=lambda fact: fact.span), dropped


def is_beside_own_words(fact: FoundFact, read: ReadTurn) -> bool:
    return any(_overlap(fact.span, own.span) for own in read.facts)


def _against(fact: FoundFact, read: ReadTurn) -> str | None:
    if is_beside_own_words(fact, read):
        return "doubted" if fact.findings.flags else "own_words_kept"
    if fact.kind == Kind.WORKING:
        return None
    if fact.waits and not any(_overlap(fact.span, stated) for stated in read.reading.statements):
        return "doubted"
    quote = read.turn.given.text[slice(*fact.span)]
    # A text that the checks doubt may be about anything, so it is the quote that must be worth a review.
    if lasting.scores([quote if fact.waits else fact.said])[0] < lasting.SURELY_NOT:
        return "not_lasting"
    return None


def _lent(text: str, passage: str, before: Sequence[Record]) -> dict[Record, str]:
    """Return the earlier sentences that have words of the text which its passage lacks. An assistant only asks."""
    missing, lent = gist(text) - gist(passage), {}
    for turn in before:
        said = turn.given.text
        own = sentences(authorship.blanked(said, list(authorship.not_their_own(said))))
        usable = [sentence for sentence in own if turn.current.origin == Origin.PERSON or sentence.endswith("?")]
        if holding := [sentence for sentence in usable if missing & gist(sentence)]:
            lent[turn] = " ".join(holding[-2:])
    return lent


def _overlap(one: Span, other: Span) -> bool:
    return len(spans.merged([one, other])) == 1 and one[1] != other[0] and other[1] != one[0]


def _place_of(quote: str, message: str) -> Span | None:
    """Find the quote in the message. Case, spacing, apostrophes and a final stop may differ."""
    letters = "".join(quote.split()).rstrip(".。")
    pattern = r"\s*".join("['\u2019]" if letter in "'\u2019" else re.escape(letter) for letter in letters)
    match = re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", message, re.IGNORECASE) if letters else None
    return match.span() if match else None


def _kind(claimed: Kind, clauses: Sequence[str], passage: str) -> Kind:
    if claimed == Kind.REPORT and clauses and all(map(checks.is_question, clauses)):
        return Kind.WORKING
    if claimed != Kind.PREFERENCE:
        return claimed
    if grounding.is_for_once(clauses):
        return Kind.WORKING
    if grounding.may_be_lasting(passage):
        return claimed
    return _kind(Kind.REPORT, clauses, passage)

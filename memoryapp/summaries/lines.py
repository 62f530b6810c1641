"""Checks one line of a model's summary against its own sources, and chooses the section that they can support."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memoryapp.records.review_policy import QUALIFICATION_LOST, SENSITIVE, UNSUPPORTED
from memoryapp.summaries.sources import SummarySource, Weight
from memoryapp.text import checks
from memoryapp.text.checks import Original, Qualifier
from memoryapp.text.sentences import clauses, gist, sentences
from memoryapp.text.terms import any_of


class Section(StrEnum):
    FACTS = "facts"
    REQUESTS = "requests"
    QUESTIONS = "open_questions"
    STEPS = "proposed_steps"
    DECISIONS = "decisions"
    COMPLETED = "completed_actions"


HEADINGS = {
    Section.FACTS: "Supported facts:",
    Section.REQUESTS: "Requests:",
    Section.QUESTIONS: "Open questions:",
    Section.STEPS: "Proposed steps:",
    Section.DECISIONS: "Decisions:",
    Section.COMPLETED: "Completed actions:",
}
_SETTLED = (Section.FACTS, Section.DECISIONS, Section.COMPLETED)
_ORDER = re.compile(
    r"\b(?:please|kindly|(?:can|could|would|will) you|i (?:want|need)|(?:'d|would) like)\b|请|帮我"
    r"|^\W*(?:(?:ok|okay|yes|now|then|and|also|just),? )*(?:add|approve|book|buy|call|cancel|change|check|create|delete"
    r"|deploy|email|find|fix|get|give|go ahead|help|make|move|order|pay|put|refund|remind|remove|reserve|run|schedule"
    r"|send|set|ship|show|tell|update|write)\b(?! (?:is|was|are|were|has|\d)\b|\W*$|\W*:)",
    re.IGNORECASE,
)
_UNKNOWN = any_of("unknown|unclear|undecided|pending|queued|tbd|null", "未知|待定")
_FAILED = any_of(r"fail\w*|error|false|denied|declined|rejected|refused|timed out", "失败")
# The only words that a line may add to those of its sources.
_FRAMING = gist("asks asked requests requested whether wants thinks suggests suggested offers offered proposes told")


@dataclass(frozen=True)
class SummaryLine:
    """`caveat` is code's own note on how far the line can be relied on."""

    section: Section
    text: str
    sources: Sequence[SummarySource]
    flags: Sequence[str] = ()
    caveat: str | None = None


def check(section: Section, text: str, cited: Sequence[SummarySource]) -> SummaryLine:
    """Return the line with the sources that bear it out, a section that they can support, and its flags."""
    sources = _witnesses(section, text, cited)
    originals = [Original(source.text, source.qualifications) for source in sources]
    drawn = checks.drawn_on(text, originals)
    by_others = [Original(source.text, source.qualifications) for source in sources if source.weight != Weight.OUTCOME]
    asked = any(_asks(clause.text) for clause in drawn if clause.source in by_others)
    said = " ".join(dict.fromkeys(clause.sentence for clause in drawn))
    unsettled = [words for words in (_UNKNOWN, _FAILED) if words.search(said)]
    raised = {
        QUALIFICATION_LOST: checks.drops_qualification(text, (), originals)
        or (asked and not (_asks(text) or Qualifier.REQUEST.kept_in(text)))
        or not all(words.search(text) for words in unsettled),
        UNSUPPORTED: not _grounded(text, sources),
        SENSITIVE: checks.is_sensitive(text, [sentence for source in originals for sentence in source.sentences]),
    }
    flags = [flag for flag, applies in raised.items() if applies]
    weights = {source.weight for source in sources}
    if Weight.UNKNOWN in weights:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, "value unknown")
    if Weight.CLAIM in weights and section in _SETTLED:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, "not confirmed")
    if section in _SETTLED and (asked or (by_others and _asks(text))):
        section = Section.REQUESTS
    elif section in _SETTLED and _UNKNOWN in unsettled:
        section = Section.QUESTIONS
    elif section == Section.COMPLETED and (weights != {Weight.OUTCOME} or unsettled):
        section = Section.FACTS
    return SummaryLine(section, text, sources, flags)


def _witnesses(section: Section, text: str, cited: Sequence[SummarySource]) -> Sequence[SummarySource]:
    """Return one source that bears out all of the line, or else those it draws on. Being cited proves nothing."""
    first = Weight.OUTCOME if section == Section.COMPLETED else Weight.STATEMENT
    for source in sorted(cited, key=lambda source: (source.weight != first, source.weight == Weight.CLAIM)):
        if _grounded(text, [source]):
            return [source]
    return [source for source in cited if gist(text) & gist(source.text)] or cited


def _asks(clause: str) -> bool:
    return checks.is_question(clause) or Qualifier.REQUEST.stated_in(clause) or bool(_ORDER.search(clause))


def _grounded(text: str, sources: Sequence[SummarySource]) -> bool:
    """Tell whether each clause takes all its terms from one clause, as true words can be joined into a false claim."""
    parts = [clause for sentence in sentences(text) for clause in clauses(sentence)]
    return bool(gist(text)) and all(any(_says(source, part) for source in sources) for part in parts if gist(part))


def _says(source: SummarySource, clause: str) -> bool:
    speaker, notes = source.speaker or "", " ".join(source.qualifications)
    claimed = gist(clause) - gist(speaker) - _FRAMING
    return any(
        claimed <= gist(f"{part} {notes}")
        and checks.keeps_order(clause, part)
        and checks.supports(
            clause, f"{part} {notes}", Original(f"{sentence}\n{notes}"), f"{source.text} {notes}", speaker
        )
        for sentence in sentences(source.text)
        for part in clauses(sentence)
    )

"""Checks one line of a model's summary against its own sources, and chooses the section that they can support."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memoryapp.records import support
from memoryapp.records.review_policy import QUALIFICATION_LOST, with_rules
from memoryapp.records.support import Findings
from memoryapp.summaries.sources import SummarySource, Weight
from memoryapp.text import checks
from memoryapp.text.checks import Original, Qualifier
from memoryapp.text.sentences import gist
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


@dataclass(frozen=True)
class SummaryLine:
    """`caveat` is code's own note on how far the line can be relied on."""

    section: Section
    text: str
    sources: Sequence[SummarySource]
    flags: Sequence[str] = ()
    judge_score: float | None = None
    caveat: str | None = None


def check(section: Section, text: str, cited: Sequence[SummarySource]) -> SummaryLine:
    """Return the line with the sources that bear it out, a section that they can support, and its flags."""
    originals, found = _witnesses(section, text, cited)
    sources = list(originals.values())
    drawn = checks.drawn_on(text, list(originals))
    by_others = [original for original, source in originals.items() if source.weight != Weight.OUTCOME]
    asked = any(_asks(clause.text) for clause in drawn if clause.source in by_others)
    said = " ".join(dict.fromkeys(clause.sentence for clause in drawn))
    unsettled = [words for words in (_UNKNOWN, _FAILED) if words.search(said)]
    flags = with_rules(found, text, (), list(originals)).flags
    settles_request = asked and not (_asks(text) or Qualifier.REQUEST.kept_in(text))
    if settles_request or not all(words.search(text) for words in unsettled):
        flags = list(dict.fromkeys([QUALIFICATION_LOST, *flags]))
    weights = {source.weight for source in sources}
    if Weight.UNKNOWN in weights:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, found.judge_score, "value unknown")
    if Weight.CLAIM in weights and section in _SETTLED:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, found.judge_score, "not confirmed")
    if section in _SETTLED and (asked or (by_others and _asks(text))):
        section = Section.REQUESTS
    elif section in _SETTLED and _UNKNOWN in unsettled:
        section = Section.QUESTIONS
    elif section == Section.COMPLETED and (weights != {Weight.OUTCOME} or unsettled):
        section = Section.FACTS
    return SummaryLine(section, text, sources, flags, found.judge_score)


def _witnesses(
    section: Section, text: str, cited: Sequence[SummarySource]
) -> tuple[dict[Original, SummarySource], Findings]:
    """Find one source that bears out all of the line, or else those it draws on. Being cited proves nothing."""
    first = Weight.OUTCOME if section == Section.COMPLETED else Weight.STATEMENT
    related = [source for source in cited if gist(text) & gist(source.text)] or cited
    originals = {Original(source.text, source.qualifications, source.speaker or ""): source for source in related}
    by_weight = sorted(originals.items(), key=lambda pair: (pair[1].weight != first, pair[1].weight == Weight.CLAIM))
    for original, source in by_weight if len(originals) > 1 else ():
        if not (found := support.check(text, (), [original])).flags:
            return {original: source}, found
    return originals, support.check(text, (), list(originals))


def _asks(clause: str) -> bool:
    return checks.is_question(clause) or Qualifier.REQUEST.stated_in(clause) or bool(_ORDER.search(clause))

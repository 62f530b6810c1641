"""Checks one line of a model's summary against its own sources, and settles the section in which it may stand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memoryapp.records.review_policy import QUALIFICATION_LOST, SENSITIVE, UNSUPPORTED
from memoryapp.summaries.by_quoting import SummarySource
from memoryapp.summaries.sections import Role, Section
from memoryapp.text.checks import retelling, sensitive, support
from memoryapp.text.checks.qualifications import REQUEST
from memoryapp.text.sentences import clauses, gist, sentences

_SETTLED = (Section.FACTS, Section.DECISIONS, Section.COMPLETED)
_ORDER = re.compile(
    r"\b(?:please|kindly|(?:can|could|would|will) you|i (?:want|need)|(?:'d|would) like)\b|请|帮我"
    r"|^\W*(?:(?:ok|okay|yes|now|then|and|also|just),? )*(?:add|approve|book|buy|call|cancel|change|check|create|delete"
    r"|deploy|email|find|fix|get|give|go ahead|help|make|move|order|pay|put|refund|remind|remove|reserve|run|schedule"
    r"|send|set|ship|show|tell|update|write)\b(?! (?:is|was|are|were|has|\d)\b|\W*$|\W*:)",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(r"\b(?:unknown|unclear|undecided|pending|queued|tbd|null)\b|未知|待定", re.IGNORECASE)
_FAILED = re.compile(r"\b(?:fail\w*|error|false|denied|declined|rejected|refused|timed out)\b|失败", re.IGNORECASE)
_NAME_OR_NUMBER = re.compile(r"\b(?:[A-Z]\w+|\d+)")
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
    """The line with the sources that bear it out, in a section that they can support, and with its flags."""
    sources = _witnesses(section, text, cited)
    retold = [_retold(source) for source in sources]
    drawn = list(retelling.retold(text, retold))
    by_others = [_retold(source) for source in sources if source.role != Role.OUTCOME]
    asked = any(_asks(clause.text) for clause in drawn if clause.source in by_others)
    said = " ".join(dict.fromkeys(clause.sentence for clause in drawn))
    unsettled = [words for words in (_UNKNOWN, _FAILED) if words.search(said)]
    raised = {
        QUALIFICATION_LOST: retelling.loses_qualification(text, (), retold)
        or (asked and not (_asks(text) or REQUEST.keeps.search(text)))
        or not all(words.search(text) for words in unsettled),
        UNSUPPORTED: not _grounded(text, sources),
        SENSITIVE: sensitive.is_sensitive(text, [each for source in retold for each in source.sentences]),
    }
    flags = [flag for flag, applies in raised.items() if applies]
    roles = {source.role for source in sources}
    if Role.UNKNOWN in roles:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, "value unknown")
    if Role.CLAIM in roles and section in _SETTLED:
        return SummaryLine(Section.QUESTIONS, text, sources, flags, "not confirmed")
    if section in _SETTLED and (asked or (by_others and _asks(text))):
        section = Section.REQUESTS
    elif section in _SETTLED and _UNKNOWN in unsettled:
        section = Section.QUESTIONS
    elif section == Section.COMPLETED and (roles != {Role.OUTCOME} or unsettled):
        section = Section.FACTS
    return SummaryLine(section, text, sources, flags)


def _witnesses(section: Section, text: str, cited: Sequence[SummarySource]) -> Sequence[SummarySource]:
    """One source that bears the whole line out, or else all that it draws on: a citation lends no standing."""
    first = Role.OUTCOME if section == Section.COMPLETED else Role.STATEMENT
    for source in sorted(cited, key=lambda each: (each.role != first, each.role == Role.CLAIM)):
        if _grounded(text, [source]):
            return [source]
    return [source for source in cited if gist(text) & gist(source.text)] or cited


def _retold(source: SummarySource) -> retelling.Original:
    return retelling.Original(sentences(source.text), source.qualifications)


def _asks(clause: str) -> bool:
    return bool(retelling.is_question(clause) or REQUEST.opens.search(clause) or _ORDER.search(clause))


def _grounded(text: str, sources: Sequence[SummarySource]) -> bool:
    """Each clause takes all its terms from one clause, so that true words cannot be joined into a false claim."""
    parts = [clause for sentence in sentences(text) for clause in clauses(sentence)]
    return bool(gist(text)) and all(any(_says(source, part) for source in sources) for part in parts if gist(part))


def _says(source: SummarySource, clause: str) -> bool:
    speaker, notes = source.speaker or "", " ".join(source.qualifications)
    claimed = gist(clause) - gist(speaker) - _FRAMING
    return any(
        claimed <= gist(f"{part} {notes}")
        and _same_order(clause, part)
        and support.follows(clause, f"{part} {notes}", [sentence, notes], f"{source.text} {notes}", speaker)
        for sentence in sentences(source.text)
        for part in clauses(sentence)
    )


def _same_order(clause: str, original: str) -> bool:
    """Names and numbers that change places change who did what."""
    told, said = (list(dict.fromkeys(filter(gist, _NAME_OR_NUMBER.findall(each)))) for each in (clause, original))
    return [word for word in told if word in said] == [word for word in said if word in told]

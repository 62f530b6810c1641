"""Whether a write takes effect at once, or waits for review."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memoryapp.rules import qualifications
from memoryapp.rules.sameness import plain
from memoryapp.rules.terms import terms
from memoryapp.rules.vocabulary import Kind, Origin

QUALIFICATION_LOST = "qualification_lost"
UNSUPPORTED = "unsupported"
NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\d+")
SUBJECT_WORDS = "user person says said"


@dataclass(frozen=True)
class Basis:
    """A record that the write depends on."""

    text: str
    qualifications: Sequence[str]
    owners_message: bool


@dataclass(frozen=True)
class Write:
    kind: str
    origin: str
    text: str
    qualifications: Sequence[str]
    quote: str | None
    bases: Sequence[Basis]
    handle: str
    shared: bool
    correction: bool
    by_maintainer: bool
    by_agent: bool
    trusted: bool
    assistant_writes: str


@dataclass(frozen=True)
class Verdict:
    active: bool
    flags: list[str]


def judge(write: Write) -> Verdict:
    may_write_here = write.by_maintainer or not write.shared
    if write.origin != Origin.MODEL:
        return Verdict(may_write_here, [])
    if write.kind == Kind.WORKING or (write.kind == Kind.MESSAGE and not write.correction):
        return Verdict(may_write_here, [])
    flags = _flags(write)
    return Verdict(may_write_here and not flags and _is_supported(write), flags)


def stricter(purpose_setting: str, own_setting: str | None) -> str:
    return "review" if "review" in (purpose_setting, own_setting) else "supported"


def _is_supported(write: Write) -> bool:
    states_a_fact = write.kind in (Kind.REPORT, Kind.PREFERENCE)
    if write.assistant_writes == "review" or (write.by_agent and write.correction):
        return False
    if write.trusted and states_a_fact:
        return True
    if write.kind == Kind.SUMMARY:
        return bool(write.bases) and not write.by_agent
    may_quote = states_a_fact or (write.correction and write.kind != Kind.MESSAGE)
    return may_quote and not write.by_agent and quoted_message(write.quote, write.bases) is not None


def quoted_message(quote: str | None, bases: Sequence[Basis]) -> Basis | None:
    """The owner's message in which the quote stands."""
    words = plain(quote or "")
    return next((basis for basis in bases if words and basis.owners_message and words in plain(basis.text)), None)


def _flags(write: Write) -> list[str]:
    flags = []
    message = quoted_message(write.quote, write.bases)
    sources = write.bases if write.kind == Kind.SUMMARY else [message] if message else []
    kept = set(terms(" ".join([write.text, *write.qualifications])))
    needed = [each for source in sources for each in (*source.qualifications, *qualifications.find(source.text))]
    if any(not kept.issuperset(terms(each)) for each in needed):
        flags.append(QUALIFICATION_LOST)
    if message and write.kind != Kind.SUMMARY and not _follows_from(write, message):
        flags.append(UNSUPPORTED)
    return flags


def _follows_from(write: Write, message: Basis) -> bool:
    """A real quote proves nothing about a text that has little to do with it, or adds a name or a number."""
    subject = set(terms(f"{write.handle} {SUBJECT_WORDS}"))
    claimed = set(terms(write.text)) - subject
    particulars = set(terms(" ".join(NAME_OR_NUMBER.findall(write.text)))) - subject
    return particulars <= set(terms(message.text)) and 3 * len(claimed & set(terms(write.quote or ""))) > len(claimed)

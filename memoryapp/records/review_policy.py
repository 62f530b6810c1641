"""Whether a write takes effect at once, or waits for review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memoryapp.common.choices import Kind, Origin
from memoryapp.records import support
from memoryapp.records.support import Findings
from memoryapp.text import checks
from memoryapp.text.normalise import plain

QUALIFICATION_LOST = "qualification_lost"
SENSITIVE = "sensitive"


@dataclass(frozen=True)
class ParentText:
    """A record that the write depends on."""

    text: str
    qualifications: Sequence[str]
    owners_message: bool
    speaker: str = ""

    @cached_property
    def source(self) -> checks.Original:
        return checks.Original(self.text, self.qualifications, self.speaker)


@dataclass(frozen=True)
class Write:
    """All that the checks go by."""

    kind: str
    origin: str
    text: str
    qualifications: Sequence[str]
    quote: str | None
    bases: Sequence[ParentText]
    handle: str
    correction: bool
    by_agent: bool
    trusted: bool


@dataclass(frozen=True)
class Verdict:
    active: bool
    findings: Findings


def verdict_on(write: Write, found: Findings | None = None, *, ask_judge: bool = True) -> Verdict:
    """Flag a model's write, and say whether it may take effect at once where the settings let any do so.

    A caller that holds a lock gives what was `found` before it was taken, or does without the judge.
    """
    if not is_checked(write):
        return Verdict(True, Findings([]))
    found = found or examine(write, ask_judge=ask_judge)
    return Verdict(not found.flags and _is_supported(write), found)


def is_checked(write: Write) -> bool:
    passing = write.kind == Kind.WORKING or (write.kind == Kind.MESSAGE and not write.correction)
    return write.origin == Origin.MODEL and not passing


def _is_supported(write: Write) -> bool:
    states_a_fact = write.kind in (Kind.REPORT, Kind.PREFERENCE)
    if write.by_agent and write.correction:
        return False
    if write.trusted and states_a_fact:
        return True
    if write.kind == Kind.SUMMARY:
        return bool(write.bases) and not write.by_agent
    may_quote = states_a_fact or (write.correction and write.kind != Kind.MESSAGE)
    return may_quote and not write.by_agent and quoted_message(write.quote, write.bases) is not None


def quoted_message(quote: str | None, bases: Sequence[ParentText]) -> ParentText | None:
    """Return the owner's message that holds the quote."""
    words = plain(quote or "")
    return next((basis for basis in bases if words and basis.owners_message and words in plain(basis.text)), None)


def examine(write: Write, *, ask_judge: bool = True) -> Findings:
    quote = write.quote or ""
    if write.kind == Kind.SUMMARY:
        sources = [basis.source for basis in write.bases]
    elif message := quoted_message(quote, write.bases):
        return examine_quoted(write.text, write.qualifications, quote, message.source, ask_judge=ask_judge)
    else:
        # An agent has no stored message to quote, so its quote is all there is to compare with.
        sources = [checks.Original(quote, speaker=write.handle)] if write.by_agent and quote else []
    found = support.check(write.text, write.qualifications, sources, vouched=True, ask=ask_judge and bool(sources))
    return with_rules(found, write.text, write.qualifications, sources)


def examine_quoted(
    text: str, declared: Sequence[str], quote: str, message: checks.Original, *, ask_judge: bool = True
) -> Findings:
    """Check a fact against the sentences that hold its quote, and the one before, which may say who "she" is."""
    sources = [message.around(quote, lead=1)]
    return with_rules(support.check(text, declared, sources, ask=ask_judge), text, declared, sources)


def with_rules(found: Findings, text: str, declared: Sequence[str], sources: Sequence[checks.Original]) -> Findings:
    """Add the flags for a dropped qualification and for a sensitive text."""
    said = [sentence for source in sources for sentence in source.sentences]
    lost = [QUALIFICATION_LOST] if checks.drops_qualification(text, declared, sources) else []
    sensitive = [SENSITIVE] if checks.is_sensitive(text, said) else []
    return Findings([*lost, *found.flags, *sensitive], found.judge_score)

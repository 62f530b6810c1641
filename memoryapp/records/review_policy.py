"""Whether a write takes effect at once, or waits for review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memoryapp.common.choices import Kind, Origin
from memoryapp.text import checks
from memoryapp.text.normalise import plain

QUALIFICATION_LOST = "qualification_lost"
UNSUPPORTED = "unsupported"
SENSITIVE = "sensitive"


@dataclass(frozen=True)
class ParentText:
    """A record that the write depends on."""

    text: str
    qualifications: Sequence[str]
    owners_message: bool

    @cached_property
    def source(self) -> checks.Original:
        return checks.Original(self.text, self.qualifications)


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
    flags: list[str]


def judge(write: Write) -> Verdict:
    """Flag a model's write, and say whether it may take effect at once where the settings let any do so."""
    flags = flags_of(write) if is_checked(write) else []
    return Verdict(not is_checked(write) or (not flags and _is_supported(write)), flags)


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


def flags_of(write: Write) -> list[str]:
    message = None if write.kind == Kind.SUMMARY else quoted_message(write.quote, write.bases)
    quote = write.quote or ""
    if write.kind == Kind.SUMMARY:
        sources = [each.source for each in write.bases]
    elif message:
        sources = [message.source.around(quote)]
    else:
        # An agent has no stored message to quote, so its quote is all there is to compare with.
        sources = [checks.Original(quote)] if write.by_agent and quote else []
    said = [sentence for source in sources for sentence in source.sentences]
    raised = {
        QUALIFICATION_LOST: checks.drops_qualification(write.text, write.qualifications, sources),
        UNSUPPORTED: message and not checks.supports(write.text, quote, sources[0], message.text, write.handle),
        SENSITIVE: checks.is_sensitive(write.text, said),
    }
    return [flag for flag, applies in raised.items() if applies]

"""What every entry goes through, whatever file it came from: it loses stray codes, and gains its headings."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from memoryapp.common import limits
from memoryapp.common.choices import Kind
from memoryapp.imports.readers.base import OFFERED, SKIPPED, TOO_LONG, Candidate, Reading, hold, skip

# ChatGPT wraps a name that it links, and each citation, in characters for private use.
LINKED_NAME = re.compile('\ue200\\w*entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
CODES = re.compile(
    " ?\ue200[^\ue200\ue201]*\ue201| ?【[\\d:]+†[^【】]*】|[\ue200-\ue206]"
    # A terminal's colours and links, then any other control character but those of layout.
    r"|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0e-\x1f\x7f\ufeff\ud800-\udfff]"
)
CODE_SPAN = re.compile(r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`]*`", re.S)
TAG = re.compile(r"<[/!?]?[A-Za-z][\w:-]*(?:\s[^<>]*)?/?>")
MARKUP = re.compile(
    r"</[A-Za-z][\w:-]*>|<(?:br|hr) ?/?>|<[A-Za-z]+ [\w-]+=[\"']"
    # JSON or a Python value, whole or one line of it.
    r"""|\A(?:\w+ = )?[\[\s]*\{\s*\\?["'][^\n]{0,200}?["']\s*:|\A\[\s*["'].*["']\s*\],?\Z"""
    r"""|\A["'][\w-]+["']: (?:["'\[{].*|\w+,)\Z""",
    re.S,
)
# Things of which a person usually has one at a time.
ONE_AT_A_TIME = re.compile(
    r"(?:(?:the )?user(?:'s)? |i |my )?(?:now |currently )?(?:(live)s? in|(work)s? (?:at|for)|(name) is) (.{1,80})",
    re.I,
)

_SAYS_NOTHING = (
    r"my|your|the|all|a|of|and|saved|stored|exported|export|list|memory|memories|notes|facts|information|other|misc|"
    r"user|about|me|you|what|i|know|remember|things|to|chatgpt|claude|gemini|agents|md|index"
)
_SORTS = (
    r"instructions|identity|career|projects|preferences|demographics?|interests|relationships|dated|events|plans|"
    r"personal|purpose|work|context|"
    r"top of mind|brief history|recent months|earlier|long-term background|profile|general"
)
# A heading such as "My memories", and one such as "Preferences", which adds nothing to a whole sentence.
EMPTY_HEADING = re.compile(rf"(?:(?:{_SAYS_NOTHING})\b[ &,/:.]*){{1,8}}", re.I)
SORTING_HEADING = re.compile(rf"(?:(?:{_SORTS}|{_SAYS_NOTHING})\b[ &,/:.]*){{1,8}}", re.I)
SENTENCE_ENDS = (".", "!", "?", "。")


def without_codes(text: str) -> str:
    return CODES.sub("", LINKED_NAME.sub(r"\1", text))


def cleaned(text: str) -> str:
    return without_codes(text).strip()


def heading_for(text: str, section: Sequence[str]) -> str | None:
    """Join the headings that an entry needs: "Peanuts" means nothing without "Foods I must avoid"."""
    needless = SORTING_HEADING if text.endswith(SENTENCE_ENDS) else EMPTY_HEADING
    titles = (re.sub(r"^\d\d?[.)] ", "", " ".join(cleaned(title).split())) for title in section)
    return " / ".join(title for title in titles if title and not needless.fullmatch(title)) or None


def checked(candidates: Iterable[Candidate], reading: Reading, if_none: str | None = None) -> Iterator[Candidate]:
    """Tidy each entry, mark those that seem to contradict an earlier one, and finish the warnings."""
    claims: dict[tuple[str | None, ...], tuple[str, str | None]] = {}
    for candidate in candidates:
        if_none = None
        if len(candidate.text) > limits.TEXT_CHARS:
            yield skip(candidate.text, str(candidate.location), TOO_LONG)
            continue
        candidate.text = cleaned(candidate.text)
        if candidate.kind != Kind.MESSAGE and candidate.disposition != SKIPPED:
            _keep_markup_out(candidate)
            _note_conflict(candidate, claims, reading)
        if candidate.heading:
            is_block = candidate.text.startswith(("```", "~~~", "|"))
            candidate.text = candidate.heading + (":\n" if is_block else ": ") + candidate.text
        yield candidate
    reading.add_noted_faults()
    if if_none:
        reading.warnings.append(if_none)


def _keep_markup_out(candidate: Candidate) -> None:
    if not any(char.isalnum() or unicodedata.category(char) == "So" for char in TAG.sub("", candidate.text)):
        candidate.disposition, candidate.reason = SKIPPED, "It holds only markup or punctuation, and no words."
    elif MARKUP.search(CODE_SPAN.sub("", candidate.text)):
        hold(candidate, "It looks like a web page's markup or a program's data, rather than a memory.")


def _note_conflict(
    candidate: Candidate, claims: dict[tuple[str | None, ...], tuple[str, str | None]], reading: Reading
) -> None:
    if candidate.disposition == OFFERED and (claim := ONE_AT_A_TIME.match(" ".join(candidate.text[:200].split()))):
        topic = next(word for word in claim.groups() if word).lower()
        value = claim[4].lower().rstrip(". ")
        about = (candidate.applies_to, candidate.heading, topic)
        first, location = claims.setdefault(about, (value, candidate.location))
        if not (value.startswith(first) or first.startswith(value)):
            candidate.reason = f"Possible conflict with {location}."
            reading.warn("Possible conflict: check which is true now", f"{location} and {candidate.location}")

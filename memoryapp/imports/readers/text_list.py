"""Reads a pasted or Markdown list: an entry for each bullet, dated line or paragraph, with its nested lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import BinaryIO

from memoryapp.common import limits
from memoryapp.common.choices import Kind
from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import (
    NOT_A_MEMORY,
    TOO_LONG,
    Candidate,
    DateOrder,
    Progress,
    Reading,
    Unreadable,
    hold,
    skip,
)
from memoryapp.imports.readers.files import read_lines
from memoryapp.imports.readers.own_markdown import exported_item
from memoryapp.imports.readers.tidy import SENTENCE_ENDS, checked, heading_for, without_codes
from memoryapp.text import markdown
from memoryapp.text.markdown import Line, Role

MARKER = re.compile(r"(?:[-*+–—](?:\s+|$)|[•◦▪●‣·]\s*|(?P<number>\d{1,7})[.)]\s+)(?:\[[ xX]\]\s+)?")
DATED = re.compile(
    r"\*{0,2}\[(?P<bracketed>[^\[\]]{1,40})\](?!\()\*{0,2}\s*(?:[-–—−:.]{1,2}(?:\s+|$)|[–—:])?"
    r"|(?P<bare>\d{4}-\d\d-\d\d)(?:\s+[-–—]|:)\s+"
)
DATE_LIKE = re.compile(r"\d{4}|\d[/.-]\d\d?[/.-]\d|^yyyy", re.I)
BOLD = re.compile(r"(?:\d\d?\. )?(?:\*\*|__)([^*_]{0,60}[^*_.!?])(?:\*\*|__):?")
RULE = re.compile(r"[-=*_][-=*_ ]{2,}|[§¶⁂]+")
TABLE_RULE = re.compile(r"(?=.*\|)[|: ]*-[-|: ]*")
EVIDENCE = re.compile(r"\*{0,2}(?:evidence|date)\*{0,2}:", re.I)
EVIDENCE_DATE = re.compile(r"\bdate:\** ?\[?([^\[\]\n]{1,40}?)\]?\.?$", re.I | re.M)
FOOTER = re.compile(r"\**imported from:\** ?\[?(\w[\w .-]{0,40}?)[\].*]*", re.I)
INCLUDE = re.compile(r"(?<!\S)@(?:[\w~.-]{0,60}/[\w~./-]{0,120}\w|[\w-]{1,60}\.(?:md|txt|json)\b)")

GREETING = re.compile(
    r"(?:(?:sure|certainly|of course|okay|absolutely)[!,.] ?)?"
    r"(?:(?:here(?: is| are|['’]s)|below (?:is|are)) .{0,200}(?::|(?:stored|memor|remember|about you).{0,100}))?",
    re.I,
)
CLOSING = re.compile(
    r"(?:let me know if you(?:['’]d| would| want| need)|would you like me to|"
    r"(?:this|that)(?: is|['’]s) (?:not )?(?:the |a )?(?:complete|full) "
    r"(?:set|list)|(?:this|that)(?: is|['’]s) (?:everything|all) i (?:have|know|remember)|more entries remain)",
    re.I,
)
SIGN_OFF = re.compile(
    r"(?:i )?hope (?:this|that|it) helps|(?:is there )?anything else\b|feel free to|(?:just |please )?let me know\b|"
    r"(?:do you )?want me to|if you(?:['’]d| would)? (?:like|want|need)\b|(?:happy|glad) to help|shall i\b",
    re.I,
)
# Below the list's last entry, this much is enough to doubt a paragraph.
TO_THE_READER = re.compile(r"\byou\b|\blet me know\b|\?$", re.I)
# No sentence ends in one of these, so the next line goes on with it.
DANGLING = re.compile(r"(?:,|\b(?:a|an|the|and|or|but|of|to|with|my|their|that|if|because))$")
INCOMPLETE = re.compile(
    r"(?:not|n['’]t) (?:the |a )?(?:complete|full|everything)|incomplete|(?<!no )more (?:entries |memories )?remain",
    re.I,
)
PLACEHOLDER = re.compile(
    r"\(?(?:(?:no|nothing)\b.{0,80}\b(?:stored|saved|recorded|on record|in memory)(?: yet)?|none|n/a)[.)]*", re.I
)
ECHO = re.compile(r"\b(?:this|the (?:entire|whole)) export\b|\b(?:export|memories)\b.{0,60}\bcode block", re.I)
SECTION_NAME = re.compile(
    r"(?:\d\d?\. )?((?:(?:my|saved|stored|about me|instructions|identity|career|projects|preferences|demographics?|"
    r"information|interests|relationships|dated|events|plans|memory|memories|notes|facts|personal|work|context|other|"
    r"and|things to remember)\b[ &,/:]*){1,8})",
    re.I,
)
COMMENT = re.compile(r"(`[^`]*`)|<!--(?:(?!<!--).)*?-->")
# A code block in one of these languages may hold the list itself.
PROSE_LANGUAGES = frozenset({"", "text", "txt", "plain", "plaintext", "markdown", "md"})
# A line this long may have been wrapped by an editor.
WRAPPED_AT = 60
# The level of a title that Markdown does not call a heading, such as a line in bold.
INFORMAL = 7
WRITTEN_LINES = 250_000
NO_ENTRIES = "No entries were found: the text holds only headings, comments or remarks."


@dataclass
class Entry:
    number: int
    # One of prose, bullet, numbered, code and table.
    shape: str
    indent: int
    section: list[str]
    date: str | None = None
    text: str = ""
    evidence: str = ""
    # The last of its lines, as it stands in the file.
    last_line: str = ""

    def add(self, text: str) -> None:
        """Keep no more than shows that the entry is too long."""
        self.last_line = text.strip()
        self.text = (self.text + text)[: limits.TEXT_CHARS + 1]

    def add_evidence(self, line: str) -> None:
        self.evidence = f"{self.evidence}\n{line}"[: limits.TEXT_CHARS + 1]

    def is_short_line(self, longest: int) -> bool:
        return self.date is None and not self.evidence and len(self.text) < longest and "\n" not in self.text

    @property
    def is_title(self) -> bool:
        return self.is_short_line(60) and not self.text.endswith(SENTENCE_ENDS)


@dataclass
class Survey:
    """What must be known of the whole list before its entries are read."""

    # The list is inside a code block, as assistants give it.
    fenced: bool = False
    # The assistant that its footer names.
    speaker: str | None = None
    # The line of its last bullet or dated entry.
    last_entry: int = 0
    orders: set[DateOrder] = field(default_factory=set)


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    # Counting is quick, and parsing is not.
    if sum(bool(text.strip()) for _, text in read_lines(file)) > WRITTEN_LINES:
        raise Unreadable(f"The list has more than {WRITTEN_LINES:,} lines that are not blank. Split it up.")
    survey = _survey(_lines(file))
    entries = Splitter(reading, survey.fenced).split(_lines(file, reading.progress))
    candidates = (_candidate(entry, survey, reading) for entry in entries if entry.text or entry.date)
    return checked(candidates, reading, NO_ENTRIES)


def _lines(file: BinaryIO, progress: Progress | None = None) -> Iterator[Line]:
    """Parse the lines below any front matter. A heading copied from a web page may have a no-break space."""
    top = markdown.front_matter_length(read_lines(file))
    lines = (
        (number, without_codes(text).replace("#\xa0", "# "))
        for number, text in read_lines(file, progress)
        if number > top
    )
    return markdown.parse(lines, comments=True)


def _survey(lines: Iterable[Line]) -> Survey:
    survey = Survey()
    has_block = dated_inside = marked_inside = marked_outside = text_outside = False
    for line in lines:
        text = line.text.lstrip()
        marker = MARKER.match(text)
        date, _ = _split_date(text[marker.end() :] if marker else text)
        if marker or date:
            survey.last_entry = line.number
            survey.orders |= dates.orders_shown(date)
        if footer := FOOTER.fullmatch(text):
            survey.speaker = footer[1]
        elif line.language in PROSE_LANGUAGES:
            has_block = True
            dated_inside = dated_inside or date is not None
            marked_inside = marked_inside or bool(marker)
        elif text and line.role in (Role.TEXT, Role.HEADING):
            marked_outside = marked_outside or is_marked(text)
            text_outside = text_outside or not _is_chatter(text)
    survey.fenced = dated_inside or (marked_inside and not marked_outside) or (has_block and not text_outside)
    return survey


def _split_date(text: str) -> tuple[str | None, str]:
    """Return the date that opens an entry, as written, and the rest."""
    if found := DATED.match(text):
        raw = found["bracketed"] or found["bare"]
        if raw.lower() in dates.UNKNOWN or DATE_LIKE.search(raw):
            return raw, text[found.end() :]
    return None, text


def is_dated(line: str) -> bool:
    marker = MARKER.match(line)
    return _split_date(line[marker.end() :] if marker else line)[0] is not None


def is_marked(line: str) -> bool:
    """Tell whether the line is plainly part of a list: a heading, a bullet or a dated entry."""
    return bool(MARKER.match(line) or re.match(r"#{1,6}(\s|$)", line)) or is_dated(line)


def _is_chatter(text: str) -> bool:
    text = text.replace("\xa0", " ")
    return bool(GREETING.fullmatch(text) or CLOSING.match(text))


def _is_wrapped(entry: Entry, text: str) -> bool:
    """Tell whether a line in lower case goes on with a paragraph, rather than being a memory of its own."""
    last = entry.last_line
    if last.endswith(SENTENCE_ENDS):
        return False
    if entry.date is not None or DANGLING.search(last):
        return True
    reads_as_prose = text.endswith(SENTENCE_ENDS) or ". " in text or len(text) >= WRAPPED_AT
    return len(last) >= WRAPPED_AT and reads_as_prose and not entry.text[:1].islower()


class Splitter:
    """Gathers lines into entries. An entry that turns out to be a heading or a lead-in is left with no text."""

    def __init__(self, reading: Reading, fenced: bool) -> None:
        self.reading, self.fenced = reading, fenced
        self.entry: Entry | None = None
        self.headings: dict[int, str] = {}
        # A line such as "Allergic to:", without which the bullets below it would lose their meaning.
        self.lead_in = ""
        self.after_blank = self.outside_list = False
        self.comment_from = self.last_count = 0

    def split(self, lines: Iterable[Line]) -> Iterator[Entry]:
        for line in self._unfenced(lines):
            previous = self.entry
            self._take(line)
            self.after_blank = not line.text
            if previous and previous is not self.entry:
                yield previous
        if self.entry:
            yield self.entry
        if self.comment_from:
            self.reading.warn("A comment is never closed, so all after it was left out", f"line {self.comment_from}")

    def _unfenced(self, lines: Iterable[Line]) -> Iterator[Line]:
        """Parse the code blocks that hold the list as Markdown in their turn, with a rule for each fence."""
        for inside, group in groupby(lines, lambda line: self.fenced and line.language in PROSE_LANGUAGES):
            self.outside_list = self.fenced and not inside
            if inside:
                content = ((line.number, line.text if line.role is Role.CODE else "***") for line in group)
                yield from markdown.parse(content, comments=True)
            else:
                yield from group

    def _take(self, line: Line) -> None:
        entry, text = self.entry, line.text
        if line.role is Role.COMMENT:
            _, closed, text = text.partition("-->")
            self.comment_from = 0 if closed else self.comment_from or line.number
        indent = len(text.removesuffix(text.lstrip()).expandtabs(4))
        if line.language is not None:
            self._take_code(line, indent)
        elif line.role is Role.HEADING:
            self._set_heading(line.level, COMMENT.sub(r"\1", line.title))
        elif line.role is Role.UNDERLINE and entry and entry.shape == "prose" and entry.is_title:
            self._set_heading(line.level, self._withdraw(entry))
        elif text := re.sub(r"^>( +|$)", "", COMMENT.sub(r"\1", text).strip()):
            self._take_text(line.number, indent, text)

    def _take_code(self, line: Line, indent: int) -> None:
        entry = self.entry
        if entry and line.role is not Role.OPENING_FENCE:
            entry.add(f"\n{line.text}")
            if line.role is Role.CLOSING_FENCE and entry.shape == "code":
                self.entry = None
        elif entry and (indent > entry.indent or entry.text.endswith(":")):
            entry.add(f"\n{line.text.lstrip()}")
        else:
            self._open(line.number, "code", indent, line.text.lstrip())

    def _take_text(self, number: int, indent: int, text: str) -> None:
        entry = self.entry
        if RULE.fullmatch(text) or FOOTER.fullmatch(text):
            self.entry = None
        elif entry and not self.after_blank and "|" in text and (entry.shape == "table" or TABLE_RULE.fullmatch(text)):
            entry.shape = "table"
            entry.add(f"\n{text}")
        elif not (entry and indent > entry.indent) and (title := BOLD.fullmatch(text) or SECTION_NAME.fullmatch(text)):
            self._set_heading(INFORMAL, title[1])
        else:
            self._take_content(number, indent, text)

    def _take_content(self, number: int, indent: int, text: str) -> None:
        shape, body = self._split_marker(text)
        date, body = _split_date(body)
        entry, location = self.entry, f"line {number}"
        if "@" in text and (path := INCLUDE.search(re.sub(r"`[^`]*`", "", text))):
            self.reading.warn("Another file is named but not included; import it by itself", f"{path[0]} on {location}")
            if body == path[0]:
                return
        if entry and EVIDENCE.match(body) and (indent > entry.indent or "evidence" in body[:10].lower()):
            entry.add_evidence(body)
        elif entry and date is None and self._continues(entry, shape, indent, text):
            if shape == "prose" and entry.evidence:
                entry.add_evidence(text)
            elif shape == "prose" and not self.after_blank:
                entry.add(f" {text}")
            else:
                entry.add(f"\n{' ' * (indent - entry.indent)}{text}")
        elif shape == "prose" and date is None and (self.outside_list or _is_chatter(text)):
            self.entry = None
            if INCOMPLETE.search(text.replace("\xa0", " ")):
                self.reading.warn("The assistant called this list incomplete; ask it for the rest", location)
            elif not (self.fenced and _is_chatter(text)):
                self.reading.warn("Text around the list was left out as the assistant's own remarks", location)
        else:
            self._find_introduction(shape, date)
            self._open(number, shape, indent, f"{self.lead_in} {body}".strip(), date)

    def _split_marker(self, text: str) -> tuple[str, str]:
        """Return the line's shape, and its text without a bullet or number. A year that opens a sentence stays."""
        marker = MARKER.match(text)
        if not marker:
            return "prose", text
        if marker["number"]:
            count = int(marker["number"])
            if count > 999 and count != self.last_count + 1 and not is_dated(text):
                return "prose", text
            self.last_count = count
        return "numbered" if marker["number"] else "bullet", text[marker.end() :]

    def _continues(self, entry: Entry, shape: str, indent: int, text: str) -> bool:
        if indent > entry.indent + 1:
            # Bullets under a numbered title are entries. Under a sentence, they are its conditions.
            return not (entry.shape == "numbered" and shape == "bullet" and entry.is_title and entry.text.istitle())
        if self.after_blank or entry.shape == "table":
            return False
        if shape != "prose":
            return entry.date is not None and entry.text.partition("\n")[0].endswith(":")
        return text[0].islower() and (entry.shape != "prose" or _is_wrapped(entry, text))

    def _find_introduction(self, shape: str, date: str | None) -> None:
        """Make the open entry the heading or the lead-in of the new one, if it reads as that."""
        entry = self.entry
        if shape == "prose" or date is not None:
            self.lead_in = ""
        if not entry or not entry.is_short_line(200):
            return
        introduces = entry.shape == "prose" and entry.text.endswith(":")
        if (introduces and date is not None) or (entry.shape == "numbered" and shape == "bullet" and entry.is_title):
            self._set_heading(INFORMAL, self._withdraw(entry))
        elif introduces and shape != "prose":
            self.lead_in = self._withdraw(entry)

    def _withdraw(self, entry: Entry) -> str:
        text, entry.text = entry.text, ""
        return text

    def _set_heading(self, level: int, title: str) -> None:
        self.entry, self.lead_in = None, ""
        self.headings = {above: name for above, name in self.headings.items() if above < level}
        if title := title.strip("#*_: ")[:200]:
            self.headings[level] = title

    def _open(self, number: int, shape: str, indent: int, text: str, date: str | None = None) -> None:
        self.entry = Entry(number, shape, indent, list(self.headings.values()), date)
        self.entry.add(text)


def _candidate(entry: Entry, survey: Survey, reading: Reading) -> Candidate:
    location, section = f"line {entry.number}", entry.section
    if len(entry.text) > limits.TEXT_CHARS:
        return skip(entry.text, location, TOO_LONG)
    text = entry.text.strip()
    if not text:
        return skip("", location, "It has a date but no text.")
    if len(section) == 2 and section[0].startswith("Memories of ") and text.endswith(")*") and " *(" in text:
        is_memory = section[1] not in ("Questions asked", "Activity")
        return exported_item(text, location, reading.zone) if is_memory else skip("", location, NOT_A_MEMORY)
    candidate = Candidate(text, location=location, speaker=survey.speaker, heading=heading_for(text, section))
    if section:
        candidate.metadata["section"] = " > ".join(section)
        if section[-1].lower() in ("instructions", "preferences"):
            candidate.kind = Kind.PREFERENCE.value
    if entry.evidence:
        # The assistant's own quotation, which nobody has checked against the conversation.
        candidate.metadata["unverified_evidence"] = entry.evidence.strip()
    evidence_date = EVIDENCE_DATE.search(entry.evidence)
    written, order = (
        entry.date or (evidence_date and evidence_date[1]),
        dates.one_order(survey.orders, reading.date_order),
    )
    reading.warn(dates.set_date(candidate, written, reading.zone, order), location)
    if PLACEHOLDER.fullmatch(text := text.replace("\xa0", " ")):
        hold(candidate, "It is a placeholder that only says nothing is stored.")
    elif ECHO.search(text):
        hold(candidate, "It seems to echo the export prompt, rather than say something about you.")
    elif entry.shape == "prose" and entry.date is None:
        below_list = 0 < survey.last_entry < entry.number
        if SIGN_OFF.match(text) or (below_list and TO_THE_READER.search(text)):
            hold(candidate, "It seems to be the assistant's own remark, rather than something about you.")
    return candidate

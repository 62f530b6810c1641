"""The marks and stock phrases of pasted and Markdown lists."""

import re

from memoryapp.imports.readers import dates

MARKER = re.compile(r"(?:[-*+–—](?:\s+|$)|[•◦▪●‣·]\s*|(?P<number>\d{1,7})[.)]\s+)(?:\[[ xX]\]\s+)?")
DATED = re.compile(
    r"\*{0,2}\[(?P<bracketed>[^\[\]]{1,40})\](?!\()\*{0,2}\s*(?:[-–—−:.]{1,2}(?:\s+|$)|[–—:])?"
    r"|(?P<bare>\d{4}-\d\d-\d\d)(?:\s+[-–—]|:)\s+"
)
DATE_LIKE = re.compile(r"\d{4}|\d[/.-]\d\d?[/.-]\d|^yyyy", re.I)
HEADING = re.compile(r"(#{1,6})(?:\s+|$)")
BOLD = re.compile(r"(?:\d\d?\. )?(?:\*\*|__)([^*_]{0,60}[^*_.!?])(?:\*\*|__):?")
RULE = re.compile(r"[-=*_][-=*_ ]{2,}")
FENCE = re.compile(r"(`{3,}|~{3,})([^`~]*)")
TABLE_RULE = re.compile(r"(?=.*\|)[|: ]*-[-|: ]*")
EVIDENCE = re.compile(r"\*{0,2}(?:evidence|date)\*{0,2}:", re.I)
EVIDENCE_DATE = re.compile(r"\bdate:\** ?\[?([^\[\]]{1,40}?)\]?\.?$", re.I)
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
INCOMPLETE = re.compile(
    r"(?:not|n['’]t) (?:the |a )?(?:complete|full|everything)|incomplete|(?<!no )more (?:entries |memories )?remain",
    re.I,
)
PLACEHOLDER = re.compile(
    r"\(?(?:(?:no|nothing)\b.{0,80}\b(?:stored|saved|recorded|on record|in memory)(?: yet)?|none|n/a)[.)]*", re.I
)
ECHO = re.compile(r"\b(?:this|the (?:entire|whole)) export\b|\b(?:export|memories)\b.{0,60}\bcode block", re.I)
SECTION_WORDS = re.compile(
    r"(?:(?:my|saved|stored|about me|instructions|identity|career|projects|preferences|demographics?|information|"
    r"interests|relationships|dated|events|plans|memory|memories|notes|facts|personal|work|context|other|and|"
    r"things to remember)\b[ &,/:]*){1,8}",
    re.I,
)


def split_date(text: str) -> tuple[str | None, str]:
    """The date that opens an entry, as written, and the rest."""
    if found := DATED.match(text):
        raw = found["bracketed"] or found["bare"]
        if raw.lower() in dates.UNKNOWN or DATE_LIKE.search(raw):
            return raw, text[found.end() :]
    return None, text


def is_dated(line: str) -> bool:
    marker = MARKER.match(line)
    return split_date(line[marker.end() :] if marker else line)[0] is not None


def is_marked(line: str) -> bool:
    """Whether the line is plainly part of a list: a heading, a bullet or a dated entry."""
    return bool(MARKER.match(line) or HEADING.match(line)) or is_dated(line)


def reason_to_hold(text: str) -> str | None:
    text = text.replace("\xa0", " ")
    if PLACEHOLDER.fullmatch(text):
        return "It is a placeholder that only says nothing is stored."
    if ECHO.search(text):
        return "It seems to echo the export prompt, rather than say something about you."
    return None

"""Splitting a document into sections small enough to recall, and pairing them with those of its last edition."""

import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from accounts.errors import TooLarge

SECTION_CHARS = 1_500
HEADING_CHARS = 200
SHORTEST_PART = SECTION_CHARS // 3

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
UNDERLINE = re.compile(r" {0,3}(=+|-{2,})[ \t]*")
FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}|~{3,})(.*)")
# A list item, a quotation, a table row, a rule or indented code: a line of dashes under one of these is no underline.
NOT_A_TITLE = re.compile(r" {4}|\t| {0,3}(?:[-*+] |\d+[.)] .*[.:]$|[>|]|[-=*_]{3})")
# Where text may be cut, from the best place to the worst.
BREAKS = ("\n\n", "\n", ". ", "。", " ")


@dataclass(frozen=True)
class Section:
    """`headings` runs from the outermost heading to its own."""

    headings: tuple[str, ...]
    body: str

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [" > ".join(self.headings), self.body]))


def body_of(text: str, *, headed: bool) -> str:
    """The body of a section, from its text."""
    return text.partition("\n\n")[2] if headed else text


def split(text: str) -> Iterator[Section]:
    path: list[tuple[int, str]] = []
    for body, level, title in _up_to_each_heading(text):
        headings = tuple(each for _, each in path)
        if body:
            yield from (Section(headings, part) for part in _parts(body))
        elif path and level <= path[-1][0]:
            # A heading with nothing under it is in no other section's path, and its words would be lost.
            yield Section(headings, "")
        path = [*(each for each in path if each[0] < level), (level, title)]


def _up_to_each_heading(text: str) -> Iterator[tuple[str, int, str]]:
    """Each run of text, with the level and title of the heading that ends it. The text's end is level 0."""
    lines: list[str] = []
    fence = ""
    lone_line = False
    for raw in text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        line = raw.rstrip()
        if not fence and (heading := _heading(line, lines[-1] if lone_line else None)):
            level, title, underlined = heading
            yield "\n".join(lines[:-1] if underlined else lines).strip("\n"), level, title
            lines, lone_line = [], False
            continue
        was_fenced, fence = bool(fence), _fence_after(line, fence)
        lone_line = bool(line) and not (fence or was_fenced) and not (lines and lines[-1])
        lines.append(line)
    yield "\n".join(lines).strip("\n"), 0, ""


def _heading(line: str, above: str | None) -> tuple[int, str, bool] | None:
    if len(line) <= HEADING_CHARS and (match := HEADING.fullmatch(line)):
        bare = match[2].rstrip("#")
        return len(match[1]), bare.rstrip() if bare.endswith((" ", "\t")) else match[2], False
    if above and len(above) <= HEADING_CHARS and UNDERLINE.fullmatch(line) and not NOT_A_TITLE.match(above):
        return 1 if "=" in line else 2, above.strip(), True
    return None


def _fence_after(line: str, fence: str) -> str:
    """The marks that opened the block of code which this line leaves open, if any."""
    if fence:
        marks = line.lstrip()
        return "" if marks.startswith(fence) and not marks.strip(fence[0]) else fence
    match = FENCE.match(line)
    return match[1] if match and not (match[1][0] == "`" and "`" in match[2]) else ""


def _parts(body: str) -> Iterator[str]:
    start = 0
    while start < len(body):
        end = _cut(body, start) if len(body) - start > SECTION_CHARS else len(body)
        if part := body[start:end].strip("\n").rstrip():
            yield part
        start = end


def _cut(body: str, start: int) -> int:
    """Of the best breaks within reach, the one whose last words hash lowest.

    The words choose, not the offset, so after an edit the cuts soon fall where they did and later parts are unchanged.
    """
    first = start + SHORTEST_PART
    window = body[first : start + SECTION_CHARS]
    for mark in BREAKS:
        if ends := [first + match.end() for match in re.finditer(f"(?:{re.escape(mark)})+", window)]:
            return min(reversed(ends), key=lambda end: zlib.crc32(body[end - 64 : end].encode()))
    return start + SECTION_CHARS


MOST_SECTIONS = 50_000
# From the surest sign that two sections are the same one to the weakest. An empty sign matches nothing.
SIGNS: tuple[Callable[[Section], object], ...] = (
    lambda section: section.text,
    lambda section: section.body,
    lambda section: ("under", section.headings),
)


def sections_of(text: str) -> list[Section]:
    found = list(islice(split(text), MOST_SECTIONS + 1))
    if len(found) > MOST_SECTIONS:
        raise TooLarge(f"text: A document has at most {MOST_SECTIONS:,} sections. Divide it in two.", field="text")
    return found


def match_sections(edition: Sequence[Section], standing: Sequence[Section]) -> dict[int, int]:
    """For each section of the edition that continues a standing one, that one's index. Equals pair off in order."""
    pairs: dict[int, int] = {}
    for sign in SIGNS:
        taken = set(pairs.values())
        free: dict[object, deque[int]] = defaultdict(deque)
        for index, section in enumerate(standing):
            if index not in taken and sign(section):
                free[sign(section)].append(index)
        for index, section in enumerate(edition):
            if index not in pairs and (candidates := free.get(sign(section))):
                pairs[index] = candidates.popleft()
    return pairs

"""Splits a document into sections small enough to recall, and pairs them with those of its last edition."""

import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from accounts.errors import TooLarge
from memoryapp.text import markdown
from memoryapp.text.markdown import Line, Role

SECTION_CHARS = 1_500
HEADING_CHARS = 200
SHORTEST_PART = SECTION_CHARS // 3

# A list item, a quotation, a table row, a rule or indented code: a line of dashes under one of these is no underline.
NOT_A_TITLE = re.compile(r" {4}|\t| {0,3}(?:[-*+] |\d+[.)] .*[.:]$|[>|]|[-=*_]{3})")
# Where text may be cut, from the best kind of break to the worst.
BREAKS = ("\n\n", "\n", ". ", "。", " ")


@dataclass(frozen=True)
class Section:
    """`headings` runs from the outermost heading to its own."""

    headings: tuple[str, ...]
    body: str
    # Where it starts, in a file that has pages.
    page: int | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [" > ".join(self.headings), self.body]))


def body_of(text: str, *, headed: bool) -> str:
    """Return the body of a section, from its text."""
    return text.partition("\n\n")[2] if headed else text


# A run of text with its page, and the level and title of the heading that ends it. The document's end is level 0, and a
# page's end has no level.
Run = tuple[str, int | None, int | None, str]


def split(text: str) -> Iterator[Section]:
    return from_runs((body, None, level, title) for body, level, title in _up_to_each_heading(text))


def from_runs(runs: Iterable[Run]) -> Iterator[Section]:
    path: list[tuple[int, str]] = []
    has_text = False
    for body, page, level, title in runs:
        headings = tuple(name for _, name in path)
        yield from (Section(headings, part, page) for part in _parts(body))
        has_text |= bool(body)
        if level is None:
            continue
        if not has_text and path and level <= path[-1][0]:
            # A heading with nothing under it is in no other section's path, and its words would be lost.
            yield Section(headings, "", page)
        path, has_text = [*(outer for outer in path if outer[0] < level), (level, title)], False


def _up_to_each_heading(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield each run of text, with the level and title of the heading that ends it. The text's end is level 0."""
    body: list[str] = []
    for line in markdown.parse(markdown.numbered(text.removeprefix("\ufeff"))):
        if title := _title(line, body):
            yield "\n".join(body[:-1] if line.role is Role.UNDERLINE else body).strip("\n"), line.level, title
            body = []
        else:
            body.append(line.text)
    yield "\n".join(body).strip("\n"), 0, ""


def _title(line: Line, above: list[str]) -> str:
    """Return the title of the section that this line begins, if any. An underlined title is a line on its own."""
    if line.role is Role.HEADING and len(line.text) <= HEADING_CHARS and re.match(" {0,3}#", line.text):
        return line.title
    if line.role is Role.UNDERLINE and re.match(" {0,3}[-=]", line.text) and not any(above[-2:-1]):
        return "" if len(above[-1]) > HEADING_CHARS or NOT_A_TITLE.match(above[-1]) else above[-1].strip()
    return ""


def _parts(body: str) -> Iterator[str]:
    start = 0
    while start < len(body):
        end = _cut(body, start) if len(body) - start > SECTION_CHARS else len(body)
        if part := body[start:end].strip("\n").rstrip():
            yield part
        start = end


def _cut(body: str, start: int) -> int:
    """Choose where a part ends: of the best kind of break within reach, the one whose last words hash lowest.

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
    return within_the_limit(split(text), "text")


def within_the_limit(sections: Iterable[Section], field: str) -> list[Section]:
    found = list(islice(sections, MOST_SECTIONS + 1))
    if len(found) > MOST_SECTIONS:
        raise TooLarge(f"{field}: A document has at most {MOST_SECTIONS:,} sections. Divide it in two.", field=field)
    return found


def match_sections(edition: Sequence[Section], stored: Sequence[Section]) -> dict[int, int]:
    """Map the index of each new section to that of the stored one which it continues. Equals pair off in order."""
    pairs: dict[int, int] = {}
    for sign in SIGNS:
        taken = set(pairs.values())
        free: dict[object, deque[int]] = defaultdict(deque)
        for index, section in enumerate(stored):
            if index not in taken and sign(section):
                free[sign(section)].append(index)
        for index, section in enumerate(edition):
            if index not in pairs and (candidates := free.get(sign(section))):
                pairs[index] = candidates.popleft()
    return pairs
